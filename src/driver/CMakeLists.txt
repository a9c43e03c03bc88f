target_sources(cuvio_objects PRIVATE cuda.cpp lifetime.cpp nvcuvid.cpp shared_library.cpp)
target_sources(cuvio_objects PRIVATE nvenc.cpp)
