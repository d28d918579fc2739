#include "sample.cuh"

namespace axisfold_torch::launch {

template void sample(const call& on, const array& uniforms, const filters& given, int64_t* index);

}  // namespace axisfold_torch::launch
