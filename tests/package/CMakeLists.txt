foreach(way find_package FetchContent add_subdirectory)
  add_test(NAME package_${way} COMMAND ${CMAKE_COMMAND} -DWAY=${way} -DCHECKOUT=${PROJECT_SOURCE_DIR}
           -DNVCC=${CUDAToolkit_NVCC_EXECUTABLE} -P ${CMAKE_CURRENT_SOURCE_DIR}/consume.cmake)
  set_tests_properties(package_${way} PROPERTIES LABELS builds)
endforeach()

add_test(NAME package_bare_include
         COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -I${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/examples/minimal.cu)
set_tests_properties(package_bare_include PROPERTIES LABELS builds)
