# The headers under their users' compilers and flags. Only two_libraries needs a GPU.
set(include ${PROJECT_SOURCE_DIR}/include)
set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})
set(strict -I${include} --Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror)

# Each header alone, but for the device code in detail/, which takes long. A file that includes nothing else stands in
# for it, since compilers dislike a lone #pragma once.
file(GLOB_RECURSE headers RELATIVE ${include} CONFIGURE_DEPENDS ${include}/*.hpp ${include}/*.cuh)
list(FILTER headers EXCLUDE REGEX "_macros|detail/.*cuh$")
if(CUDAToolkit_VERSION VERSION_LESS 12.2)
  list(FILTER headers EXCLUDE REGEX "mdspan")
endif()
set(dlpack_flags "-I$<JOIN:$<TARGET_PROPERTY:dlpack::dlpack,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
foreach(header IN LISTS headers)
  string(MAKE_C_IDENTIFIER ${header} name)
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include <${header}>\n")
  if(header MATCHES "hpp$" AND NOT header MATCHES "error")
    add_build_test(alone_${name} ${CMAKE_CXX_COMPILER} -std=c++17 -Wall -Wextra -Wpedantic -Werror -I${include}
                   -fsyntax-only -x c++ ${name}.cu)
  else()
    add_build_test(alone_${name} ${nvcc} -std=c++17 ${strict} "${dlpack_flags}" --ptx ${name}.cu COMMAND_EXPAND_LISTS)
  endif()
endforeach()

# Each architecture takes one more hostile flag along.
function(add_nvcc_test name compiler source)
  add_build_test(build_${name} ${compiler} -std=c++17 ${strict} ${ARGN} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${name}.o)
endfunction()

# Optimizing takes most of a build's time, so only some of them do.
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.9)
  set(quick --Ofast-compile=max)
endif()

add_nvcc_test(sm_75_half_macros ${nvcc} every_call.cu -arch=sm_75 ${quick} -D__CUDA_NO_HALF_OPERATORS__
              -D__CUDA_NO_HALF_CONVERSIONS__ -D__CUDA_NO_HALF2_OPERATORS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__)
add_nvcc_test(sm_86_windows_macros ${nvcc} windows_macros.cu -arch=sm_86 ${quick})
add_nvcc_test(sm_89_optimized ${nvcc} library_call.cu -arch=sm_89 -O3 --default-stream=per-thread)
add_nvcc_test(sm_90_rdc ${nvcc} every_call.cu -arch=sm_90 ${quick} -rdc=true -DTHRUST_CUB_WRAPPED_NAMESPACE=wrapped)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_nvcc_test(sm_100_relaxed_constexpr ${nvcc} every_call.cu -arch=sm_100 ${quick} --expt-relaxed-constexpr)
  add_nvcc_test(sm_120_debug ${nvcc} library_call.cu -arch=sm_120 -G)
endif()
add_nvcc_test(no_exceptions ${nvcc} no_exceptions.cu -arch=sm_90 -Xcompiler=-fno-exceptions)
add_build_test(build_sm_80_fast_math_cxx20 ${nvcc} -std=c++20 ${strict} -arch=sm_80 ${quick} --use_fast_math
               -c ${CMAKE_CURRENT_SOURCE_DIR}/every_call.cu -o cxx20.o)

if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
  add_build_test(bulk_copies_stay_in_the_block ${CMAKE_COMMAND} -DNVCC=${nvcc} -DINCLUDE=${include}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_bulk_copies.cmake)
endif()

# The build has to stop at our message.
function(add_only_error_test name message compiler)
  add_build_test(${name} ${compiler} -std=c++17 -I${include} -c ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "error: axisfold: ${message}"
                                          FAIL_REGULAR_EXPRESSION "error:.*error:")
endfunction()

foreach(header axisfold argminmax softmax min_softmax reduce sample shards sum topk training interop_mdspan)
  add_only_error_test(error_host_compiler_${header} "a .cuh header needs a CUDA compiler" ${CMAKE_CXX_COMPILER}
                      -x c++ axisfold_${header}_cuh.cu)
endforeach()

# Other compilers join in where the environment names them, as it does in CI.
if(DEFINED ENV{AXISFOLD_NVCC_12})
  add_nvcc_test(nvcc_12_sm_70 $ENV{AXISFOLD_NVCC_12} every_call.cu -arch=sm_70)
  add_nvcc_test(nvcc_12_sm_90 $ENV{AXISFOLD_NVCC_12} library_call.cu
                -gencode=arch=compute_70,code=sm_70 -gencode=arch=compute_90,code=sm_90)
  add_only_error_test(error_old_architecture "the kernels need sm_70" $ENV{AXISFOLD_NVCC_12} axisfold_axisfold_cuh.cu)
endif()
if(DEFINED ENV{AXISFOLD_NEWEST_CCCL})
  add_nvcc_test(newest_cccl ${nvcc} device_mdspan.cu -arch=sm_90 -I$ENV{AXISFOLD_NEWEST_CCCL})
endif()
if(DEFINED ENV{AXISFOLD_CLANG})
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda)
  add_build_test(build_clang $ENV{AXISFOLD_CLANG} -std=c++17 -O2 -Wall -Wextra -Werror -Wno-unknown-cuda-version
                 -I${include} -isystem ${cuda}/include/cccl --cuda-path=${cuda} --cuda-gpu-arch=sm_90
                 -c ${CMAKE_CURRENT_SOURCE_DIR}/every_call.cu -o clang.o)
endif()

function(check_one_call name expectation call)
  add_build_test(${name} ${CMAKE_COMMAND} -DNAME=${name} -DNVCC=${nvcc} -DINCLUDE=${include} -D${expectation} -DCALL=${call}
                 -P ${CMAKE_CURRENT_SOURCE_DIR}/check_one_call.cmake)
endfunction()

check_one_call(kernels_argmax KERNELS=7 "argmax(halves, index, shape, 1)")
check_one_call(kernels_softmax KERNELS=7 "softmax(halves, x, shape, 1)")
check_one_call(kernels_fused KERNELS=13 "min_softmax<__half, 2, 1>(halves, x, shape)")
check_one_call(kernels_topk KERNELS=4 "topk(x, x, index, shape, 1, 5)")
check_one_call(kernels_strategy KERNELS=2 "argmax(x, index, shape, 1, stream, strategy::block_per_output)")

set(repeated "MESSAGE=.* is repeated")
set(foreign "MESSAGE=.* does not apply")
check_one_call(error_repeated ${repeated} "argmax(x, index, shape, 1, stream, skip_nan, last_tie, skip_nan)")
check_one_call(error_two_strategies ${repeated} "argmax(x, index, shape, 1, stream, strategy::block_per_output, strategy::thread_per_output)")
check_one_call(error_scale_on_argmax ${foreign} "argmax(x, index, shape, 1, stream, scale{2})")
check_one_call(error_last_tie_on_amax ${foreign} "amax(x, x, shape, 1, stream, last_tie)")
check_one_call(error_last_tie_on_keys ${foreign} "argmax_keys(x, keys, shape, 1, stream, last_tie)")
check_one_call(error_skip_nan_on_softmax ${foreign} "softmax(x, x, shape, 1, stream, skip_nan)")
check_one_call(error_lengths_on_fused ${foreign} "min_softmax<float, 2, 1>(x, x, shape, stream, lengths{index})")
check_one_call(error_two_scales ${foreign} "softmax(x, x, shape, 1, stream, scale{2}, line_scales{x})")
check_one_call(error_element "MESSAGE=the element type" "argmax(too_wide, index, shape, 1)")
check_one_call(error_index "MESSAGE=an index is" "argmin(x, x, shape, 1)")
check_one_call(error_softmax_type "MESSAGE=the softmax family" "softmax(x, halves, shape, 1)")
check_one_call(error_key_type "MESSAGE=keys are" "argmax_keys(doubles, keys, shape, 1)")
check_one_call(error_no_stream "MESSAGE=options follow the stream" "argmax(x, index, shape, 1, skip_nan)")
check_one_call(error_no_stream_fused "MESSAGE=options follow the stream" "min_softmax<float, 2, 1>(x, x, shape, scale{2})")
check_one_call(error_wrapped_input "MESSAGE=calls take raw device pointers" "argmax(wrapped, index, {2, 3}, {1}, stream, skip_nan)")
check_one_call(error_wrapped_output "MESSAGE=calls take raw device pointers" "argmax_logprob(x, index, wrapped, shape, 1)")
check_one_call(error_wrapped_template "MESSAGE=calls take raw device pointers" "argmin<float, 1>(wrapped, index, {2, 3})")
check_one_call(error_const_index "MESSAGE=an output is const" "argmax(x, constant(index), shape, 1)")
check_one_call(error_const_value "MESSAGE=an output is const" "amax(x, constant(x), shape, 1)")
check_one_call(error_const_softmax "MESSAGE=an output is const" "softmax(x, constant(x), shape, 1)")
check_one_call(error_const_keys "MESSAGE=an output is const" "argmax_keys(x, constant(keys), shape, 1)")
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2)
  check_one_call(error_accessor "MESSAGE=this mdspan's accessor" "argmax(negated, vector_of_int(index, 1), 0)")
endif()
check_one_call(error_sum_type "MESSAGE=sum writes" "sum(index, index, shape, 1)")
check_one_call(error_no_state "MESSAGE=an operator needs using state" "reduce(x, x, shape, 1, no_state{})")
check_one_call(error_large_state "MESSAGE=an operator's state" "reduce(x, x, shape, 1, large_state{})")
check_one_call(error_no_identity "MESSAGE=an operator needs state identity" "reduce(x, x, shape, 1, no_identity{})")
check_one_call(error_no_lift "MESSAGE=an operator needs state lift" "reduce(x, x, shape, 1, no_lift{})")
check_one_call(error_no_combine "MESSAGE=an operator needs state combine" "reduce_map(x, x, shape, 1, no_combine{}, 0)")
check_one_call(error_bad_finish "MESSAGE=an operator's finish" "reduce(x, x, shape, 1, bad_finish{})")
check_one_call(error_two_biases ${repeated} "argmax(halves, index, shape, 1, stream, bias(x, shape), bias(halves, shape))")
check_one_call(error_bias_on_fused ${foreign} "min_softmax<float, 2, 1>(x, x, shape, stream, bias(x, shape))")
check_one_call(error_bias_type "MESSAGE=a bias is for" "argmax(index, keys, shape, 1, stream, bias(x, shape))")
check_one_call(error_mask_type "MESSAGE=a mask is" "argmax(x, index, shape, 1, stream, mask(x, shape))")
check_one_call(error_five_operands "MESSAGE=at most 4" "argmax(map(first_of_five{}, x, x, x, x, x), index, shape, 1)")
check_one_call(error_const_tensor "MESSAGE=an output is const" "argmax(x, tensor(constant(index), shape), shape, 1)")
check_one_call(error_targets "MESSAGE=targets and" "cross_entropy(x, x, x, shape, 1, stream, strategy::block_per_output)")
check_one_call(error_loss_type "MESSAGE=a loss is" "cross_entropy(halves, index, halves, shape, 1)")
check_one_call(error_gradient_type "MESSAGE=a backward call takes" "softmax_backward(x, halves, x, shape, 1)")
check_one_call(error_block_size "MESSAGE=a block size" "argmax<float, 1, 100>(x, index, shape)")

# Two shared libraries of two translation units each: one for an old architecture, one for this machine's. In the second
# unit of each, stream 0 is the thread's own stream.
foreach(age old new)
  foreach(unit first second)
    file(CONFIGURE OUTPUT ${age}_${unit}.cu
         CONTENT "#define FUNCTION ${age}_${unit}\n#include \"${CMAKE_CURRENT_SOURCE_DIR}/library_call.cu\"\n")
  endforeach()
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${age}_second.cu
                              PROPERTIES COMPILE_OPTIONS --default-stream=per-thread)
  add_library(axisfold_${age} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${age}_first.cu ${CMAKE_CURRENT_BINARY_DIR}/${age}_second.cu)
  target_link_libraries(axisfold_${age} PRIVATE axisfold_strict)
  target_compile_options(axisfold_${age} PRIVATE -Xcompiler=-fno-inline)  # So that every function leaves a symbol.
endforeach()
set_target_properties(axisfold_old PROPERTIES CUDA_ARCHITECTURES 75-virtual)
add_build_test(only_public_types_are_shared ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:axisfold_new>
               -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)

add_executable(axisfold_two_libraries two_libraries.cpp ../main.cpp)
target_link_libraries(axisfold_two_libraries PRIVATE axisfold_old axisfold_new axisfold_harness_gpu Catch2::Catch2)
axisfold_add_gpu_test(two_libraries axisfold_two_libraries)

# The manual's snippets.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cu DEPENDS ${pages} extract_snippets.cmake VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUTPUT=snippets.cu -P ${CMAKE_CURRENT_SOURCE_DIR}/extract_snippets.cmake)
add_custom_target(axisfold_snippets ALL DEPENDS snippets.cu)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2)
  add_build_test(manual_snippets ${nvcc} -std=c++17 ${strict} ${quick} "${dlpack_flags}" --ptx snippets.cu COMMAND_EXPAND_LISTS)
endif()
