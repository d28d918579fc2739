foreach(way find_package FetchContent add_subdirectory)
  add_build_test(package_${way} ${CMAKE_COMMAND} -DWAY=${way} -DCHECKOUT=${PROJECT_SOURCE_DIR}
                 -DNVCC=${CUDAToolkit_NVCC_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
endforeach()

add_build_test(package_bare_include
               ${CUDAToolkit_NVCC_EXECUTABLE} -I${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/examples/minimal.cu)
