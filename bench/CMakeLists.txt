set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
axisfold_provide(benchmark VERSION 1.7.1 CONDA benchmark=1.8.4 GIT https://github.com/google/benchmark.git TAG v1.8.4)

# The workloads are compiled in, so that the binary can move.
set(lists "")
foreach(list workloads awkward)
  file(READ ${list}.csv rows)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${list}.csv)
  string(APPEND lists "inline constexpr const char* ${list}_csv = R\"(${rows})\";\n")
endforeach()
file(CONFIGURE OUTPUT workloads_csv.hpp CONTENT "@lists@" @ONLY)

add_executable(axisfold_bench cub_rival.cu kernels.cu main.cpp norms.cu operands.cu random_workloads.cpp segments.cu
  selection.cu suite.cpp testbed.cpp training.cu tuner.cpp workload.cpp)
add_dependencies(axisfold_gpu_programs axisfold_bench)
target_include_directories(axisfold_bench PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(axisfold_bench PRIVATE axisfold_harness_gpu benchmark::benchmark)

find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  target_sources(axisfold_bench PRIVATE cudnn_rival.cpp)
  target_include_directories(axisfold_bench SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_compile_definitions(axisfold_bench PRIVATE AXISFOLD_HAS_CUDNN)
  target_link_libraries(axisfold_bench PRIVATE ${CUDNN_LIBRARY})
endif()

set(AXISFOLD_RIVAL_CCCL "" CACHE PATH "The headers of a newer CCCL, for the benchmark's CUB rival")
if(AXISFOLD_RIVAL_CCCL)
  set_source_files_properties(cub_rival.cu PROPERTIES INCLUDE_DIRECTORIES ${AXISFOLD_RIVAL_CCCL})
endif()

set(AXISFOLD_RIVAL_FLASHINFER "" CACHE PATH "FlashInfer's include directory, for the benchmark's rivals in top-k and the norms")
if(AXISFOLD_RIVAL_FLASHINFER)
  target_sources(axisfold_bench PRIVATE flashinfer_rival.cu)
  target_include_directories(axisfold_bench SYSTEM PRIVATE ${AXISFOLD_RIVAL_FLASHINFER})
  target_compile_definitions(axisfold_bench PRIVATE AXISFOLD_HAS_FLASHINFER)
  set_source_files_properties(flashinfer_rival.cu PROPERTIES
    COMPILE_OPTIONS "--expt-relaxed-constexpr;-DFLASHINFER_ENABLE_BF16;-DENABLE_BF16")
endif()
