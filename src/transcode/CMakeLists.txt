target_sources(cuvio_objects PRIVATE
  audio_file.cpp caption_queue.cpp constant_rate.cpp excerpt.cpp feed.cpp ladder.cpp picture_extras.cpp source.cpp
  splicer.cpp tags.cpp track_cutter.cpp track_progress.cpp transcode.cpp video_skipper.cpp)
