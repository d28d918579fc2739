# sm_120 emulates a bulk copy to a cluster's shared memory, even in PTX for sm_90 that never runs it. So the kernels copy
# to the block's own, or have no bulk loads. EXPECTED is that destination, or empty.
execute_process(COMMAND ${NVCC} -std=c++17 -I${INCLUDE} -arch=sm_90 --ptx ${CMAKE_CURRENT_LIST_DIR}/../gpu/library_call.cu
                        -o ${NAME}.ptx COMMAND_ERROR_IS_FATAL ANY)
file(READ ${NAME}.ptx ptx)
string(REGEX MATCHALL "cp.async.bulk.shared::[a-z]+" copies "${ptx}")
list(REMOVE_DUPLICATES copies)
string(REPLACE "cp.async.bulk." "" destinations "${copies}")
if(NOT "${destinations}" STREQUAL "${EXPECTED}")
  message(FATAL_ERROR "Expected bulk copies to '${EXPECTED}', but found them to '${destinations}'")
endif()
