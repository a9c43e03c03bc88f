target_sources(cuvio_objects PRIVATE
  appearance.cpp av.cpp compat.cpp host_frames.cpp log.cpp packets.cpp pixel_formats.cpp tracks.cpp)
