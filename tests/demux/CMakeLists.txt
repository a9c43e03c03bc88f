cuvio_add_test(demuxer_test SOURCES demuxer_test.cpp)
