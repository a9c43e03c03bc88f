target_sources(cuvio_objects PRIVATE
  transcode.cpp video_writer.cpp video_writer_fitting.cpp video_writer_queue.cpp video_writer_tracks.cpp)
