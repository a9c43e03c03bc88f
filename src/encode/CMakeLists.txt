target_sources(cuvio_objects PRIVATE
  back_ends.cpp compression_options.cpp encoder.cpp hdr_sei.cpp messages.cpp settings.cpp
  cuda/configuration.cpp cuda/encoder.cpp libavcodec/calls.cpp libavcodec/choice.cpp libavcodec/encoder.cpp
  libavcodec/options.cpp nvenc/config.cpp nvenc/encoder.cpp nvenc/inputs.cpp nvenc/session.cpp)

target_sources(cuvio_objects PRIVATE build_info.cpp nvenc/apis.cpp parallel_gops.cpp)
set_source_files_properties(build_info.cpp TARGET_DIRECTORY cuvio_objects PROPERTIES
  COMPILE_DEFINITIONS CUVIO_KERNELS_CUDA="${CUVIO_KERNELS_CUDA}")
include(${PROJECT_SOURCE_DIR}/cmake/Nvenc.cmake)
cuvio_add_nvenc_versions(nvenc/apis.cpp driver/nvenc.cpp
  encode/nvenc/config.cpp encode/nvenc/encoder.cpp encode/nvenc/inputs.cpp encode/nvenc/session.cpp)
