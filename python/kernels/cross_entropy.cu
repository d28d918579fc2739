#include "cross_entropy.cuh"

namespace axisfold_torch::launch {

template void cross_entropy(const call& on, const labels& given, void* losses);

}  // namespace axisfold_torch::launch
