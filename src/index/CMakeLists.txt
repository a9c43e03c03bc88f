target_sources(cuvio_objects PRIVATE
  detours.cpp display_times.cpp frame_clock.cpp frame_index.cpp packet_cursor.cpp packet_heads.cpp packet_index.cpp
  picture_stream.cpp)
