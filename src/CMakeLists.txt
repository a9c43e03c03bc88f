# The objects are compiled once: for the library, and for the tests, which also reach hidden symbols.
add_library(cuvio_objects OBJECT)
set_target_properties(cuvio_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(cuvio_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
set(cuvio_libraries PkgConfig::CUVIO_FFMPEG fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(cuvio_objects
  PUBLIC ${cuvio_libraries} cuvio_cuda_headers cuvio_nvcodec_headers PRIVATE cuvio_warnings)

add_subdirectory(base)
add_subdirectory(driver)
add_subdirectory(context)
add_subdirectory(frame)
add_subdirectory(kernels)
add_subdirectory(ffmpeg)
add_subdirectory(bitstream)
add_subdirectory(transform)
add_subdirectory(io)
add_subdirectory(demux)
add_subdirectory(mux)
add_subdirectory(decode)
add_subdirectory(h264)
add_subdirectory(encode)
add_subdirectory(tracks)
add_subdirectory(index)
add_subdirectory(schedule)
add_subdirectory(read)
add_subdirectory(write)
add_subdirectory(transcode)

if(CUVIO_JOIN_SOURCES)
  set_target_properties(cuvio_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes a source that is included for a header, where a type of an unnamed namespace would be a mistake.
  target_compile_options(cuvio_objects PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources cuvio_objects SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    if(folder MATCHES "^[a-z]")
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endif()

add_library(cuvio $<TARGET_OBJECTS:cuvio_objects>)
add_library(cuvio::cuvio ALIAS cuvio)
target_compile_features(cuvio PUBLIC cxx_std_20)
target_include_directories(cuvio PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cuvio PRIVATE ${cuvio_libraries})
# Until 1.0, each minor version may change the ABI.
set_target_properties(cuvio PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# For code that includes cuvio/ffmpeg.hpp.
add_library(cuvio_ffmpeg INTERFACE)
add_library(cuvio::ffmpeg ALIAS cuvio_ffmpeg)
set_target_properties(cuvio_ffmpeg PROPERTIES EXPORT_NAME ffmpeg)
target_link_libraries(cuvio_ffmpeg INTERFACE cuvio PkgConfig::CUVIO_FFMPEG)

if(CUVIO_BUILD_PROGRAM)
  add_subdirectory(cli)
endif()
