target_sources(cuvio_objects PRIVATE
  appearance.cpp av.cpp bridge_device.cpp bridge_export.cpp bridge_import.cpp bridge_packets.cpp checksum.cpp
  color_names.cpp compat.cpp host_frames.cpp log.cpp packets.cpp pixel_formats.cpp tracks.cpp user_data.cpp)
