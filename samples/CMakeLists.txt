# Part of cuvio's own build, and also a project by itself that uses an installed cuvio:
#   cmake -S samples -B build-samples && cmake --build build-samples
cmake_minimum_required(VERSION 3.22)
if(NOT TARGET cuvio::cuvio)
  project(cuvio_samples LANGUAGES CXX)
  find_package(cuvio REQUIRED COMPONENTS ffmpeg)
endif()

foreach(name IN ITEMS transcode packets many_streams ffmpeg_filters)
  add_executable(sample_${name} ${name}.cpp)
  target_link_libraries(sample_${name} PRIVATE cuvio::cuvio $<TARGET_NAME_IF_EXISTS:cuvio_warnings>)
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(sample_many_streams PRIVATE Threads::Threads)

pkg_check_modules(AVFILTER REQUIRED IMPORTED_TARGET libavfilter)
target_link_libraries(sample_ffmpeg_filters PRIVATE cuvio::ffmpeg PkgConfig::AVFILTER)

include(../cmake/CudaRuntime.cmake)
if(CUVIO_HAS_CUDA_RUNTIME)
  add_executable(sample_runtime_kernel)
  cuvio_add_cuda_source(sample_runtime_kernel runtime_kernel.cu)
endif()
