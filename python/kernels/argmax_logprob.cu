#include "elements.cuh"

namespace axisfold_torch::launch {

void argmax_logprob(const call& on, double scale, int64_t* index, void* logprob) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::argmax_logprob(on.x.as<T>(), index, static_cast<T*>(logprob), on.x.layout, on.axes, on.stream, on.scratch,
                       af::scale{scale});
  });
}

}  // namespace axisfold_torch::launch
