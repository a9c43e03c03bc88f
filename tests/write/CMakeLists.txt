# This is compiled once, and linked over the real driver and over NVENC's double.
add_library(video_writer_tests OBJECT video_writer_test.cpp)
target_link_libraries(video_writer_tests PRIVATE cuvio_test_support cuvio_warnings)

cuvio_add_test(writer_test
  SOURCES fitting_test.cpp picture_writer_test.cpp LIBRARIES encode_clips transform_reference video_writer_tests)

if(CUVIO_BUILD_PROGRAM)
  target_sources(writer_test PRIVATE output_test.cpp)
  add_dependencies(writer_test cuvio_program cuda_double nvcuvid_double nvenc_double)
endif()
