// The operators with a result for each line, below autograd. Each checks its tensors, makes its outputs and launches.
#pragma once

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
  run_on(x, axes_of(dims),
         [&](const call& on) { launch::index_of_extreme(on, Greatest, nullptr, index.data_ptr<int64_t>()); });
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

template <bool Greatest>
tensor_pair extreme_with_index(const Tensor& x, int64_t dim, bool keepdim) {
  check_ordered(Greatest ? "max" : "min", x);
  Tensor value = empty_beside(x, reduced_sizes(x, dim, keepdim), x.scalar_type());
  Tensor index = empty_beside(x, value.sym_sizes(), at::kLong);
  check_not_empty(Greatest ? "max" : "min", x, dim);
  run_on(x, dim,
         [&](const call& on) { launch::index_of_extreme(on, Greatest, value.data_ptr(), index.data_ptr<int64_t>()); });
  return {value, index};
}

inline Tensor empty_results(const char* name, const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  check_real(name, x);
  return empty_beside(x, reduced_sizes(x, dims, keepdim), x.scalar_type());
}

inline tensor_pair aminmax(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  Tensor least = empty_results("aminmax", x, dims, keepdim);
  Tensor greatest = empty_results("aminmax", x, dims, keepdim);
  check_not_empty("aminmax", x, dims);
  run_on(x, axes_of(dims), [&](const call& on) { launch::range(on, least.data_ptr(), greatest.data_ptr()); });
  return {least, greatest};
}

template <bool Averages>
Tensor sum(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  Tensor value = empty_results(Averages ? "mean" : "sum", x, dims, keepdim);
  run_on(x, axes_of(dims), [&](const call& on) { launch::sum(on, Averages, value.data_ptr()); });
  return value;
}

inline tensor_pair var_mean(const Tensor& x, at::IntArrayRef dims, bool keepdim, double correction) {
  Tensor variance = empty_results("var_mean", x, dims, keepdim);
  Tensor mean = empty_results("var_mean", x, dims, keepdim);
  run_on(x, axes_of(dims),
         [&](const call& on) { launch::var_mean(on, correction, variance.data_ptr(), mean.data_ptr()); });
  return {variance, mean};
}

inline void check_offsets(const char* name, const Tensor& x, const Tensor& offsets) {
  check_real(name, x);
  check_beside(x, "offsets", offsets, {at::kLong, at::kInt});
  TORCH_CHECK_VALUE(x.dim() > 0 && offsets.dim() == 1, "axisfold::", name,
                    " takes an input with a dimension, and offsets with one");
}

/// `offsets` is contiguous.
inline af::segments segments_of(const Tensor& offsets) {
  return offsets.scalar_type() == at::kLong ? af::segments(offsets.data_ptr<int64_t>(), offsets.numel() - 1)
                                            : af::segments(offsets.data_ptr<int>(), offsets.numel() - 1);
}

/// `reduction` is a segment_reduction.
inline Tensor segment_reduce(const Tensor& x, const Tensor& offsets, int64_t dim, int64_t reduction) {
  check_offsets("segment_reduce", x, offsets);
  TORCH_CHECK_VALUE(reduction >= 0 && reduction <= static_cast<int64_t>(segment_reduction::min),
                    "axisfold::segment_reduce has no reduction ", reduction);
  c10::SymDimVector sizes(x.sym_sizes());
  sizes[c10::maybe_wrap_dim(dim, x.dim())] = offsets.sym_size(0) - 1;
  Tensor value = empty_beside(x, sizes, x.scalar_type());
  run_on(x, dim, [&](const call& on) {
    launch::segment_reduce(on, segments_of(offsets.contiguous()), static_cast<segment_reduction>(reduction),
                           value.data_ptr());
  });
  return value;
}

inline Tensor segment_softmax(const Tensor& x, const Tensor& offsets, int64_t dim) {
  check_offsets("segment_softmax", x, offsets);
  Tensor y = empty_beside(x, x.sym_sizes(), x.scalar_type());
  run_on(x, c10::maybe_wrap_dim(dim, x.dim()),
         [&](const call& on) { launch::segment_softmax(on, segments_of(offsets.contiguous()), y.data_ptr()); });
  return y;
}

}  // namespace axisfold_torch
