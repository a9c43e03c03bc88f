target_sources(cuvio_objects PRIVATE
  batch_reading.cpp damage_report.cpp deinterlacing.cpp frame_sources.cpp playhead.cpp reader.cpp
  time_origin.cpp video_reader.cpp)
