cuvio_add_test(index_test SOURCES frame_index_test.cpp timeline_test.cpp)
