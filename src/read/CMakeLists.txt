target_sources(cuvio_objects PRIVATE
  batch_reading.cpp clip_loader.cpp clip_reading.cpp clip_sampling.cpp clip_workers.cpp damage_report.cpp
  deinterlacing.cpp frame_sources.cpp playhead.cpp reader.cpp scenes.cpp time_origin.cpp video_reader.cpp)
