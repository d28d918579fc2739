// The operators that pick some of a line's elements, below autograd.
#pragma once

#include "tensors.hpp"

namespace axisfold_torch {

/// The values and the indices of k winners.
inline tensor_pair empty_winners(const Tensor& x, const c10::SymInt& k, int64_t dim) {
  c10::SymDimVector sizes(x.sym_sizes());
  const int64_t axis = c10::maybe_wrap_dim(dim, x.dim());
  TORCH_SYM_CHECK(k.sym_ge(0) & k.sym_le(sizes.empty() ? 1 : sizes[axis]), "axisfold::topk: k = ", k,
                  " is out of range");
  if (!sizes.empty()) sizes[axis] = k;
  return {empty_beside(x, sizes, x.scalar_type()), empty_beside(x, sizes, at::kLong)};
}

// NOLINTBEGIN(performance-unnecessary-value-param): the dispatcher passes a SymInt by value.

inline tensor_pair topk(const Tensor& x, c10::SymInt k, int64_t dim, bool largest) {
  check_ordered("topk", x);
  tensor_pair found = empty_winners(x, k, dim);
  run_on(x, dim, [&](const call& on) {
    launch::topk(on, k.expect_int(), largest, std::get<0>(found).data_ptr(), std::get<1>(found).data_ptr<int64_t>());
  });
  return found;
}

inline tensor_pair topk_softmax(const Tensor& x, c10::SymInt k, int64_t dim, double scale, bool logarithmic,
                                bool renormalize) {
  check_real("topk_softmax", x);
  tensor_pair found = empty_winners(x, k, dim);
  run_on(x, dim, [&](const call& on) {
    launch::topk_softmax(on, k.expect_int(), scale, logarithmic, renormalize, std::get<0>(found).data_ptr(),
                         std::get<1>(found).data_ptr<int64_t>());
  });
  return found;
}

// NOLINTEND(performance-unnecessary-value-param)

/// Its results are those of a top-k with k = 1.
inline tensor_pair argmax_logprob(const Tensor& x, int64_t dim, double scale) {
  check_real("argmax_logprob", x);
  tensor_pair found = empty_winners(x, 1, dim);
  run_on(x, dim, [&](const call& on) {
    launch::argmax_logprob(on, scale, std::get<1>(found).data_ptr<int64_t>(), std::get<0>(found).data_ptr());
  });
  return found;
}

/// The tensor with a value for each line if there is one, and otherwise the number.
template <class Option, class T, class Number>
Option filter_of(const Tensor& x, const char* name, const optional_tensor& per_line, Number number) {
  if (!per_line) return Option{number};
  check_beside(x, name, *per_line, {c10::CppTypeToScalarType<T>::value});
  return Option{array_of(*per_line).tensor<T>()};
}

inline filters filters_of(const Tensor& x, double scale, int64_t top_k, double top_p, double min_p,
                          const optional_tensor& line_top_k, const optional_tensor& line_top_p,
                          const optional_tensor& line_min_p) {
  return {scale, nullptr, filter_of<af::top_k, int64_t>(x, "top_k", line_top_k, top_k),
          filter_of<af::top_p, float>(x, "top_p", line_top_p, top_p),
          filter_of<af::min_p, float>(x, "min_p", line_min_p, min_p)};
}

inline Tensor filtered_softmax(const Tensor& x, int64_t dim, bool logarithmic, double scale, int64_t top_k,
                               double top_p, double min_p, const optional_tensor& line_top_k,
                               const optional_tensor& line_top_p, const optional_tensor& line_min_p) {
  check_real("softmax", x);
  Tensor y = empty_beside(x, x.sym_sizes(), x.scalar_type());
  run_on(x, c10::maybe_wrap_dim(dim, x.dim()), [&](const call& on) {
    launch::filtered_softmax(on, filters_of(x, scale, top_k, top_p, min_p, line_top_k, line_top_p, line_min_p),
                             logarithmic, y.data_ptr());
  });
  return y;
}

inline Tensor sample(const Tensor& x, const Tensor& uniforms, int64_t dim, double scale, int64_t top_k, double top_p,
                     double min_p, const optional_tensor& line_scales, const optional_tensor& line_top_k,
                     const optional_tensor& line_top_p, const optional_tensor& line_min_p,
                     const optional_tensor& bit_mask) {
  check_real("sample", x);
  check_beside(x, "uniforms", uniforms, {at::kFloat, at::kDouble});
  if (line_scales) check_beside(x, "line_scales", *line_scales, {at::kFloat});
  if (bit_mask) check_beside(x, "bit_mask", *bit_mask, {at::kInt});
  Tensor index = empty_beside(x, reduced_sizes(x, dim, false), at::kLong);
  run_on(x, dim, [&](const call& on) {
    filters given = filters_of(x, scale, top_k, top_p, min_p, line_top_k, line_top_p, line_min_p);
    const Tensor scales = line_scales ? line_scales->expand_as(index).contiguous() : Tensor();
    if (line_scales) given.line_scales = scales.data_ptr<float>();
    if (!bit_mask) return launch::sample(on, array_of(uniforms), given, index.data_ptr<int64_t>());

    c10::DimVector sizes(index.sizes());
    sizes.push_back(bit_mask->size(-1));
    const Tensor words = bit_mask->expand(sizes).contiguous();
    launch::sample(on, array_of(uniforms), given, index.data_ptr<int64_t>(),
                   af::bit_mask{words.data_ptr<int>(), sizes.back()});
  });
  return index;
}

}  // namespace axisfold_torch
