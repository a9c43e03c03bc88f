cuvio_add_test(reader_test SOURCES exactness_test.cpp reading.cpp)
