// Checks PyTorch's tensors, and describes them to the launches as the views that they are, so nothing is copied.
#pragma once

#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/core/Tensor.h>
#include <ATen/cuda/EmptyTensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <algorithm>
#include <array>

#include "launches.hpp"

namespace axisfold_torch {

using at::Tensor;
using optional_tensor = std::optional<Tensor>;
using tensor_pair = std::tuple<Tensor, Tensor>;

/// In the order of `element`. The first four are the floating-point ones.
inline constexpr std::array scalar_types = {at::kFloat, at::kDouble, at::kHalf,  at::kBFloat16, at::kBool,
                                            at::kByte,  at::kChar,   at::kShort, at::kInt,      at::kLong};

inline element element_of(const Tensor& x) {
  return static_cast<element>(std::find(scalar_types.begin(), scalar_types.end(), x.scalar_type()) -
                              scalar_types.begin());
}

inline void check_device(const char* name, const Tensor& x) {
  TORCH_CHECK(x.is_cuda() || x.is_meta(), "axisfold::", name, " takes CUDA tensors, not ", x.device());
}

inline void check_real(const char* name, const Tensor& x) {
  check_device(name, x);
  TORCH_CHECK(element_of(x) <= element::bf16, "axisfold::", name, " takes float32, float64, float16 and bfloat16, not ",
              x.scalar_type());
}

inline void check_ordered(const char* name, const Tensor& x) {
  check_device(name, x);
  TORCH_CHECK(element_of(x) <= element::i64, "axisfold::", name,
              " takes float32, float64, float16, bfloat16, bool, uint8 and signed integers, not ", x.scalar_type());
}

/// For a tensor that goes with the input `x`.
inline void check_beside(const Tensor& x, const char* name, const Tensor& other,
                         std::initializer_list<at::ScalarType> types) {
  TORCH_CHECK(other.device() == x.device(), "axisfold: ", name, " is on ", other.device(), ", but the input on ",
              x.device());
  TORCH_CHECK(std::count(types.begin(), types.end(), other.scalar_type()) != 0, "axisfold: ", name, " has type ",
              other.scalar_type(), "; expected ", *types.begin());
}

/// An extreme needs an element. The errors have PyTorch's types and words.
inline void check_not_empty(const char* name, const Tensor& x, at::IntArrayRef dims) {
  if (x.is_meta() || x.numel() > 0) return;
  TORCH_CHECK(!dims.empty(), name, "(): Expected reduction dim to be specified for input.numel() == 0.");
  for (const int64_t dim : dims) {
    TORCH_CHECK_INDEX(x.size(dim) > 0, name, "(): Expected reduction dim ", dim, " to have non-zero size.");
  }
}

/// The type that `x` is computed in.
inline at::ScalarType real_type_of(const Tensor& x) {
  return x.scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
}

inline array array_of(const Tensor& x) { return {x.data_ptr(), element_of(x), af::strided(x.sizes(), x.strides())}; }
inline std::optional<array> array_of(const optional_tensor& x) {
  return x ? std::optional(array_of(*x)) : std::nullopt;
}

/// No dimensions stand for all of them.
inline af::axes axes_of(at::IntArrayRef dims) { return dims.empty() ? af::axes(af::all_axes) : af::axes(dims); }

inline c10::SymDimVector reduced_sizes(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
  const auto is_reduced = at::dim_list_to_bitset(dims.empty() ? at::OptionalIntArrayRef() : dims, x.dim());
  c10::SymDimVector sizes;
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    if (keepdim || !is_reduced[dim]) sizes.push_back(is_reduced[dim] ? c10::SymInt(1) : x.sym_size(dim));
  }
  return sizes;
}

/// Outputs are always contiguous, so a compiler's fake ones have the strides of the real ones.
inline Tensor empty_beside(const Tensor& x, c10::SymIntArrayRef sizes, at::ScalarType type) {
  if (x.is_meta()) return at::empty_symint(sizes, x.options().dtype(type));
  // The dispatcher would take another microsecond to get here.
  return at::detail::empty_cuda(C10_AS_INTARRAYREF_SLOW(sizes), type, x.device(), std::nullopt);
}

inline int64_t line_bytes_of(const Tensor& x, const af::axes& axes) {
  int64_t bytes = axes.all() ? static_cast<int64_t>(x.nbytes()) : x.element_size();
  for (int i = 0; i < axes.size() && i < af::detail::max_rank; ++i) bytes *= x.size(axes[i]);
  return bytes;
}

/// All of this takes the host's time and counts in the peak memory, whether or not the plan uses it. A tiny input has
/// no use for scratch, and nor has a small one with short lines. With a 32nd of a large one, only some selections
/// change their plan, and keep fewer summaries.
inline std::size_t scratch_bytes_for(const Tensor& x, const af::axes& axes) {
  constexpr std::size_t kib = 1024;
  const std::size_t bytes = x.nbytes();
  if (bytes <= 64 * kib || (bytes <= 1024 * kib && line_bytes_of(x, axes) <= 4096)) return 0;
  return std::min(bytes, std::clamp(bytes / 32, 4096 * kib, af::workspace_bytes()));
}

/// Calls `run(call)` on the input's device, with its current stream and scratch from PyTorch's allocator. A compiler's
/// fake tensor has no elements to run on.
template <class Run>
void run_on(const Tensor& x, const af::axes& axes, Run run) {
  if (x.is_meta()) return;
  const c10::cuda::CUDAGuard device(x.device());
  const std::size_t bytes = scratch_bytes_for(x, axes);
  const c10::DataPtr scratch = c10::cuda::CUDACachingAllocator::get()->allocate(bytes);
  run(call{array_of(x), axes, c10::cuda::getCurrentCUDAStream().stream(), {scratch.get(), bytes}});
}

}  // namespace axisfold_torch
