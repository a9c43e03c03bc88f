target_sources(cuvio_objects PRIVATE cuda.cpp nvcuvid.cpp shared_library.cpp)
