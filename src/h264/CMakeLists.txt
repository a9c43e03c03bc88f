target_sources(cuvio_objects PRIVATE
  analysis.cpp buffers.cpp encoder.cpp fatbin.cpp geometry.cpp group_coder.cpp headers.cpp host.cpp lookahead.cpp
  planner.cpp presets.cpp queue.cpp rate_control.cpp references.cpp standard.cpp tables.cpp weights.cpp)
cuvio_embed_kernels(h264 kernels.cu fatbin.cpp)
set_source_files_properties(host.cpp TARGET_DIRECTORY cuvio_objects PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-strict-aliasing")
