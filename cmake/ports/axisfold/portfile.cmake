# An overlay port of the checkout around it: vcpkg install axisfold --overlay-ports=cmake/ports
set(VCPKG_BUILD_TYPE release)  # It has only headers.
cmake_path(SET checkout NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")
set(build "${CURRENT_BUILDTREES_DIR}/${TARGET_TRIPLET}")

file(REMOVE_RECURSE "${build}")
execute_process(COMMAND "${CMAKE_COMMAND}" -S "${checkout}" -B "${build}" -DAXISFOLD_BUILD_EXAMPLES=OFF COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${build}" --prefix "${CURRENT_PACKAGES_DIR}" COMMAND_ERROR_IS_FATAL ANY)

file(INSTALL "${checkout}/LICENSE" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}" RENAME copyright)
file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
file(REMOVE_RECURSE "${CURRENT_PACKAGES_DIR}/share/doc")
