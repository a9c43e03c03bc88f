target_sources(cuvio_objects PRIVATE cuda.cpp lifetime.cpp nvcuvid.cpp shared_library.cpp)
target_sources(cuvio_objects PRIVATE nvenc.cpp nvenc_library.cpp)
set_source_files_properties(cuda.cpp TARGET_DIRECTORY cuvio_objects PROPERTIES
  COMPILE_DEFINITIONS CUVIO_KERNELS_CUDA_MAJOR=${CUVIO_KERNELS_CUDA_MAJOR})
