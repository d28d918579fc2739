# The same tests and the same kernel source, on the CPU under AddressSanitizer and UndefinedBehaviorSanitizer.
set(sanitizers -fsanitize=address,undefined -fsanitize-undefined-trap-on-error)
# These make the build much quicker. AddressSanitizer still reports a bad pointer into a buffer or shared memory, and
# UndefinedBehaviorSanitizer a bad index into a thread's own array.
set(smaller_checks -fno-sanitize=null,object-size,pointer-overflow,vptr --param=asan-instrumentation-with-call-threshold=0
                   --param=asan-stack=0 --param=asan-globals=0 -fno-sanitize-address-use-after-scope
                   --param=ggc-min-heapsize=1000000)
set(kernel_sources ${AXISFOLD_DEVICE_SOURCES} ${typed_tests})
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
set_source_files_properties(fiber.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fcf-protection=none")
set_source_files_properties(fiber.cpp runner.cpp runner_memory.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

add_executable(axisfold_cpu_tests ${kernel_sources} fiber.cpp runner.cpp runner_memory.cpp)
target_include_directories(axisfold_cpu_tests BEFORE PRIVATE .)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)  # Where CUDA 13 keeps cuda/std.
target_include_directories(axisfold_cpu_tests SYSTEM PRIVATE ${cccl})
target_compile_options(axisfold_cpu_tests PRIVATE -Og -g1 -fno-strict-aliasing -Wno-psabi ${sanitizers} ${smaller_checks})
target_precompile_headers(axisfold_cpu_tests PRIVATE <axisfold/axisfold.cuh> <catch2/catch_test_macros.hpp>)
target_link_options(axisfold_cpu_tests PRIVATE ${sanitizers})
target_link_libraries(axisfold_cpu_tests PRIVATE axisfold_test_bodies)
set_target_properties(axisfold_cpu_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

foreach(shard 0 1)
  add_test(NAME cpu_runner_${shard} COMMAND axisfold_cpu_tests --shard-count 2 --shard-index ${shard})
endforeach()
