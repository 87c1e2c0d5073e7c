# Turns the CUDA back end on where the toolkit is found, and picks the GPUs to compile for.

find_program(LADLE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin
             PATHS /usr/local/cuda)
if(LADLE_NVCC OR CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  set(toolkit_found ON)
else()
  set(toolkit_found OFF)
endif()
option(LADLE_CUDA "Build the CUDA back end" ${toolkit_found})
if(NOT LADLE_CUDA)
  message(STATUS "Building without CUDA: jobs will run on the CPU")
  return()
endif()

if(LADLE_NVCC AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${LADLE_NVCC})
endif()

# This machine's GPUs, or where it has none, as on a login node, the H100 and later.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE no_gpu OUTPUT_VARIABLE capabilities ERROR_QUIET)
  if(no_gpu)
    set(capabilities 9.0)
  endif()
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")
  list(REMOVE_DUPLICATES capabilities)
  set(CMAKE_CUDA_ARCHITECTURES ${capabilities} CACHE STRING "The GPUs to compile for")
endif()

set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)  # CMake 3.25.1, as in Debian 12, does not know it
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
endif()
set(CMAKE_CUDA_FLAGS_RELEASE "-O2")
find_package(CUDAToolkit REQUIRED)
message(STATUS "Building for CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")
