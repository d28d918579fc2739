// The rules for autograd that have to cost the host little. _gradients.py has the others. A backward pass that is
// itself recorded takes PyTorch's differentiable formula in place of a fused kernel.
#pragma once

#include <ATen/ops/_log_softmax_backward_data.h>
#include <ATen/ops/_softmax_backward_data.h>
#include <ATen/ops/where.h>
#include <torch/csrc/autograd/custom_function.h>

#include "dispatched.hpp"
#include "losses.hpp"
#include "reductions.hpp"
#include "selections.hpp"
#include "softmaxes.hpp"

namespace axisfold_torch {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// The gradient of the first of that many arguments. The others have none.
inline variable_list only_first(const Tensor& gradient, std::size_t arguments) {
  variable_list all(arguments);
  all[0] = gradient;
  return all;
}

/// Gives the result of a reduction the rank of its input `x` again.
inline Tensor keeping_dims(const Tensor& result, const Tensor& x, at::IntArrayRef dims) {
  return result.reshape_symint(reduced_sizes(x, dims, true));
}

/// `Gradient(x, result, incoming gradient, dims)` gets all three with the same rank.
template <auto Kernel, auto Gradient>
struct reduction_rule : torch::autograd::Function<reduction_rule<Kernel, Gradient>> {
  static Tensor record(const Tensor& x, at::IntArrayRef dims, bool keepdim) {
    return reduction_rule::apply(x, dims, keepdim);
  }

  static Tensor forward(AutogradContext* context, const Tensor& x, at::IntArrayRef dims, bool keepdim) {
    Tensor result = dispatched<Kernel>::call_below_autograd(x, dims, keepdim);
    context->save_for_backward({x, result});
    context->saved_data["dims"] = dims;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const variable_list saved = context->get_saved_variables();
    const std::vector<int64_t> dims = context->saved_data["dims"].toIntVector();
    const Tensor& x = saved[0];
    return only_first(Gradient(x, keeping_dims(saved[1], x, dims), keeping_dims(incoming[0], x, dims), dims), 3);
  }
};

/// Ties share the gradient evenly. Summing bools would make a copy with 8 bytes for each.
inline Tensor gradient_of_extreme(const Tensor& x, const Tensor& extreme, const Tensor& incoming,
                                  at::IntArrayRef dims) {
  const Tensor wins = x.eq(extreme).to(x.scalar_type());
  return wins.mul(incoming.div(wins.sum(dims, true, real_type_of(x))).to(x.scalar_type()));
}

inline Tensor gradient_of_logsumexp(const Tensor& x, const Tensor& result, const Tensor& incoming,
                                    at::IntArrayRef /*dims*/) {
  return incoming.mul(x.sub(result).exp());
}

struct topk_rule : torch::autograd::Function<topk_rule> {
  static std::tuple<Tensor, Tensor> record(const Tensor& x, c10::SymInt k, int64_t dim, bool largest) {
    const variable_list outputs = apply(x, std::move(k), dim, largest);
    return {outputs[0], outputs[1]};
  }

  static variable_list forward(AutogradContext* context, const Tensor& x, c10::SymInt k, int64_t dim, bool largest) {
    const auto [value, index] = dispatched<topk>::call_below_autograd(x, std::move(k), dim, largest);
    context->mark_non_differentiable({index});
    context->save_for_backward({index});
    context->saved_data["sizes"] = x.sym_sizes();
    context->saved_data["dim"] = dim;
    return {value, index};
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const Tensor zeros = incoming[0].new_zeros_symint(context->saved_data["sizes"].toSymIntVector());
    return only_first(zeros.scatter(context->saved_data["dim"].toInt(), context->get_saved_variables()[0], incoming[0]),
                      4);
  }
};

template <bool Logarithmic>
struct softmax_rule : torch::autograd::Function<softmax_rule<Logarithmic>> {
  static Tensor record(const Tensor& x, int64_t dim, bool to_float) { return softmax_rule::apply(x, dim, to_float); }

