cuvio_add_test(index_test SOURCES frame_clock_test.cpp frame_index_test.cpp)
