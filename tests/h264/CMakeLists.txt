pkg_check_modules(OPENH264 REQUIRED IMPORTED_TARGET openh264)

add_library(h264_support STATIC coding.cpp decoders.cpp scenes.cpp)
target_link_libraries(h264_support PUBLIC encode_clips cuvio_test_support PRIVATE PkgConfig::OPENH264 cuvio_warnings)

cuvio_add_test(h264_test
  SOURCES determinism_test.cpp exactness_test.cpp options_test.cpp outputs_test.cpp rate_test.cpp
    ../context/application.cpp
  LIBRARIES h264_support playback)
cuvio_add_test(h264_driver_test SOURCES driver_test.cpp LIBRARIES h264_support cuda_double)
