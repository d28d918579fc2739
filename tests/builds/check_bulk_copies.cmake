# sm_120 emulates a bulk copy to a cluster's shared memory, so the kernels have to name the block's own.
execute_process(COMMAND ${NVCC} -std=c++17 -I${INCLUDE} -arch=sm_120 --ptx ${CMAKE_CURRENT_LIST_DIR}/library_call.cu
                        -o bulk_copies.ptx COMMAND_ERROR_IS_FATAL ANY)
file(READ bulk_copies.ptx ptx)
if(NOT ptx MATCHES "cp.async.bulk.shared::cta" OR ptx MATCHES "cp.async.bulk.shared::cluster")
  message(FATAL_ERROR "Expected bulk copies to shared::cta, and none to shared::cluster")
endif()
