cuvio_add_test(decoder_test SOURCES decoder_test.cpp)
