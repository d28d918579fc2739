# A project that uses an installed axisfold. Configure it with -DCMAKE_PREFIX_PATH=<the install prefix>.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX CUDA)

find_package(axisfold 0.1 REQUIRED)

add_executable(consumer ../minimal.cu)
target_link_libraries(consumer PRIVATE axisfold::axisfold)
