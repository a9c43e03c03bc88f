# Checks of the project's own files: its headers, its layers and its docs.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

# add_check(NAME SCRIPT [ARGUMENT...])
function(add_check name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
endfunction()

find_program(CUVIO_GXX g++)
find_program(CUVIO_CLANGXX clang++)

add_check(Source.KeepsToItsLayers layers.py)
add_check(Headers.CompileWithGcc headers.py ${CUVIO_GXX} --each ${CUVIO_FFMPEG_INCLUDE_DIRS})
add_check(Headers.CompileWithClang headers.py ${CUVIO_CLANGXX} ${CUVIO_FFMPEG_INCLUDE_DIRS})
add_check(Headers.CompileWithNvcc headers.py ${CUVIO_NVCC} ${CUVIO_FFMPEG_INCLUDE_DIRS})
add_check(Release.SamplesCompile release.py programs ${CMAKE_CXX_COMPILER} ${CUVIO_NVCC} ${CUVIO_FFMPEG_INCLUDE_DIRS})
if(CUVIO_BUILD_PROGRAM)
  add_check(Release.CommandsParse release.py commands $<TARGET_FILE:cuvio_program>)
endif()

if(CUVIO_BUILD_PROGRAM AND CUVIO_INSTALL)
  add_check(Docs.ExamplesWork examples.py ${PROJECT_BINARY_DIR} ${CUVIO_FFMPEG_INCLUDE_DIRS})
  add_check(Docs.AgreeWithTheSource references.py $<TARGET_FILE:cuvio_program>)
endif()
