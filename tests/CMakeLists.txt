find_package(GTest REQUIRED)
include(GoogleTest)

# The library with its hidden symbols in reach.
add_library(cuvio_internal STATIC)
target_link_libraries(cuvio_internal PUBLIC cuvio_objects)

add_subdirectory(support)

# cuvio_add_test(NAME SOURCES file... [LIBRARIES target...])
function(cuvio_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} cuvio_test_support GTest::gtest_main cuvio_warnings)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(doubles)
add_subdirectory(context)
add_subdirectory(frame)
if(CUVIO_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
add_subdirectory(contract)
add_subdirectory(transform)
add_subdirectory(kernels)
add_subdirectory(ffmpeg)
add_subdirectory(pipeline)
add_subdirectory(encode)
