// The launches of softmax and log_softmax, forward and backward. Each has a file that instantiates it.
#pragma once

#include "elements.cuh"

namespace axisfold_torch::launch {

template <bool Logarithmic>
void softmax(const call& on, double scale, const array& y) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto into = [&](auto* output) {
      if constexpr (Logarithmic) {
        af::log_softmax(on.x.as<T>(), output, on.x.layout, on.axes, on.stream, on.scratch, af::scale{scale});
      } else {
        af::softmax(on.x.as<T>(), output, on.x.layout, on.axes, on.stream, on.scratch, af::scale{scale});
      }
    };
    y.type == on.x.type ? into(y.as<T>()) : into(y.as<real_of<T>>());
  });
}

/// Only float converts, to the 16 bits that the forward call read.
template <bool Logarithmic>
void softmax_backward(const call& on, double scale, const array& dy, const array& dx) {
  for_real(dx.type, [&](auto zero) {
    using T = decltype(zero);
    const auto from = [&](auto* y) {
      const af::tensor incoming = dy.tensor<std::remove_pointer_t<decltype(y)>>();
      if constexpr (Logarithmic) {
        af::log_softmax_backward(y, incoming, dx.as<T>(), on.x.layout, on.axes, on.stream, on.scratch,
                                 af::scale{scale});
      }
      if constexpr (!Logarithmic) {
        af::softmax_backward(y, incoming, dx.as<T>(), on.x.layout, on.axes, on.stream, on.scratch, af::scale{scale});
      }
    };
    dx.type == on.x.type ? from(on.x.as<T>()) : from(on.x.as<real_of<T>>());
  });
}

template <softmax_kind Kind>
void softmax_with(const call& on, const logit_terms& terms, void* y) {
  for_narrow(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto run = [&](const auto& operand) {
      const auto call_with = [&](auto function) {
        function(on.x.as<T>(), static_cast<T*>(y), on.x.layout, on.axes, on.stream, on.scratch, af::scale{terms.scale},
                 operand);
      };
      if constexpr (Kind == softmax_kind::plain) call_with([](const auto&... all) { af::softmax(all...); });
      if constexpr (Kind == softmax_kind::logarithmic) call_with([](const auto&... all) { af::log_softmax(all...); });
      if constexpr (Kind == softmax_kind::logsumexp) call_with([](const auto&... all) { af::logsumexp(all...); });
    };
    if (terms.bias) run(af::bias(terms.bias->as<T>(), terms.bias->layout));
    if (terms.mask) run(af::mask(terms.mask->as<bool>(), terms.mask->layout));
  });
}

}  // namespace axisfold_torch::launch
