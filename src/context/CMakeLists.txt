target_sources(cuvio_objects PRIVATE allocation.cpp context.cpp context_state.cpp stream.cpp)
