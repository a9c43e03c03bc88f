target_sources(cuvio_objects PRIVATE
  aac_copier.cpp audio_converter.cpp resampler.cpp subtitle_converter.cpp track_converter.cpp)
