# Compilers and flags for this project's own programs. None of it reaches a consumer.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --list-gpus RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
  if(no_gpu)
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "CUDA architectures")
  else()
    set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "CUDA architectures")
  endif()
endif()

enable_language(CXX)
find_package(CUDAToolkit 12.0 REQUIRED)  # Looks in the usual places when nvcc is not on the PATH.
if(NOT DEFINED CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
find_package(Threads REQUIRED)

option(AXISFOLD_WARNINGS_AS_ERRORS "Fail this project's own programs on a warning" OFF)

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
