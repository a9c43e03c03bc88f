add_executable(bench_transform transform.cpp transform_npp.cpp)
target_link_libraries(bench_transform PRIVATE cuvio fmt::fmt cuvio_cuda_headers cuvio_warnings ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/cmake/CudaRuntime.cmake)
if(CUVIO_HAS_CUDA_RUNTIME)
  add_executable(bench_shared_context shared_context.cpp)
  cuvio_add_cuda_source(bench_shared_context shared_context_application.cu)
  target_link_libraries(bench_shared_context PRIVATE fmt::fmt cuvio_warnings)

  add_executable(bench_encode encode.cpp)
  cuvio_add_cuda_source(bench_encode shared_context_application.cu)
  target_link_libraries(bench_encode PRIVATE fmt::fmt cuvio_warnings)
endif()

add_executable(bench_decode decode.cpp)
target_link_libraries(bench_decode PRIVATE cuvio fmt::fmt cuvio_warnings)

add_executable(bench_clips clips.cpp)
target_link_libraries(bench_clips PRIVATE cuvio fmt::fmt Threads::Threads cuvio_warnings)

add_executable(bench_soak soak.cpp)
target_link_libraries(bench_soak PRIVATE cuvio fmt::fmt Threads::Threads cuvio_warnings)
