# A project that enables CUDA in one directory only. Both targets ask for C++14, and axisfold has to raise that.
cmake_minimum_required(VERSION 3.22)
project(mixed_languages LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 14)
set(CMAKE_CUDA_STANDARD 14)

find_package(axisfold REQUIRED)
add_subdirectory(device)

file(CONFIGURE OUTPUT host.cpp CONTENT "#include <axisfold/reference.hpp>\n")
add_library(host_only OBJECT ${CMAKE_CURRENT_BINARY_DIR}/host.cpp)
target_link_libraries(host_only PRIVATE axisfold::axisfold)
