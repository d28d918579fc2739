#include "cross_entropy.cuh"

namespace axisfold_torch::launch {

template void cross_entropy(const call& on, const labels& given, void* losses, af::before_gather step);
template void cross_entropy(const call& on, const labels& given, void* losses, af::after_gather step);

}  // namespace axisfold_torch::launch
