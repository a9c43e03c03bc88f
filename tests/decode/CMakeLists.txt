cuvio_add_test(decoder_test SOURCES decoder_test.cpp)
cuvio_add_test(nvdec_test SOURCES nvdec_test.cpp LIBRARIES nvcuvid_double nvenc_double)
