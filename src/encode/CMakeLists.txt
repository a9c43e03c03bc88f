target_sources(cuvio_objects PRIVATE
  back_ends.cpp compression_options.cpp encoder.cpp hdr_sei.cpp settings.cpp libavcodec/calls.cpp libavcodec/choice.cpp libavcodec/encoder.cpp
  libavcodec/options.cpp nvenc/config.cpp nvenc/encoder.cpp nvenc/inputs.cpp nvenc/session.cpp)
