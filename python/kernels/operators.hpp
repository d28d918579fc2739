// The operators below autograd. Each checks its tensors, makes its outputs and launches.
#pragma once

#include <ATen/core/Reduction.h>

#include "tensors.hpp"

namespace axisfold_torch {

template <bool Greatest>
Tensor index_of_extreme(const Tensor& x, std::optional<int64_t> dim, bool keepdim) {
  check_ordered(Greatest ? "argmax" : "argmin", x);
  const at::IntArrayRef dims = dim ? at::IntArrayRef(*dim) : at::IntArrayRef();
  Tensor index = empty_beside(x, reduced_sizes(x, dims, keepdim), at::kLong);
  TORCH_CHECK_INDEX(dim || x.is_meta() || x.numel() > 0, Greatest ? "argmax" : "argmin",
                    "(): Expected reduction dim to be specified for input.numel() == 0.");
  check_not_empty(Greatest ? "argmax" : "argmin", x, dims);
  run_on(x, axes_of(dims), [&](const call& on) { launch::index_of_extreme(on, Greatest, index.data_ptr<int64_t>()); });
  return index;
}

template <bool Greatest>
Tensor extreme(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  check_ordered(Greatest ? "amax" : "amin", x);
  Tensor value = empty_beside(x, reduced_sizes(x, dims, keepdim), x.scalar_type());
  check_not_empty(Greatest ? "amax" : "amin", x, dims);
  run_on(x, axes_of(dims), [&](const call& on) { launch::extreme(on, Greatest, value.data_ptr()); });
  return value;
}

inline std::tuple<Tensor, Tensor> topk(const Tensor& x, c10::SymInt k, int64_t dim, bool largest) {
  check_ordered("topk", x);
  c10::SymDimVector sizes(x.sym_sizes());
  const int64_t axis = c10::maybe_wrap_dim(dim, x.dim());
  TORCH_SYM_CHECK(k.sym_ge(0) & k.sym_le(sizes.empty() ? 1 : sizes[axis]), "axisfold::topk: k = ", k,
                  " is out of range");
  if (!sizes.empty()) sizes[axis] = k;
  Tensor value = empty_beside(x, sizes, x.scalar_type());
  Tensor index = empty_beside(x, sizes, at::kLong);
  run_on(x, dim, [&](const call& on) {
    launch::topk(on, k.expect_int(), largest, value.data_ptr(), index.data_ptr<int64_t>());
  });
  return {value, index};
}

template <bool Logarithmic>
Tensor softmax(const Tensor& x, int64_t dim, bool to_float) {
  check_real(Logarithmic ? "log_softmax" : "softmax", x);
  Tensor y = empty_beside(x, x.sym_sizes(), to_float ? real_type_of(x) : x.scalar_type());
  run_on(x, c10::maybe_wrap_dim(dim, x.dim()), [&](const call& on) { launch::softmax<Logarithmic>(on, array_of(y)); });
  return y;
}

template <bool Logarithmic>
Tensor softmax_backward(const Tensor& y, const Tensor& dy, int64_t dim, at::ScalarType input_type) {
  Tensor dx = empty_beside(y, y.sym_sizes(), input_type);
  check_real("softmax_backward", dx);
  check_beside(dx, "y", y, {input_type, real_type_of(dx)});
  check_beside(y, "dy", dy, {y.scalar_type()});
  run_on(y, dim, [&](const call& on) { launch::softmax_backward<Logarithmic>(on, array_of(dy), array_of(dx)); });
  return dx;
}

inline Tensor logsumexp(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  check_real("logsumexp", x);
  Tensor value = empty_beside(x, reduced_sizes(x, dims, keepdim), x.scalar_type());
  run_on(x, axes_of(dims), [&](const call& on) { launch::logsumexp(on, value.data_ptr()); });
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

/// The tensor with a value for each line if there is one, and otherwise the number.
template <class Option, class T, class Number>
Option filter_of(const Tensor& x, const char* name, const std::optional<Tensor>& per_line, Number number) {
  if (!per_line) return Option{number};
  check_beside(x, name, *per_line, {c10::CppTypeToScalarType<T>::value});
  return Option{array_of(*per_line).tensor<T>()};
}

inline Tensor sample(const Tensor& x, const Tensor& uniforms, int64_t dim, double scale, int64_t top_k, double top_p,
                     double min_p, const std::optional<Tensor>& line_scales, const std::optional<Tensor>& line_top_k,
                     const std::optional<Tensor>& line_top_p, const std::optional<Tensor>& line_min_p) {
  check_real("sample", x);
  check_beside(x, "uniforms", uniforms, {at::kFloat, at::kDouble});
  Tensor index = empty_beside(x, reduced_sizes(x, dim, false), at::kLong);
  run_on(x, dim, [&](const call& on) {
    if (line_scales) check_beside(x, "line_scales", *line_scales, {at::kFloat});
    const Tensor scales = line_scales ? line_scales->expand_as(index).contiguous() : Tensor();
    const filters given{scale, line_scales ? scales.data_ptr<float>() : nullptr,
                        filter_of<af::top_k, int64_t>(x, "top_k", line_top_k, top_k),
                        filter_of<af::top_p, float>(x, "top_p", line_top_p, top_p),
                        filter_of<af::min_p, float>(x, "min_p", line_min_p, min_p)};
    launch::sample(on, array_of(uniforms), given, index.data_ptr<int64_t>());
  });
  return index;
}

inline int64_t class_dim(const Tensor& x) { return x.dim() == 1 ? 0 : 1; }

inline Tensor empty_losses(const Tensor& x, const Tensor& target) {
  check_real("cross_entropy", x);
  check_beside(x, "the target", target, {at::kLong});
  Tensor losses = empty_beside(x, reduced_sizes(x, class_dim(x), false), real_type_of(x));
  TORCH_CHECK_VALUE(x.dim() < 2 || (target.dim() > 0 && target.sym_size(0) == x.sym_size(0)),
                    "axisfold::cross_entropy: the target has shape ", target.sym_sizes(), "; expected a batch of ",
                    x.sym_size(0));
  TORCH_CHECK(target.sym_sizes() == losses.sym_sizes(), "axisfold::cross_entropy: the target has shape ",
              target.sym_sizes(), "; expected ", losses.sym_sizes());
  return losses;
}

inline labels labels_of(const Tensor& target, int64_t ignore_index, double label_smoothing) {
  return {array_of(target).tensor<int64_t>(), af::ignore_index{ignore_index}, af::label_smoothing{label_smoothing}};
}

/// `reduction` is an at::Reduction.
inline Tensor cross_entropy(const Tensor& x, const Tensor& target, int64_t reduction, int64_t ignore_index,
                            double label_smoothing, bool to_float) {
  const Tensor losses = empty_losses(x, target);
  const at::ScalarType type = to_float ? real_type_of(x) : x.scalar_type();
  run_on(x, class_dim(x), [&](const call& on) {
    launch::cross_entropy(on, labels_of(target, ignore_index, label_smoothing), losses.data_ptr());
  });
  if (reduction == at::Reduction::None) return losses.to(type);

  Tensor total = empty_beside(x, {}, type);
  run_on(losses, af::all_axes, [&](const call& on) {
    launch::total_loss(on, labels_of(target, ignore_index, label_smoothing), reduction == at::Reduction::Mean,
                       array_of(total));
  });
  return total;
}

/// The gradient is worked out anew, into memory of its own, since autograd may still need the logits.
inline Tensor cross_entropy_backward(const Tensor& x, const Tensor& target, const Tensor& weights, int64_t ignore_index,
                                     double label_smoothing) {
  const Tensor losses = empty_losses(x, target);
  check_beside(x, "weights", weights, {real_type_of(x)});
  Tensor dx = empty_beside(x, x.sym_sizes(), x.scalar_type());
  run_on(x, class_dim(x), [&](const call& on) {
    launch::cross_entropy_gradient(on, labels_of(target, ignore_index, label_smoothing), array_of(weights),
                                   losses.data_ptr(), dx.data_ptr());
  });
  return dx;
}

}  // namespace axisfold_torch
