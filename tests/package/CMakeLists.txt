function(add_package_test name cmake way compiler)
  add_build_test(${name} ${cmake} -DWAY=${way} -DCHECKOUT=${PROJECT_SOURCE_DIR} -DNVCC=${compiler}
                 -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/consume.cmake)
endfunction()

foreach(way find_package FetchContent add_subdirectory single_header)
  add_package_test(package_${way} ${CMAKE_COMMAND} ${way} ${nvcc})
endforeach()

add_build_test(package_architectures ${CMAKE_COMMAND} -DCHECKOUT=${PROJECT_SOURCE_DIR}
               -P ${CMAKE_CURRENT_SOURCE_DIR}/find_architectures.cmake)
