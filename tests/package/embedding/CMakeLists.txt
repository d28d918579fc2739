# A project that holds axisfold's source, by the WAY given.
cmake_minimum_required(VERSION 3.22)
project(embedding LANGUAGES CXX CUDA)

if(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(axisfold GIT_REPOSITORY file://${SOURCE} GIT_TAG main)
  FetchContent_MakeAvailable(axisfold)
else()
  add_subdirectory(${SOURCE} axisfold)
endif()

get_directory_property(targets DIRECTORY ${axisfold_SOURCE_DIR} BUILDSYSTEM_TARGETS)
get_directory_property(subdirectories DIRECTORY ${axisfold_SOURCE_DIR} SUBDIRECTORIES)
get_target_property(flags axisfold::axisfold INTERFACE_COMPILE_OPTIONS)
if(NOT targets STREQUAL "axisfold" OR subdirectories OR flags OR CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "axisfold brought more than its headers: ${targets} ${subdirectories} ${flags} ${CMAKE_BUILD_TYPE}")
endif()
if(CMAKE_PROJECT_VERSION)
  message(FATAL_ERROR "This project has no version, but got ${CMAKE_PROJECT_VERSION}")
endif()

add_executable(consumer ${SOURCE}/examples/minimal.cu)
target_link_libraries(consumer PRIVATE axisfold::axisfold)
