#include "device.cuh"

template void harness::run_typed_on_device<__nv_fp8_e4m3>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<__nv_fp8_e5m2>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<bool>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::uint8_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::uint16_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::uint32_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::uint64_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::int8_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::int16_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::int32_t>(const call&, const operands&, cudaStream_t);
template void harness::run_typed_on_device<std::int64_t>(const call&, const operands&, cudaStream_t);
