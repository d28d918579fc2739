#include "device.cuh"

template void harness::run_typed_on_device<float>(const call&, const operands&, cudaStream_t);
