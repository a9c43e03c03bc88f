target_sources(cuvio_objects PRIVATE
  constant_rate.cpp excerpt.cpp feed.cpp ladder.cpp picture_extras.cpp source.cpp splicer.cpp tags.cpp
  track_cutter.cpp transcode.cpp video_skipper.cpp)
