#include "device.cuh"

template void harness::run_typed_on_device<__nv_bfloat16>(const call&, const operands&, cudaStream_t);
