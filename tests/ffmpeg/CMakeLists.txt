pkg_check_modules(AVFILTER REQUIRED IMPORTED_TARGET libavfilter)

# Compiled once, and run on both the GPU and the double.
add_library(cuda_bridge_tests OBJECT cuda_bridge_test.cpp)
target_link_libraries(cuda_bridge_tests PUBLIC cuvio_test_application PRIVATE cuvio_warnings)

cuvio_add_test(ffmpeg_test SOURCES host_bridge_test.cpp pipelines_test.cpp
  LIBRARIES cuda_bridge_tests PkgConfig::AVFILTER)
cuvio_add_test(ffmpeg_double_test SOURCES double_test.cpp LIBRARIES cuda_bridge_tests cuvio_test_double_rig)
