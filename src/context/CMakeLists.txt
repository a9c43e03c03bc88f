target_sources(cuvio_objects PRIVATE
  allocation.cpp context.cpp context_flags.cpp context_peers.cpp context_state.cpp devices.cpp ledger.cpp module.cpp
  spare_handles.cpp stream.cpp)
set_source_files_properties(module.cpp TARGET_DIRECTORY cuvio_objects PROPERTIES
  COMPILE_DEFINITIONS CUVIO_KERNELS_CUDA_MAJOR=${CUVIO_KERNELS_CUDA_MAJOR})
