# A project that uses an installed axisfold. Configure it with -DCMAKE_PREFIX_PATH=<the install prefix>.
cmake_minimum_required(VERSION 3.22)

# nvcc 12 would build for sm_52, and axisfold needs sm_70. Code for 75 also runs on any newer GPU, but name yours for speed.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75)
endif()
project(consumer LANGUAGES CXX CUDA)

find_package(axisfold 0.1 REQUIRED)

add_executable(consumer ../minimal.cu)
target_link_libraries(consumer PRIVATE axisfold::axisfold)
