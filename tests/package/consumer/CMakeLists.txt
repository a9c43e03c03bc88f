# A project that uses cuvio: installed, or fetched if CUVIO_GIT_URL is given.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(CUVIO_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cuvio GIT_REPOSITORY ${CUVIO_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cuvio)
else()
  find_package(cuvio 0.1 REQUIRED ${CUVIO_COMPONENTS})
endif()

add_executable(consumer consumer.cpp)
target_link_libraries(consumer PRIVATE cuvio::cuvio)
if(CUVIO_GIT_URL OR CUVIO_COMPONENTS)
  target_link_libraries(consumer PRIVATE cuvio::ffmpeg)
  target_compile_definitions(consumer PRIVATE WITH_BRIDGE)
endif()