  static Tensor forward(AutogradContext* context, const Tensor& x, int64_t dim, bool to_float) {
    Tensor y = dispatched<softmax<Logarithmic>>::call_below_autograd(x, dim, to_float);
    context->save_for_backward({y});
    context->saved_data["dim"] = dim;
    context->saved_data["type"] = x.scalar_type();
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const Tensor y = context->get_saved_variables()[0];
    const int64_t dim = context->saved_data["dim"].toInt();
    if (c10::GradMode::is_enabled()) {
      const auto formula = Logarithmic ? at::_log_softmax_backward_data : at::_softmax_backward_data;
      return only_first(formula(incoming[0], y, dim, y.scalar_type()), 3);
    }
    return only_first(dispatched<softmax_backward<Logarithmic>>::call(y, incoming[0], dim,
                                                                      context->saved_data["type"].toScalarType(), 1),
                      3);
  }
};

/// The backward pass needs the minima, so here the two steps are not fused.
inline Tensor record_min_softmax(const Tensor& x, int64_t min_dim, int64_t softmax_dim, bool to_float) {
  TORCH_CHECK_VALUE(c10::maybe_wrap_dim(min_dim, x.dim()) != c10::maybe_wrap_dim(softmax_dim, x.dim()),
                    "axisfold::min_softmax takes two different dimensions");
  return dispatched<softmax<false>>::call(dispatched<extreme<false>>::call(x, min_dim, true), softmax_dim, to_float)
      .squeeze(min_dim);
}

/// A caller that `lends_input` gets its gradient in that memory. The version rises at once, so that any earlier step
/// that has saved the input fails in its backward pass rather than read the gradient.
struct cross_entropy_rule : torch::autograd::Function<cross_entropy_rule> {
  static tensor_pair record(const Tensor& x, const Tensor& target, const optional_tensor& weight, int64_t reduction,
                            int64_t ignore_index, double smoothing, bool to_float, bool lends_input) {
    const variable_list outputs = apply(x, target, weight, reduction, ignore_index, smoothing, to_float, lends_input);
    return {outputs[0], outputs[1]};
  }

  static variable_list forward(AutogradContext* context, const Tensor& x, const Tensor& target,
                               const optional_tensor& weight, int64_t reduction, int64_t ignore_index, double smoothing,
                               bool to_float, bool lends_input) {
    const auto [loss, share] = dispatched<cross_entropy>::call_below_autograd(x, target, weight, reduction,
                                                                              ignore_index, smoothing, to_float, false);
    if (lends_input) x.unsafeGetTensorImpl()->bump_version();
    context->mark_non_differentiable({share});
    context->set_materialize_grads(false);
    context->save_for_backward({x, target, share, weight.value_or(Tensor())});
    context->saved_data["options"] = std::tuple(reduction, ignore_index, smoothing, lends_input);
    return {loss, share};
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    if (!incoming[0].defined()) return variable_list(8);
    const auto [reduction, ignore_index, smoothing, lends_input] =
        context->saved_data["options"].to<std::tuple<int64_t, int64_t, double, bool>>();
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& target = saved[1];
    const optional_tensor weight = saved[3].defined() ? optional_tensor(saved[3]) : std::nullopt;
    const optional_tensor share = reduction == at::Reduction::None ? std::nullopt : optional_tensor(saved[2]);
    const Tensor given = share ? incoming[0] : incoming[0].to(real_type_of(x));
    if (c10::GradMode::is_enabled()) {
      return only_first(differentiable(x, target, weight, ignore_index, smoothing, share ? given.mul(*share) : given),
                        8);
    }
    if (!lends_input) {
      return only_first(
          dispatched<cross_entropy_backward>::call(x, target, weight, ignore_index, smoothing, {}, given, share), 8);
    }
    dispatched<cross_entropy_backward_in_place>::call(x, target, weight, ignore_index, smoothing, {}, given, share);
    x.unsafeGetTensorImpl()->bump_version();
    return only_first(x.detach(), 8);
  }

  /// This is the gradient for logits of 0, which the kernel gives, plus how far the softmax is from theirs.
  static Tensor differentiable(const Tensor& x, const Tensor& target, const optional_tensor& weight,
                               int64_t ignore_index, double smoothing, const Tensor& weights) {
    const int64_t dim = class_dim(x);
    const Tensor flat = x.new_zeros_symint(x.sym_sizes(), weights.options());
    const optional_tensor wide = weight ? optional_tensor(weight->to(flat.scalar_type())) : std::nullopt;
    const Tensor at_zero = dispatched<cross_entropy_backward>::call(flat, target, wide, ignore_index, smoothing, {},
                                                                    weights.new_ones({}), {});
    Tensor moved = dispatched<softmax<false>>::call(x, dim, true).sub(flat.softmax(dim));
    if (weight) moved = moved.mul(weight->take(target.clamp(0, weight->size(0) - 1)).unsqueeze(dim));
    return moved.add(at_zero).mul(at::where(target.ne(ignore_index), weights, 0).unsqueeze(dim));
  }
};

}  // namespace axisfold_torch
