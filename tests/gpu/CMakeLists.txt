set(sources ${typed_tests} callers.cpp execution_test.cpp green_context_test.cpp language_model_test.cu
  large_segments_test.cu large_test.cpp overlap_test.cu resources_test.cpp)
add_executable(axisfold_gpu_tests ${sources})
target_link_libraries(axisfold_gpu_tests PRIVATE axisfold_test_bodies axisfold_harness_gpu)
target_compile_options(axisfold_gpu_tests PRIVATE ${AXISFOLD_LIGHT_OPTIMIZATION})
set_target_properties(axisfold_gpu_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

function(axisfold_add_gpu_test name)
  add_test(NAME gpu_${name} COMMAND ${ARGN})
  set_tests_properties(gpu_${name} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu LABELS gpu)
endfunction()

axisfold_add_gpu_test(tests axisfold_gpu_tests)
foreach(fresh first_capture beside_capture threads pending_error reset no_memory)
  axisfold_add_gpu_test(${fresh} axisfold_gpu_tests [${fresh}])
endforeach()
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)
  axisfold_add_gpu_test(green_context axisfold_gpu_tests [green_context])
endif()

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

add_executable(axisfold_two_libraries two_libraries.cpp ../main.cpp)
target_link_libraries(axisfold_two_libraries PRIVATE axisfold_old axisfold_new axisfold_harness_gpu Catch2::Catch2)
axisfold_add_gpu_test(two_libraries axisfold_two_libraries)

add_dependencies(axisfold_gpu_programs axisfold_two_libraries)

if(AXISFOLD_TEST_COMPILERS)
  # Stopping at PTX takes half the time, and the CPU runner already gives most of these files to the host compiler.
  add_library(axisfold_gpu_tests_ptx OBJECT EXCLUDE_FROM_ALL ${sources})
  set_target_properties(axisfold_gpu_tests_ptx PROPERTIES CUDA_PTX_COMPILATION ON)
  target_include_directories(axisfold_gpu_tests_ptx SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/tests/manual)
  target_link_libraries(axisfold_gpu_tests_ptx PRIVATE axisfold_harness Catch2::Catch2 dlpack::dlpack)
  add_dependencies(axisfold_gpu_programs axisfold_gpu_tests_ptx)
else()
  add_dependencies(axisfold_gpu_programs axisfold_gpu_tests)
endif()

if(TARGET axisfold_nccl)
  add_executable(axisfold_nccl_tests nccl_test.cu)
  target_link_libraries(axisfold_nccl_tests PRIVATE axisfold_harness_gpu axisfold_nccl Catch2::Catch2)
  axisfold_add_gpu_test(nccl axisfold_nccl_tests)
  add_dependencies(axisfold_gpu_programs axisfold_nccl_tests)
endif()

find_program(COMPUTE_SANITIZER compute-sanitizer HINTS ${CUDAToolkit_BIN_DIR})
add_custom_target(sanitize)
set(environment_of_synccheck AXISFOLD_PORTABLE_CLUSTERS=1)  # See docs/testing.md.
foreach(tool memcheck racecheck initcheck synccheck)
  add_custom_target(sanitize_${tool} USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env ${environment_of_${tool}}
            ${COMPUTE_SANITIZER} --tool ${tool} --error-exitcode 1 $<TARGET_FILE:axisfold_gpu_tests> [every_kernel])
  add_dependencies(sanitize sanitize_${tool})
endforeach()
