// The launches of softmax and log_softmax, forward and backward. Each of the four has a file that instantiates it.
#pragma once

#include "elements.cuh"

namespace axisfold_torch::launch {

template <bool Logarithmic>
void softmax(const call& on, const array& y) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto into = [&](auto* output) {
      if constexpr (Logarithmic) af::log_softmax(on.x.as<T>(), output, on.x.layout, on.axes, on.stream, on.scratch);
      if constexpr (!Logarithmic) af::softmax(on.x.as<T>(), output, on.x.layout, on.axes, on.stream, on.scratch);
    };
    y.type == on.x.type ? into(y.as<T>()) : into(y.as<real_of<T>>());
  });
}

/// Only float converts, to the 16 bits that the forward call read.
template <bool Logarithmic>
void softmax_backward(const call& on, const array& dy, const array& dx) {
  for_real(dx.type, [&](auto zero) {
    using T = decltype(zero);
    const auto from = [&](auto* y) {
      const af::tensor incoming = dy.tensor<std::remove_pointer_t<decltype(y)>>();
      if constexpr (Logarithmic) {
        af::log_softmax_backward(y, incoming, dx.as<T>(), on.x.layout, on.axes, on.stream, on.scratch);
      }
      if constexpr (!Logarithmic) {
        af::softmax_backward(y, incoming, dx.as<T>(), on.x.layout, on.axes, on.stream, on.scratch);
      }
    };
    dx.type == on.x.type ? from(on.x.as<T>()) : from(on.x.as<real_of<T>>());
  });
}

}  // namespace axisfold_torch::launch
