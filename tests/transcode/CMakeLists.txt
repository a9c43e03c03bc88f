add_library(playback OBJECT playback.cpp)
target_link_libraries(playback PRIVATE cuvio_test_support cuvio_warnings)

cuvio_add_test(transcode_test
  SOURCES look.cpp look_test.cpp transcode_test.cpp LIBRARIES encode_clips playback)

if(CUVIO_BUILD_PROGRAM)
  target_sources(transcode_test PRIVATE ladder_test.cpp)
  add_dependencies(transcode_test cuvio_program cuda_double nvcuvid_double nvenc_double)
endif()
