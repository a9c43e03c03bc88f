# libFuzzer needs clang, and is guided by the coverage of the parsers alone, which keeps the tests fast.
# Unlike -fsanitize=fuzzer, these flags go with headers that were precompiled without them.
set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
file(GLOB parsers ${PROJECT_SOURCE_DIR}/src/bitstream/*.cpp ${PROJECT_SOURCE_DIR}/src/demux/*.cpp)
foreach(name base/url encode/settings frame/pixel_format index/packet_index index/picture_stream io/byte_source
        mux/hls/codecs schedule/segmenter)
  list(APPEND parsers ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()
set_property(SOURCE ${parsers} TARGET_DIRECTORY cuvio_objects APPEND PROPERTY COMPILE_OPTIONS ${coverage})

foreach(name boxes container h264_probe obus options pictures units urls vp9)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE cuvio_internal cuvio_warnings)
  target_compile_options(${name}_fuzzer PRIVATE ${coverage})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()

# The program's commands, with the fuzzer in the place of the command line.
file(GLOB commands ${PROJECT_SOURCE_DIR}/src/cli/*.cpp)
list(FILTER commands EXCLUDE REGEX "/(command|info|main|selftest)[^/]*\\.cpp$")
target_sources(options_fuzzer PRIVATE ${commands})

add_executable(make_seeds make_seeds.cpp)
target_link_libraries(make_seeds PRIVATE cuvio_test_support cuvio_warnings)
