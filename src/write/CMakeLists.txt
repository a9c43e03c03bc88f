target_sources(cuvio_objects PRIVATE
  alpha.cpp cadence.cpp encoding.cpp fitting.cpp output.cpp picture_files.cpp picture_writer.cpp queue.cpp
  sample_track.cpp tracks.cpp value_watch.cpp video_writer.cpp)
