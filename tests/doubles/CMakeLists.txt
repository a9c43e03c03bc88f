# The doubles are built without sanitizers, since a stock ffmpeg could not load them otherwise.
add_library(doubles_common OBJECT common/monitor.cpp)
set_target_properties(doubles_common PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET default)
target_include_directories(doubles_common PRIVATE .)
target_compile_options(doubles_common PRIVATE -fno-sanitize=all)
target_link_libraries(doubles_common PRIVATE cuvio_warnings)

# Builds the target FOLDER_double as doubles/FOLDER/libLIBRARY.so.1. A program that links it loads it at
# start, so a later dlopen by that name finds the double even beside a real driver.
function(add_double folder library)
  set(target ${folder}_double)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${library} SOVERSION 1 CXX_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/doubles/${folder})
  target_include_directories(${target} PUBLIC .)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
  target_link_libraries(${target} PUBLIC cuvio_cuda_headers PRIVATE doubles_common cuvio_warnings)
  target_link_options(${target}
    PRIVATE -fno-sanitize=all LINKER:-Bsymbolic-functions LINKER:-z,nodelete
    INTERFACE LINKER:--no-as-needed LINKER:--disable-new-dtags)
endfunction()

add_double(cuda cuda
  contexts.cpp control.cpp copies.cpp devices.cpp driver.cpp kernels.cpp memory.cpp streams.cpp timeline.cpp
  unsupported.cpp)

add_double(nvcuvid nvcuvid api.cpp av1_sequence.cpp decoder.cpp parser.cpp picture.cpp)
set_source_files_properties(nvcuvid/picture.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(nvcuvid_double PUBLIC cuda_double cuvio_nvcodec_headers PRIVATE PkgConfig::CUVIO_FFMPEG)

add_double(nvenc nvidia-encode
  card.cpp fields.cpp functions.cpp gop.cpp gpu.cpp input.cpp library.cpp session.cpp session_inputs.cpp setup.cpp)
target_link_libraries(nvenc_double PUBLIC cuvio_nvcodec_headers PRIVATE PkgConfig::CUVIO_FFMPEG ${CMAKE_DL_LIBS})

add_library(ffmpeg_on_doubles STATIC checks/ffmpeg_on_doubles.cpp)
target_link_libraries(ffmpeg_on_doubles PUBLIC nvenc_double cuvio_test_support PRIVATE cuvio_warnings)
add_dependencies(ffmpeg_on_doubles cuda_double nvcuvid_double)

cuvio_add_test(doubles_test
  SOURCES checks/cuda_test.cpp checks/nvcuvid_test.cpp checks/nvenc_ffmpeg_test.cpp checks/nvenc_test.cpp
  LIBRARIES nvcuvid_double nvenc_double ffmpeg_on_doubles PkgConfig::CUVIO_FFMPEG)
