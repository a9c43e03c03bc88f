target_sources(cuvio_objects PRIVATE
  appearance.cpp av.cpp checksum.cpp color_names.cpp compat.cpp host_frames.cpp log.cpp packets.cpp pixel_formats.cpp tracks.cpp)
target_sources(cuvio_objects PRIVATE bridge_device.cpp bridge_export.cpp bridge_import.cpp bridge_packets.cpp)
