add_executable(bench_transform transform.cpp transform_npp.cpp)
target_link_libraries(bench_transform PRIVATE cuvio fmt::fmt cuvio_cuda_headers cuvio_warnings ${CMAKE_DL_LIBS})
