cuvio_add_test(context_test SOURCES context_test.cpp)
