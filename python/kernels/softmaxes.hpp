// The operators of the softmax family, below autograd.
#pragma once

#include "tensors.hpp"

namespace axisfold_torch {

template <bool Logarithmic>
Tensor softmax(const Tensor& x, int64_t dim, bool to_float) {
  check_real(Logarithmic ? "log_softmax" : "softmax", x);
  Tensor y = empty_beside(x, x.sym_sizes(), to_float ? real_type_of(x) : x.scalar_type());
  run_on(x, c10::maybe_wrap_dim(dim, x.dim()),
         [&](const call& on) { launch::softmax<Logarithmic>(on, 1, array_of(y)); });
  return y;
}

template <bool Logarithmic>
Tensor softmax_backward(const Tensor& y, const Tensor& dy, int64_t dim, at::ScalarType input_type, double scale) {
  Tensor dx = empty_beside(y, y.sym_sizes(), input_type);
  check_real("softmax_backward", dx);
  check_beside(dx, "y", y, {input_type, real_type_of(dx)});
  check_beside(y, "dy", dy, {y.scalar_type()});
  run_on(y, dim, [&](const call& on) { launch::softmax_backward<Logarithmic>(on, scale, array_of(dy), array_of(dx)); });
  return dx;
}

inline Tensor logsumexp(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  check_real("logsumexp", x);
  Tensor value = empty_beside(x, reduced_sizes(x, dims, keepdim), x.scalar_type());
  run_on(x, axes_of(dims), [&](const call& on) { launch::logsumexp(on, 1, value.data_ptr()); });
  return value;
}

inline Tensor min_softmax(const Tensor& x, int64_t min_dim, int64_t softmax_dim, bool to_float) {
  check_real("min_softmax", x);
  Tensor y = empty_beside(x, reduced_sizes(x, min_dim, false), to_float ? real_type_of(x) : x.scalar_type());
  run_on(x, {min_dim, softmax_dim}, [&](const call& on) {
    y.scalar_type() == x.scalar_type() ? launch::min_softmax(on, y.data_ptr())
                                       : launch::min_softmax_to_float(on, y.data_ptr<float>());
  });
  return y;
}

/// The result for `scale * x + bias`, over what the mask keeps. It has at most one of those tensors.
template <softmax_kind Kind>
Tensor softmax_with(const Tensor& x, at::IntArrayRef dims, double scale, const optional_tensor& bias,
                    const optional_tensor& mask) {
  check_real("softmax", x);
  if (bias) check_beside(x, "the bias", *bias, {x.scalar_type()});
  if (mask) check_beside(x, "the mask", *mask, {at::kBool});
  TORCH_CHECK(int{bias.has_value()} + int{mask.has_value()} <= (x.scalar_type() == at::kDouble ? 0 : 1),
              "axisfold: this operator takes a bias or a mask, and neither with float64");
  const c10::SymDimVector kept = reduced_sizes(x, dims, true);
  Tensor y = empty_beside(x, Kind == softmax_kind::logsumexp ? kept : x.sym_sizes(), x.scalar_type());
  run_on(x, axes_of(dims), [&](const call& on) {
    if (bias || mask) return launch::softmax_with<Kind>(on, {scale, array_of(bias), array_of(mask)}, y.data_ptr());
    if constexpr (Kind == softmax_kind::logsumexp) {
      launch::logsumexp(on, scale, y.data_ptr());
    } else {
      launch::softmax<Kind == softmax_kind::logarithmic>(on, scale, array_of(y));
    }
  });
  return y;
}

}  // namespace axisfold_torch
