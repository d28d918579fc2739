# The host side, which the GPU and the CPU runner share.
add_library(axisfold_harness STATIC call.cpp compare.cpp reference.cpp)
target_include_directories(axisfold_harness PUBLIC ..)
target_include_directories(axisfold_harness SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(axisfold_harness PUBLIC axisfold_strict)
target_compile_options(axisfold_harness PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fvisibility=hidden>
                       $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fvisibility=hidden>)  # Its types hold hidden ones.
target_compile_options(axisfold_harness PRIVATE ${AXISFOLD_LIGHT_OPTIMIZATION})

set(device_sources device.cpp device_bf16.cu device_f16.cu device_f32.cu device_f64.cu device_others.cu)
list(TRANSFORM device_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(AXISFOLD_DEVICE_SOURCES ${device_sources} PARENT_SCOPE)

add_library(axisfold_harness_gpu STATIC EXCLUDE_FROM_ALL ${device_sources} gpu_memory.cu)
target_link_libraries(axisfold_harness_gpu PUBLIC axisfold_harness CUDA::cudart_static)
