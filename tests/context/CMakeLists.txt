add_library(cuvio_test_application STATIC application.cpp)
target_link_libraries(cuvio_test_application PUBLIC cuvio_test_support PRIVATE cuvio_warnings)

add_library(cuvio_test_double_rig STATIC double_rig.cpp)
target_link_libraries(cuvio_test_double_rig PUBLIC cuvio_test_application cuda_double PRIVATE cuvio_warnings)

# Compiled once, and run on both the GPU and the double.
add_library(sharing_tests OBJECT sharing_test.cpp)
target_link_libraries(sharing_tests PUBLIC cuvio_test_application PRIVATE cuvio_warnings)

cuvio_add_test(context_test SOURCES context_test.cpp lifecycle_test.cpp LIBRARIES sharing_tests)
cuvio_add_test(context_double_test SOURCES double_test.cpp LIBRARIES sharing_tests cuvio_test_double_rig)

add_executable(lifecycle lifecycle_program.cpp)
target_link_libraries(lifecycle PRIVATE cuvio_test_application cuvio_warnings)
add_dependencies(context_test lifecycle nvcuvid_double nvenc_double)

if(EXISTS ${CUVIO_CUDA_INCLUDE_DIR}/nvtx3)
  add_library(profiler_double MODULE profiler.cpp)
  target_link_libraries(profiler_double PRIVATE cuvio_cuda_headers cuvio_warnings)
  set_target_properties(profiler_double PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/doubles)
  add_dependencies(context_test profiler_double)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/CudaRuntime.cmake)
if(CUVIO_HAS_CUDA_RUNTIME)
  add_executable(runtime_sharing)
  cuvio_add_cuda_source(runtime_sharing runtime_program.cu)
  add_dependencies(context_test runtime_sharing)
endif()
