cuvio_add_test(contract_test
  SOURCES contract.cpp decode_test.cpp encode_test.cpp frames_test.cpp library_file_test.cpp
  LIBRARIES cuda_double nvcuvid_double nvenc_double)
add_dependencies(contract_test cuvio)
set_source_files_properties(library_file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS LIBRARY_FROM_PROGRAMS="../lib/$<TARGET_FILE_NAME:cuvio>")
