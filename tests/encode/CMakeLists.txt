# These are compiled once, and linked over the real driver, over the doubles, and over a mix of both.
foreach(part clips encoder_test nvenc_monitor nvenc_ffmpeg_test)
  add_library(encode_${part} OBJECT ${part}.cpp)
  target_include_directories(encode_${part} PRIVATE ../doubles)
  target_link_libraries(encode_${part} PRIVATE cuvio_test_support cuvio_warnings)
endforeach()

cuvio_add_test(encode_test SOURCES options_test.cpp parallel_gops_test.cpp LIBRARIES encode_clips encode_encoder_test)

if(CUVIO_BUILD_PROGRAM)
  target_sources(encode_test PRIVATE program_test.cpp)
  find_package(nlohmann_json 3 REQUIRED)
  target_link_libraries(encode_test PRIVATE nlohmann_json::nlohmann_json)
  add_dependencies(encode_test cuvio_program cuda_double nvcuvid_double nvenc_double)
endif()

# add_nvenc_test(NAME FILTER SOURCES file... LIBRARIES target...) runs the tests that match, in one process.
function(add_nvenc_test name filter)
  cmake_parse_arguments(PARSE_ARGV 2 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE encode_clips encode_encoder_test encode_nvenc_monitor
    ${test_LIBRARIES} cuvio_test_support GTest::gtest_main cuvio_warnings)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_nvenc_test(nvenc_test "-Cpu/*"
  SOURCES nvenc_test.cpp LIBRARIES encode_nvenc_ffmpeg_test nvcuvid_double nvenc_double ffmpeg_on_doubles)
set_tests_properties(nvenc_test PROPERTIES ENVIRONMENT CUVIO_REQUIRE_GPU=1)

add_nvenc_test(nvenc_on_gpu_test "Gpu*"
  SOURCES nvenc_pipeline_test.cpp LIBRARIES video_writer_tests nvenc_double)

# Builds the double and the tests against other headers, for which the library has a back end too.
function(add_nvenc_test_for_headers prefix)
  cmake_path(GET prefix FILENAME name)
  set(folder ${CMAKE_BINARY_DIR}/nvenc-${name})

  get_target_property(sources nvenc_double SOURCES)
  list(TRANSFORM sources PREPEND ../doubles/)
  add_library(nvenc_double_${name} SHARED ${sources})
  foreach(property OUTPUT_NAME SOVERSION CXX_VISIBILITY_PRESET INCLUDE_DIRECTORIES INTERFACE_INCLUDE_DIRECTORIES
          LINK_LIBRARIES LINK_OPTIONS INTERFACE_LINK_OPTIONS)
    get_target_property(value nvenc_double ${property})
    set_property(TARGET nvenc_double_${name} PROPERTY ${property} ${value})
  endforeach()
  set_target_properties(nvenc_double_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/doubles/nvenc)

  add_nvenc_test(nvenc_test_${name} "-Cpu/*:*Downloaded*"
    SOURCES nvenc_test.cpp ../doubles/checks/ffmpeg_on_doubles.cpp
    LIBRARIES encode_nvenc_ffmpeg_test nvcuvid_double nvenc_double_${name})
  set_target_properties(nvenc_test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder}/bin)
  set_tests_properties(nvenc_test_${name} PROPERTIES
    ENVIRONMENT "CUVIO_REQUIRE_GPU=1;LD_LIBRARY_PATH=${CMAKE_BINARY_DIR}/doubles/cuda")

  foreach(target nvenc_double_${name} nvenc_test_${name})
    target_include_directories(${target} SYSTEM BEFORE PRIVATE ${prefix}/include)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endfunction()

set(CUVIO_OTHER_NVCODEC_HEADERS "" CACHE STRING "Prefixes of other ffnvcodec versions to test NVENC against")
foreach(prefix IN LISTS CUVIO_OTHER_NVCODEC_HEADERS)
  add_nvenc_test_for_headers(${prefix})
endforeach()
