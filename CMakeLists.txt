cmake_minimum_required(VERSION 3.22)
project(cuvio VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "NVDEC, CUDA post-processing and NVENC on one shared CUDA context")

option(CUVIO_BUILD_PROGRAM "Build the cuvio program" ${PROJECT_IS_TOP_LEVEL})
option(CUVIO_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUVIO_BUILD_SAMPLES "Build the samples" ${PROJECT_IS_TOP_LEVEL})
option(CUVIO_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CUVIO_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(CUVIO_INSTALL "Install cuvio with the rest of the build" ${PROJECT_IS_TOP_LEVEL})
option(CUVIO_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)
option(CUVIO_JOIN_SOURCES "Compile each folder of the library as one unit, which speeds a clean build up" ON)
option(CUVIO_QUICK_BUILD "Precompile the standard headers, and leave the test suites unoptimised" OFF)
set(CUVIO_SANITIZE "" CACHE STRING "address for AddressSanitizer and UBSan, or thread for ThreadSanitizer")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_SHARED_LIBS "Build cuvio as a shared library" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Dependencies.cmake)
include(cmake/Warnings.cmake)
if(CUVIO_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

add_subdirectory(src)

if(CUVIO_INSTALL)
  include(cmake/Install.cmake)
endif()

if(CUVIO_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()

if(CUVIO_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(CUVIO_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(CUVIO_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(CUVIO_QUICK_BUILD)
  include(cmake/QuickBuild.cmake)
endif()
