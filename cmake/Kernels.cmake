include_guard(GLOBAL)

set(CUVIO_CUDA_ARCHITECTURES "" CACHE STRING
  "GPU architectures to build machine code for, such as 86;90. If empty, all that nvcc supports")

# Machine code runs on the later minor versions of its architecture too, so the first of each major version
# covers all. Tegra's GPUs are the exception, and their video engines have another API. Of Pascal that first
# version is 6.1, since the kernels need its byte products; Maxwell and the P100 lack them.
function(cuvio_default_architectures result)
  execute_process(COMMAND ${CUVIO_KERNELS_NVCC} --list-gpu-code OUTPUT_VARIABLE listed COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" supported "${listed}")
  list(SORT supported COMPARE NATURAL)
  list(REMOVE_ITEM supported 35 37 50 52 53 60 62 72 87 101 110)
  set(last_major 0)
  foreach(architecture IN LISTS supported)
    math(EXPR major "${architecture} / 10")
    if(NOT major EQUAL last_major)
      list(APPEND chosen ${architecture})
      set(last_major ${major})
    endif()
  endforeach()
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# Adds a target that compiles `source` to a fatbin: machine code for each architecture, and PTX for GPUs that
# come after the newest.
function(cuvio_add_fatbin target output source)
  set(architectures ${CUVIO_CUDA_ARCHITECTURES})
  if(NOT architectures)
    cuvio_default_architectures(architectures)
  endif()
  list(SORT architectures COMPARE NATURAL)
  foreach(architecture IN LISTS architectures)
    # The kernels use nothing newer than Hopper's PTX, and to make PTX takes most of nvcc's time.
    set(ptx ${architecture})
    if(ptx GREATER 90)
      set(ptx 90)
    endif()
    list(APPEND flags -gencode=arch=compute_${ptx},code=sm_${architecture})
  endforeach()
  list(APPEND flags -gencode=arch=compute_${ptx},code=compute_${ptx})
  if(CUVIO_WARNINGS_AS_ERRORS)
    list(APPEND flags -Werror=all-warnings)
  endif()
  list(JOIN architectures ", " named)

  # No fast-math flags: the resampler relies on denormals.
  add_custom_command(OUTPUT ${output}
    COMMAND ${CUVIO_KERNELS_NVCC} -fatbin -std=c++17 -O3 -Wno-deprecated-gpu-targets ${flags}
            -I${PROJECT_SOURCE_DIR}/src -MD -MF ${output}.d -o ${output} ${source}
    DEPENDS ${source}
    DEPFILE ${output}.d
    COMMENT "Compiling the kernels for architectures ${named}"
    VERBATIM)
  add_custom_target(${target} DEPENDS ${output})
endfunction()

add_custom_target(cuvio_kernels)
add_dependencies(cuvio_objects cuvio_kernels)

# Compiles `source` to kernels/NAME.fatbin in the build folder, and gives that file's path to `embedder`, one of
# the library's sources, as CUVIO_FATBIN. Further builds of the same sources can share the first one's folder.
function(cuvio_embed_kernels name source embedder)
  set(fatbin $ENV{CUVIO_BUILT_KERNELS}/${name}.fatbin)
  if("$ENV{CUVIO_BUILT_KERNELS}" STREQUAL "" OR NOT EXISTS ${fatbin})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/kernels)
    set(fatbin ${PROJECT_BINARY_DIR}/kernels/${name}.fatbin)
    cuvio_add_fatbin(cuvio_${name}_fatbin ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    add_dependencies(cuvio_kernels cuvio_${name}_fatbin)
  endif()
  set_source_files_properties(${embedder} TARGET_DIRECTORY cuvio_objects PROPERTIES
    COMPILE_DEFINITIONS CUVIO_FATBIN="${fatbin}" OBJECT_DEPENDS ${fatbin} COMPILE_OPTIONS -fno-lto)
endfunction()
