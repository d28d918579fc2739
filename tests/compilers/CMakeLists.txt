# The headers under their users' architectures, flags and compilers. Nothing here runs, and a warning is a failure.
set(strict -I${include} --Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror)

# Each header alone, but for the device code in detail/, which takes long. A file that includes nothing else stands in
# for it, since compilers dislike a lone #pragma once.
file(GLOB_RECURSE headers RELATIVE ${include} CONFIGURE_DEPENDS ${include}/*.hpp ${include}/*.cuh)
list(FILTER headers EXCLUDE REGEX "_macros|detail/.*cuh$")
if(CUDAToolkit_VERSION VERSION_LESS 12.2)
  list(FILTER headers EXCLUDE REGEX "mdspan")
endif()
set(interop_flags "-I$<JOIN:$<TARGET_PROPERTY:dlpack::dlpack,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
if(TARGET axisfold_nccl)
  list(APPEND interop_flags -I${NCCL_INCLUDE_DIR})
else()
  list(FILTER headers EXCLUDE REGEX "nccl")
endif()
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include <${header}>\n")
  if(header MATCHES "hpp$" AND NOT header MATCHES "error")
    add_build_test(alone_${name} ${CMAKE_CXX_COMPILER} -std=c++17 -Wall -Wextra -Wpedantic -Werror -I${include}
                   -fsyntax-only -x c++ ${name}.cu)
  else()
    add_build_test(alone_${name} ${nvcc} -std=c++17 ${strict} "${interop_flags}" --ptx ${name}.cu COMMAND_EXPAND_LISTS)
  endif()
endforeach()

# Each architecture takes some hostile flags along. Compiling every call is slow, so the others compile a few.
function(add_nvcc_test name compiler source)
  add_build_test(build_${name} ${compiler} -std=c++17 ${strict} ${ARGN} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o)
endfunction()

# Optimizing takes most of a build's time, so only some of them do. Where a flag concerns just the source, no code is made.
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  set(quick --Ofast-compile=max)
  set(source_only --fdevice-syntax-only)
endif()

add_build_test(build_sm_75_hostile_macros ${nvcc} -std=c++17 ${strict} -arch=sm_75 ${quick} -D__CUDA_NO_HALF_OPERATORS__
               -D__CUDA_NO_HALF_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__
               --cubin ${CMAKE_CURRENT_SOURCE_DIR}/windows_macros.cu)
add_nvcc_test(sm_86 ${nvcc} ../gpu/library_call.cu -arch=sm_86 ${quick})
add_nvcc_test(sm_89_optimized ${nvcc} ../gpu/library_call.cu -arch=sm_89 -O3 --default-stream=per-thread)
add_nvcc_test(sm_90_rdc ${nvcc} every_call.cu -arch=sm_90 ${source_only} -rdc=true -DTHRUST_CUB_WRAPPED_NAMESPACE=wrapped)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_nvcc_test(sm_100 ${nvcc} ../gpu/library_call.cu -arch=sm_100 ${quick})
  add_nvcc_test(sm_120_debug ${nvcc} ../gpu/library_call.cu -arch=sm_120 -G)
endif()
add_nvcc_test(device_lambdas ${nvcc} device_lambdas.cu -arch=sm_90 ${quick} --extended-lambda)
add_nvcc_test(no_exceptions ${nvcc} no_exceptions.cu -arch=sm_90 -Xcompiler=-fno-exceptions)
add_build_test(build_sm_80_fast_math_cxx20 ${nvcc} -std=c++20 ${strict} -arch=sm_80 ${source_only} --use_fast_math
               --expt-relaxed-constexpr -c ${CMAKE_CURRENT_SOURCE_DIR}/every_call.cu -o cxx20.o)

# The build has to stop at our message.
function(add_only_error_test name message compiler)
  add_build_test(${name} ${compiler} -std=c++17 -I${include} -c ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: axisfold: ${message}"
                                          FAIL_REGULAR_EXPRESSION "error:.*error:")
endfunction()

foreach(header axisfold argminmax softmax min_softmax norm reduce sample shards sum topk training interop_mdspan)
  add_only_error_test(error_host_compiler_${header} "a .cuh header needs a CUDA compiler" ${CMAKE_CXX_COMPILER}
                      -x c++ axisfold_${header}_cuh.cu)
endforeach()

# Other compilers join in where the environment names them, as it does in CI.
if(DEFINED ENV{AXISFOLD_NVCC_12})
  add_nvcc_test(nvcc_12_sm_70 $ENV{AXISFOLD_NVCC_12} largest_argument.cu -arch=sm_70)
  add_nvcc_test(nvcc_12_sm_90 $ENV{AXISFOLD_NVCC_12} ../gpu/library_call.cu
                -gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_90,code=sm_90)
  add_package_test(nvcc_12_find_package ${CMAKE_COMMAND} find_package $ENV{AXISFOLD_NVCC_12})
  add_only_error_test(error_old_architecture "the kernels need sm_70" $ENV{AXISFOLD_NVCC_12} axisfold_axisfold_cuh.cu)
endif()
if(DEFINED ENV{AXISFOLD_OLDEST_CMAKE})
  add_package_test(oldest_cmake_find_package $ENV{AXISFOLD_OLDEST_CMAKE} find_package ${nvcc})
  add_package_test(oldest_cmake_FetchContent $ENV{AXISFOLD_OLDEST_CMAKE} FetchContent ${nvcc})
endif()
if(DEFINED ENV{AXISFOLD_CONAN})
  add_package_test(package_conan ${CMAKE_COMMAND} conan ${nvcc})
endif()
if(DEFINED ENV{AXISFOLD_VCPKG})
  add_package_test(package_vcpkg ${CMAKE_COMMAND} vcpkg ${nvcc})
endif()
if(DEFINED ENV{AXISFOLD_NEWEST_CCCL})
  add_nvcc_test(newest_cccl ${nvcc} device_mdspan.cu -arch=sm_90 -I$ENV{AXISFOLD_NEWEST_CCCL})
endif()
if(DEFINED ENV{AXISFOLD_CLANG})
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda)
  set(clang $ENV{AXISFOLD_CLANG} -std=c++17 -O2 -Wall -Wextra -Werror -Wno-unknown-cuda-version -I${include}
            -isystem ${cuda}/include/cccl --cuda-path=${cuda} --cuda-gpu-arch=sm_90)
  add_build_test(build_clang ${clang} -c ${CMAKE_CURRENT_SOURCE_DIR}/../gpu/library_call.cu -o clang.o)
  add_build_test(build_clang_every_call ${clang} -fsyntax-only ${CMAKE_CURRENT_SOURCE_DIR}/every_call.cu)
endif()

# The manual's snippets.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cu DEPENDS ${pages} extract_snippets.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=snippets.cu -P ${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.cmake)
add_custom_target(axisfold_snippets ALL DEPENDS snippets.cu)
add_dependencies(axisfold_gpu_programs axisfold_snippets)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2 AND TARGET axisfold_nccl)
  add_build_test(manual_snippets ${nvcc} -std=c++17 ${strict} ${source_only} "${interop_flags}" --ptx snippets.cu COMMAND_EXPAND_LISTS)
endif()

add_build_test(only_public_types_are_shared ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:axisfold_new>
               -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
