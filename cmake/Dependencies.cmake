find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 8 REQUIRED)

pkg_check_modules(CUVIO_FFMPEG REQUIRED IMPORTED_TARGET
  libavformat>=59.27 libavcodec>=59.37 libswscale libswresample libavutil)

pkg_check_modules(CUVIO_FFNVCODEC REQUIRED ffnvcodec>=11.1)
add_library(cuvio_nvcodec_headers INTERFACE IMPORTED)
target_include_directories(cuvio_nvcodec_headers INTERFACE ${CUVIO_FFNVCODEC_INCLUDE_DIRS})

# Of the CUDA toolkit only nvcc and the headers are needed, which NVIDIA's wheels hold too.
# FindCUDAToolkit would insist on the libraries.
find_program(CUVIO_NVCC nvcc
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
        ${PROJECT_SOURCE_DIR}/.toolchain/nvidia/cu13
  PATHS /usr/local/cuda
  PATH_SUFFIXES bin
  DOC "The CUDA compiler")
if(NOT CUVIO_NVCC)
  message(FATAL_ERROR "nvcc was not found. Set CUDAToolkit_ROOT, or run scripts/setup to fetch it.")
endif()
file(REAL_PATH ${CUVIO_NVCC} nvcc_path)
cmake_path(GET nvcc_path PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH CUVIO_CUDA_ROOT)
find_path(CUVIO_CUDA_INCLUDE_DIR cuda.h HINTS ${CUVIO_CUDA_ROOT}/include PATHS /usr/local/cuda/include REQUIRED)
add_library(cuvio_cuda_headers INTERFACE IMPORTED)
target_include_directories(cuvio_cuda_headers INTERFACE ${CUVIO_CUDA_INCLUDE_DIR})

# Kernels from CUDA 12 load on drivers from 525 on, and those from CUDA 13 only from 580 on. So they have a
# compiler of their own, which scripts/setup fetches.
find_program(CUVIO_KERNELS_NVCC nvcc PATHS ${PROJECT_SOURCE_DIR}/.toolchain/cuda-12/bin NO_DEFAULT_PATH
  DOC "The compiler of the library's kernels, if it is not CUVIO_NVCC")
if(NOT CUVIO_KERNELS_NVCC)
  set(CUVIO_KERNELS_NVCC ${CUVIO_NVCC})
endif()
execute_process(COMMAND ${CUVIO_KERNELS_NVCC} --version OUTPUT_VARIABLE nvcc_version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "release (([0-9]+)\\.[0-9]+)" nvcc_version "${nvcc_version}")
set(CUVIO_KERNELS_CUDA ${CMAKE_MATCH_1})
set(CUVIO_KERNELS_CUDA_MAJOR ${CMAKE_MATCH_2})
message(STATUS "The kernels are built with CUDA ${CUVIO_KERNELS_CUDA}")
