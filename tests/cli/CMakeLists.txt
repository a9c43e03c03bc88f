cuvio_add_test(program_test SOURCES batch_test.cpp origins_test.cpp outputs_test.cpp program_test.cpp)
add_dependencies(program_test cuvio_program cuda_double nvcuvid_double nvenc_double)
