target_sources(cuvio_objects PRIVATE mux_formats.cpp mux_output.cpp muxer.cpp)
