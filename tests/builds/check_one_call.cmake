# Compiles one_call.cu with CALL. Expects one error that says MESSAGE, or else at most KERNELS kernels.
file(WRITE ${NAME}.cu "#define CALL ${CALL}\n#include \"${CMAKE_CURRENT_LIST_DIR}/one_call.cu\"\n")
execute_process(COMMAND ${NVCC} -std=c++17 -I${INCLUDE} -arch=sm_90 --ptx ${NAME}.cu -o ${NAME}.ptx
                RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)

if(DEFINED MESSAGE)
  if(NOT output MATCHES "static assertion failed with \"axisfold: ${MESSAGE}.*\n1 error detected")
    message(FATAL_ERROR "Expected the one error '${MESSAGE}', but got:\n${output}")
  endif()
elseif(failed)
  message(FATAL_ERROR "${output}")
else()
  file(STRINGS ${NAME}.ptx kernels REGEX "\\.entry _ZN8axisfold")
  list(LENGTH kernels count)
  message("${CALL}: ${count} kernels")
  if(count EQUAL 0 OR count GREATER KERNELS)
    message(FATAL_ERROR "The budget is ${KERNELS}")
  endif()
endif()
