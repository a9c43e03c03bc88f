include(${PROJECT_SOURCE_DIR}/cmake/Kernels.cmake)

target_sources(cuvio_objects PRIVATE fatbin.cpp host.cpp runner.cpp tiling.cpp)
cuvio_embed_kernels(kernels kernels.cu fatbin.cpp)
set_source_files_properties(host.cpp TARGET_DIRECTORY cuvio_objects PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-strict-aliasing;-fno-math-errno")
