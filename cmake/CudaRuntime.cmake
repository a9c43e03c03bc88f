# For the samples, tests and benchmarks that play an application of the CUDA runtime. The library has no use
# for it. nvcc is called directly, since CMake's CUDA language does not accept the layout of NVIDIA's wheels.
include_guard(GLOBAL)

find_package(Threads REQUIRED)
find_program(CUVIO_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(CUVIO_NVCC)
  file(REAL_PATH ${CUVIO_NVCC} nvcc_path)
  cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
  find_library(CUVIO_CUDART cudart_static HINTS ${nvcc_folder}/../lib64 ${nvcc_folder}/../lib)
  execute_process(COMMAND ${CUVIO_NVCC} --help OUTPUT_VARIABLE nvcc_help)
endif()
if(CUVIO_CUDART AND nvcc_help MATCHES "c\\+\\+20")
  set(CUVIO_HAS_CUDA_RUNTIME ON CACHE INTERNAL "")
else()
  set(CUVIO_HAS_CUDA_RUNTIME OFF CACHE INTERNAL "")
  message(STATUS "The programs with <<<>>> kernels are left out: they need nvcc 12 or later and cudart_static")
endif()

# Compiles `source`, a .cu file that may include cuvio's headers, into `target`, and links the CUDA runtime.
function(cuvio_add_cuda_source target source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}_${source}.o)
  set(folders $<TARGET_PROPERTY:cuvio::cuvio,INTERFACE_INCLUDE_DIRECTORIES>)
  # PTX for the oldest architecture that every toolkit has runs on any newer GPU.
  add_custom_command(OUTPUT ${object}
    COMMAND ${CUVIO_NVCC} -std=c++20 -O2 -arch=sm_75 -Xcompiler=-fPIC,-Wall,-Wextra
            "-I$<JOIN:$<FILTER:${folders},INCLUDE,.>,;-I>"
            -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}
    DEPENDS ${source} DEPFILE ${object}.d COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE ${object})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${target} PRIVATE cuvio::cuvio ${CUVIO_CUDART} Threads::Threads ${CMAKE_DL_LIBS} rt)
endfunction()
