if(CUVIO_BUILD_PROGRAM)
  cuvio_add_test(tracks_test SOURCES audio_test.cpp marks_test.cpp tracks_test.cpp LIBRARIES encode_clips playback)
  add_dependencies(tracks_test cuvio_program cuda_double nvcuvid_double nvenc_double)
endif()
