target_sources(cuvio_objects PRIVATE
  hdr_messages.cpp obus.cpp packed_frames.cpp picture_scanner.cpp scan_h26x.cpp scan_mpeg.cpp scan_vpx_av1.cpp stream_headers.cpp
  units.cpp vp9.cpp)
