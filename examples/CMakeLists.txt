# Each example checks its own results, so it is a test too. consumer/ and pytorch/ are built on their own.
function(axisfold_add_example name)
  add_executable(axisfold_${name} ${name}.cu)
  target_link_libraries(axisfold_${name} PRIVATE axisfold_strict ${ARGN})
  add_test(NAME example_${name} COMMAND axisfold_${name})
  set_tests_properties(example_${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endfunction()

foreach(name demo layer_norm minimal sampler segmentation soft_argmax)
  axisfold_add_example(${name})
endforeach()
add_custom_target(run_demo COMMAND axisfold_demo USES_TERMINAL)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  axisfold_add_example(sharded_decoding ${NCCL_LIBRARY})
  target_include_directories(axisfold_sharded_decoding SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
endif()
