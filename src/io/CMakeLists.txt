target_sources(cuvio_objects PRIVATE byte_source.cpp draft.cpp output.cpp pipe.cpp)
