target_sources(cuvio_objects PRIVATE
  aac_copier.cpp audio.cpp audio_converter.cpp late_audio.cpp
  resampler.cpp sound_clock.cpp subtitle_converter.cpp track_converter.cpp)
