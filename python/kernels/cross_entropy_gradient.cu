#include "cross_entropy.cuh"

namespace axisfold_torch::launch {

template void cross_entropy_gradient(const call& on, const labels& given, const array& weights, void* losses,
                                     const array& dx);

}  // namespace axisfold_torch::launch
