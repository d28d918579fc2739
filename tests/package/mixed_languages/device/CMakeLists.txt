enable_language(CUDA)

file(CONFIGURE OUTPUT device.cu CONTENT "#include <axisfold/options.hpp>\nstatic_assert(__cplusplus >= 201703);\n")
add_library(with_cuda OBJECT ${CMAKE_CURRENT_BINARY_DIR}/device.cu)
target_link_libraries(with_cuda PRIVATE axisfold::axisfold)
