axisfold_provide(Catch2 VERSION 3.4 CONDA catch2=3.6.0 GIT https://github.com/catchorg/Catch2.git TAG v3.6.0)
add_library(axisfold_test_bodies OBJECT main.cpp experiment.cpp generator.cpp order_test.cpp planner_test.cpp
  properties_test.cpp softmax_test.cpp)
target_link_libraries(axisfold_test_bodies PUBLIC axisfold_harness Catch2::Catch2)
target_compile_options(axisfold_test_bodies PRIVATE -O1)
add_subdirectory(runner)
add_executable(axisfold_gpu_tests)
target_link_libraries(axisfold_gpu_tests PRIVATE axisfold_test_bodies axisfold_harness_gpu)
