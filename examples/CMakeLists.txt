# Each example checks its own results, so it is a test too. consumer/ is built on its own, and pytorch/ uses the package.
function(axisfold_add_example name)
  add_executable(axisfold_${name} ${name}.cu)
  target_link_libraries(axisfold_${name} PRIVATE axisfold_strict ${ARGN})
  add_dependencies(axisfold_gpu_programs axisfold_${name})
  add_test(NAME example_${name} COMMAND axisfold_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

foreach(name attention attention_sink demo graph_attention layer_norm minimal nearest_neighbour quantize_groups
        quantize_tokens router segmentation soft_argmax stereo)
  axisfold_add_example(${name})
endforeach()
if(TARGET CUDA::curand)
  axisfold_add_example(sampler CUDA::curand)
endif()
target_compile_options(axisfold_stereo PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)
add_custom_target(run_demo COMMAND axisfold_demo USES_TERMINAL)

if(TARGET axisfold_nccl)
  axisfold_add_example(vocabulary_parallel axisfold_nccl)
endif()
