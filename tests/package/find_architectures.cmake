# Configures CHECKOUT beside a stand-in for nvidia-smi, and expects the architectures of the GPUs that it lists.
file(REMOVE_RECURSE architectures)
file(WRITE architectures/nvidia-smi "#!/bin/sh\nprintf '8.0\\n8.0\\n'\n")
file(CHMOD architectures/nvidia-smi PERMISSIONS OWNER_READ OWNER_EXECUTE)
set(ENV{PATH} "${CMAKE_CURRENT_BINARY_DIR}/architectures:$ENV{PATH}")
unset(ENV{CUDAARCHS})

execute_process(COMMAND ${CMAKE_COMMAND} -S ${CHECKOUT} -B architectures/build -L
                OUTPUT_VARIABLE cache COMMAND_ERROR_IS_FATAL ANY)
if(NOT cache MATCHES "AXISFOLD_TEST_ON_GPU:BOOL=ON\n.*CMAKE_CUDA_ARCHITECTURES:STRING=80\n")
  message(FATAL_ERROR "Expected tests on a GPU, and the architecture 80, in:\n${cache}")
endif()
