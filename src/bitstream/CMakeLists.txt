target_sources(cuvio_objects PRIVATE
  frame_messages.cpp hdr_messages.cpp obus.cpp packed_frames.cpp picture_scanner.cpp scan_h26x.cpp scan_mpeg.cpp
  scan_vpx_av1.cpp second_fields.cpp stream_headers.cpp units.cpp vp9.cpp)
