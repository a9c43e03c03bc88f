cuvio_add_test(scheduler_test SOURCES scheduler_test.cpp)
