# This is compiled once, and linked over the real driver and over NVENC's double.
add_library(video_writer_tests OBJECT video_writer_test.cpp)
target_link_libraries(video_writer_tests PRIVATE cuvio_test_support cuvio_warnings)

# This needs little beside the library, so that the sanitizers can afford to build it.
cuvio_add_test(writer_test SOURCES stop_test.cpp LIBRARIES encode_clips video_writer_tests)

cuvio_add_test(output_test
  SOURCES fitting_test.cpp picture_writer_test.cpp serving_test.cpp
  LIBRARIES encode_clips playback transform_reference)

if(CUVIO_BUILD_PROGRAM)
  target_sources(output_test PRIVATE output_test.cpp)
  add_dependencies(output_test cuvio_program cuda_double nvcuvid_double nvenc_double)
endif()
