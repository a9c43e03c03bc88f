cuvio_add_test(frame_test SOURCES frame_test.cpp)
