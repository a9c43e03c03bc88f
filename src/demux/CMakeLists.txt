target_sources(cuvio_objects PRIVATE
  av_reader.cpp demuxer.cpp display_tags.cpp display_tags_iso.cpp display_tags_matroska.cpp edit_lists.cpp
  h264_probe.cpp integrity.cpp iso_boxes.cpp local_reader.cpp picture_marks.cpp probe.cpp reconnection.cpp
  structure.cpp subtitle_index.cpp url_reader.cpp)
