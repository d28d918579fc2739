#include "softmax.cuh"

namespace axisfold_torch::launch {

template void softmax_with<softmax_kind::plain>(const call& on, const logit_terms& terms, void* y);

}  // namespace axisfold_torch::launch
