# Compilers and flags for this project's own programs. None of it reaches a consumer.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(has_gpu ON)  # Whoever names an architecture has a GPU in mind.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Those of this machine's GPUs. CMake's own "native" needs version 3.24.
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE no_gpu OUTPUT_VARIABLE capabilities ERROR_QUIET)
  string(REPLACE "." "" capabilities "${capabilities}")
  string(REGEX MATCHALL "[0-9]+" architectures "${capabilities}")
  list(REMOVE_DUPLICATES architectures)
  if(no_gpu OR NOT architectures)
    set(architectures 90)
    set(has_gpu OFF)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} CACHE STRING "CUDA architectures")
endif()
option(AXISFOLD_TEST_ON_GPU "With the tests, build the programs that only a GPU can run" ${has_gpu})

enable_language(CXX)
find_package(CUDAToolkit 12.0 REQUIRED)  # Looks in the usual places when nvcc is not on the PATH.
if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
find_package(Threads REQUIRED)

option(AXISFOLD_WARNINGS_AS_ERRORS "Fail this project's own programs on a warning" OFF)

# For the tests' plain C++, which has hundreds of instantiations and is never timed.
set(AXISFOLD_LIGHT_OPTIMIZATION $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>)

add_custom_target(axisfold_gpu_programs)  # The tests, the examples and the benchmark add themselves.

add_library(axisfold_strict INTERFACE)
target_link_libraries(axisfold_strict INTERFACE axisfold::axisfold)
set(warnings -Wall -Wextra)
if(AXISFOLD_WARNINGS_AS_ERRORS)
  list(APPEND warnings -Werror)
  target_compile_options(axisfold_strict INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--Werror=all-warnings>)
endif()
list(JOIN warnings "$<COMMA>" host_warnings)
target_compile_options(axisfold_strict INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:${warnings}>"
  "$<$<AND:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,$<CXX_COMPILER_ID:GNU,Clang>>:-Xcompiler=${host_warnings}>")

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

set(tests_need_nccl OFF)
if(AXISFOLD_BUILD_TESTS AND (AXISFOLD_TEST_ON_GPU OR AXISFOLD_TEST_COMPILERS))
  set(tests_need_nccl ON)
endif()
axisfold_find_nccl(${tests_need_nccl})
