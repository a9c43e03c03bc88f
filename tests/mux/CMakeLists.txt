cuvio_add_test(muxer_test SOURCES muxer_test.cpp LIBRARIES encode_clips)
