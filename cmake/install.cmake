# Installs the headers and a package for find_package(axisfold).
include(CMakePackageConfigHelpers)

# As a PATH, a relative value from the command line would be made absolute, and so leave the prefix.
set(CMAKE_INSTALL_INCLUDEDIR include CACHE STRING "Where headers are installed")
set(package_directory share/cmake/axisfold)

install(DIRECTORY include/axisfold DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS axisfold EXPORT axisfold INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT axisfold NAMESPACE axisfold:: FILE axisfoldConfig.cmake DESTINATION ${package_directory})

# Every release keeps earlier programs working.
write_basic_package_version_file(axisfoldConfigVersion.cmake VERSION ${version}
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/axisfoldConfigVersion.cmake DESTINATION ${package_directory})
install(FILES LICENSE DESTINATION share/doc/axisfold)
