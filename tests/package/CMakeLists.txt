# CI names the oldest CMake that the project declares.
set(cmake ${CMAKE_COMMAND})
if(DEFINED ENV{AXISFOLD_OLDEST_CMAKE})
  set(cmake $ENV{AXISFOLD_OLDEST_CMAKE})
endif()

foreach(way find_package FetchContent add_subdirectory)
  add_build_test(package_${way} ${cmake} -DWAY=${way} -DCHECKOUT=${PROJECT_SOURCE_DIR}
                 -DNVCC=${CUDAToolkit_NVCC_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
endforeach()

add_build_test(package_bare_include
               ${CUDAToolkit_NVCC_EXECUTABLE} -I${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/examples/minimal.cu)
# CMake 3.22 misreads the architectures of CUDA 13, so this test is for the CMake at hand.
add_build_test(package_architectures ${CMAKE_COMMAND} -DCHECKOUT=${PROJECT_SOURCE_DIR}
               -P ${CMAKE_CURRENT_SOURCE_DIR}/find_architectures.cmake)
