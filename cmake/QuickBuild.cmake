# Most of the time of a clean build goes into parsing the same standard headers for each file, and into
# optimising test code that runs once. This spares both.

set(standard_headers
  <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <deque> <filesystem> <functional> <map>
  <memory> <mutex> <optional> <set> <span> <string> <thread> <vector>)

function(targets_below folder result)
  get_directory_property(found DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    targets_below(${child} more)
    list(APPEND found ${more})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# precompile(HEADERS header... TARGETS target...): the first target compiles them, and the others reuse that.
function(precompile)
  cmake_parse_arguments(PARSE_ARGV 0 "" "" "" "HEADERS;TARGETS")
  # A file with flags of its own reads the headers as text, which is no reason for a warning.
  set_target_properties(${_TARGETS} PROPERTIES PCH_WARN_INVALID OFF)
  list(POP_FRONT _TARGETS owner)
  target_precompile_headers(${owner} PRIVATE ${_HEADERS})
  foreach(target IN LISTS _TARGETS)
    target_precompile_headers(${target} REUSE_FROM ${owner})
  endforeach()
endfunction()

# clang can also compile the headers' inline functions once, into an object of their own. That pays where
# nothing is inlined and each function is instrumented, and more so with the library's commonest headers.
if(CUVIO_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  precompile(HEADERS ${standard_headers} <future> <fmt/format.h> <cuvio/cuvio.hpp> <base/fail.hpp>
    TARGETS cuvio_objects)
  set(inline_functions ${PROJECT_BINARY_DIR}/inline_functions.cpp)
  file(CONFIGURE OUTPUT ${inline_functions} CONTENT "")
  target_compile_options(cuvio_objects PRIVATE -fpch-codegen)
  target_sources(cuvio_objects PRIVATE ${inline_functions})
  set_source_files_properties(${inline_functions} TARGET_DIRECTORY cuvio_objects PROPERTIES
    COMPILE_OPTIONS "-Xclang;-building-pch-with-obj;-ffunction-sections")
else()
  precompile(HEADERS ${standard_headers} <fmt/format.h> TARGETS cuvio_objects)
endif()

# clang refuses precompiled headers for a file with an optimisation level of its own.
get_target_property(sources cuvio_objects SOURCES)
foreach(source IN LISTS sources)
  get_source_file_property(options ${source} TARGET_DIRECTORY cuvio_objects COMPILE_OPTIONS)
  if(options MATCHES "-O[0-3]")
    set_source_files_properties(${source} TARGET_DIRECTORY cuvio_objects PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()

if(CUVIO_BUILD_PROGRAM)
  precompile(HEADERS ${standard_headers} <fmt/format.h> TARGETS cuvio_program)
  set_target_properties(cuvio_program PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # CLI11 and the JSON library take longest to optimise, and run for a moment.
  set_source_files_properties(src/cli/command.cpp src/cli/info.cpp src/cli/selftest_report.cpp
    TARGET_DIRECTORY cuvio_program PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

if(CUVIO_BUILD_TESTS)
  find_package(GTest REQUIRED)
  # The static libraries of the tests and the doubles work on every pixel, so they stay optimised.
  targets_below(${PROJECT_SOURCE_DIR}/tests targets)
  list(REMOVE_ITEM targets cuvio_internal cuvio_test_support doubles_common)
  set(doubles doubles_common)
  set(helpers cuvio_test_support)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(cuvio_suite_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(cuvio_suite_headers PRIVATE cuvio_test_support cuvio_warnings)
  set(suites cuvio_suite_headers)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL SHARED_LIBRARY)
      list(APPEND doubles ${target})
    elseif(type STREQUAL STATIC_LIBRARY)
      list(APPEND helpers ${target})
    elseif(type MATCHES "EXECUTABLE|OBJECT_LIBRARY")
      list(APPEND suites ${target})
    endif()
  endforeach()

  set_property(TARGET ${suites} APPEND PROPERTY COMPILE_OPTIONS -O0)
  set_target_properties(${suites} ${helpers} ${doubles} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # Each suite links the whole library.
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld CUVIO_HAS_LLD)
  if(CUVIO_HAS_LLD)
    set_property(TARGET ${suites} APPEND PROPERTY LINK_OPTIONS -fuse-ld=lld)
  endif()
  precompile(HEADERS ${standard_headers} TARGETS ${doubles})
  precompile(HEADERS ${standard_headers} <gtest/gtest.h> TARGETS ${helpers})
  precompile(HEADERS ${standard_headers} <gtest/gtest.h> TARGETS ${suites})
endif()
