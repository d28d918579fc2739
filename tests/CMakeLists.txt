axisfold_provide(Catch2 VERSION 3.4 CONDA catch2=3.6.0 GIT https://github.com/catchorg/Catch2.git TAG v3.6.0)
axisfold_provide(dlpack CONDA dlpack=1.3 GIT https://github.com/dmlc/dlpack.git TAG v1.1)

# One set of test bodies runs on a GPU and on the CPU runner. Most are plain C++, and are compiled once for both.
add_library(axisfold_test_bodies OBJECT main.cpp every_kernel_test.cpp experiment.cpp generator.cpp misuse_test.cpp order_test.cpp
  planner_test.cpp properties_test.cpp scene.cpp softmax_test.cpp sum_test.cpp views_test.cpp)
target_include_directories(axisfold_test_bodies PUBLIC .)
target_link_libraries(axisfold_test_bodies PUBLIC axisfold_harness Catch2::Catch2 dlpack::dlpack Threads::Threads)
target_compile_options(axisfold_test_bodies PRIVATE ${AXISFOLD_LIGHT_OPTIMIZATION})

# The manual's recipe for a new operation becomes a header.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../docs/architecture.md)
file(READ ../docs/architecture.md page)
string(REGEX MATCH "```cpp\n([^`]*)```" recipe "${page}")
file(CONFIGURE OUTPUT manual/recipe.cuh CONTENT "@CMAKE_MATCH_1@" @ONLY)
target_include_directories(axisfold_test_bodies SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/manual)

set(typed_tests dlpack_test.cu extension_test.cu filter_test.cu gather_test.cu invariance_test.cu norm_test.cu
  operand_rules_test.cu operands_test.cu operators_test.cu outputs_test.cu recipes_test.cu released_forms_test.cu sample_test.cu segments_test.cu
  shards_test.cu status_test.cu topk_test.cu training_test.cu)
if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.2)
  list(APPEND typed_tests mdspan_test.cu)
endif()
list(TRANSFORM typed_tests PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

function(add_build_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set_tests_properties(${name} PROPERTIES LABELS ${folder})
endfunction()

set(include ${PROJECT_SOURCE_DIR}/include)
set(nvcc ${CUDAToolkit_NVCC_EXECUTABLE})

add_subdirectory(runner)
if(AXISFOLD_TEST_ON_GPU OR AXISFOLD_TEST_COMPILERS)
  add_subdirectory(gpu)
else()
  add_test(NAME gpu_tests COMMAND sh -c "echo 'Not built: no GPU was found.'; test -n \"$AXISFOLD_REQUIRE_GPU\" || exit 77; exit 1")
  set_tests_properties(gpu_tests PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
endif()
add_subdirectory(builds)
add_subdirectory(package)
if(AXISFOLD_TEST_COMPILERS)
  add_subdirectory(compilers)
endif()
