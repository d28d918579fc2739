#include "device.cuh"

template void harness::run_typed_on_device<__half>(const call&, const operands&, cudaStream_t);
