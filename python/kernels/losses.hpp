// The operators of cross_entropy, below autograd. Where the classes are split over ranks, each rank's targets count
// from its own first class, and `parts` has a row of bytes for each rank.
#pragma once

#include <ATen/core/Reduction.h>
#include <c10/cuda/CUDAException.h>

#include "tensors.hpp"

namespace axisfold_torch {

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

inline labels labels_of(const Tensor& x, const Tensor& target, const optional_tensor& weight, int64_t ignore_index,
                        double smoothing, bool is_split) {
  const int64_t classes = x.size(class_dim(x));
  if (weight) {
    check_beside(x, "the weight", *weight, {real_type_of(x), x.scalar_type()});
    TORCH_CHECK(weight->dim() == 1 && weight->size(0) == classes && weight->is_contiguous(),
                "axisfold::cross_entropy: the weight has shape ", weight->sizes(),
                "; expected a contiguous one for each of ", classes, " classes");
  }
  TORCH_CHECK(smoothing == 0 || weight.has_value() == is_split,
              "axisfold::cross_entropy: this operator takes label smoothing only ", is_split ? "with" : "without",
              " a weight");
  return {array_of(target).tensor<int64_t>(), af::ignore_index{ignore_index}, af::label_smoothing{smoothing},
          array_of(weight), classes};
}

/// The loss, and the share that each line has in it. `reduction` is an at::Reduction. The weight has the loss's type.
inline tensor_pair cross_entropy(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                                 int64_t reduction, int64_t ignore_index, double smoothing, bool to_float,
                                 bool /*lends_input*/) {
  const Tensor losses = empty_losses(x, target);
  const at::ScalarType type = to_float ? real_type_of(x) : x.scalar_type();
  if (weight) check_beside(x, "the weight", *weight, {type});
  const auto given = [&] { return labels_of(x, target, weight, ignore_index, smoothing, false); };
  run_on(x, class_dim(x), [&](const call& on) { launch::cross_entropy(on, given(), losses.data_ptr()); });
  if (reduction == at::Reduction::None) return {losses.to(type), empty_beside(x, {0}, real_type_of(x))};

  Tensor total = empty_beside(x, {}, type);
  Tensor share = empty_beside(x, {}, real_type_of(x));
  run_on(losses, af::all_axes, [&](const call& on) {
    launch::total_loss(on, given(), reduction == at::Reduction::Mean, array_of(total), share.data_ptr());
  });
  return {total, share};
}

inline Tensor cross_entropy_part(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                                 int64_t ignore_index, double smoothing) {
  const Tensor losses = empty_losses(x, target);
  Tensor part = empty_beside(x, {1, losses.sym_numel() * static_cast<int64_t>(af::part_bytes(1))}, at::kByte);
  run_on(x, class_dim(x), [&](const call& on) {
    part.zero_();  // The call leaves some bytes as they are.
    launch::cross_entropy(on, labels_of(x, target, weight, ignore_index, smoothing, true), losses.data_ptr(),
                          af::before_gather{{0, 1, 0, part.data_ptr()}});
  });
  return part;
}

inline af::after_gather all_of(const Tensor& parts, const Tensor& losses) {
  check_beside(losses, "parts", parts, {at::kByte});
  TORCH_CHECK(parts.dim() == 2 && parts.is_contiguous() &&
                  parts.size(1) == static_cast<int64_t>(af::part_bytes(losses.numel())),
              "axisfold::cross_entropy: parts of shape ", parts.sizes(), " are not those of ", losses.numel(),
              " lines");
  return af::after_gather{{0, parts.size(0), 0, parts.data_ptr()}};
}

inline Tensor cross_entropy_of_parts(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                                     int64_t ignore_index, double smoothing, const Tensor& parts) {
  Tensor losses = empty_losses(x, target);
  run_on(x, class_dim(x), [&](const call& on) {
    launch::cross_entropy(on, labels_of(x, target, weight, ignore_index, smoothing, true), losses.data_ptr(),
                          all_of(parts, losses));
  });
  return losses;
}

/// `incoming` is the gradient of each line's loss, or with a `share`, that of their total.
inline void write_gradient(const Tensor& dx, const Tensor& x, const Tensor& target, const optional_tensor& weight,
                           int64_t ignore_index, double smoothing, const optional_tensor& parts, const Tensor& incoming,
                           const optional_tensor& share) {
  const Tensor losses = empty_losses(x, target);
  check_beside(x, "the incoming gradient", incoming, {real_type_of(x), share ? x.scalar_type() : real_type_of(x)});
  if (share) {
    check_beside(x, "the share", *share, {real_type_of(x)});
    TORCH_CHECK(incoming.dim() == 0 && share->dim() == 0, "axisfold::cross_entropy: a total and its share are scalars");
  }
  const Tensor line_weights = share ? empty_beside(x, {}, real_type_of(x)) : incoming;
  run_on(x, class_dim(x), [&](const call& on) {
    if (share) {
      launch::line_weight(on.stream, array_of(incoming), share->data_ptr(), line_weights.data_ptr());
      C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    const auto run = [&](auto... step) {
      launch::cross_entropy_gradient(on, labels_of(x, target, weight, ignore_index, smoothing, parts.has_value()),
                                     array_of(line_weights), losses.data_ptr(), array_of(dx), step...);
    };
    parts ? run(all_of(*parts, losses)) : run();
  });
}

/// The gradient is worked out anew, since only now are its weights known.
inline Tensor cross_entropy_backward(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                                     int64_t ignore_index, double smoothing, const optional_tensor& parts,
                                     const Tensor& incoming, const optional_tensor& share) {
  Tensor dx = empty_beside(x, x.sym_sizes(), x.scalar_type());
  write_gradient(dx, x, target, weight, ignore_index, smoothing, parts, incoming, share);
  return dx;
}

inline void cross_entropy_backward_in_place(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                                            int64_t ignore_index, double smoothing, const optional_tensor& parts,
                                            const Tensor& incoming, const optional_tensor& share) {
  write_gradient(x, x, target, weight, ignore_index, smoothing, parts, incoming, share);
}

}  // namespace axisfold_torch
