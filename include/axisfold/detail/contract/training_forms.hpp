// Brings the training calls' arguments into the form that all calls have. The device calls, the reference and the
// interop headers share this.
#pragma once

#include <axisfold/detail/contract/catalog.hpp>
#include <axisfold/detail/contract/inputs.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Returns `run(description, outputs...)` for cross_entropy, which has another output if a gradient is among its
/// options.
template <class Run, class Loss, class... Options>
auto with_loss_outputs(Run run, const Loss& loss, [[maybe_unused]] const Options&... options) {
  constexpr smoothing_kind smoothing = !has_option<label_smoothing, Options...>       ? smoothing_kind::none
                                       : has_option<class_weights<void*>, Options...> ? smoothing_kind::weighted
                                                                                      : smoothing_kind::even;
  if constexpr (has_option<gradient<void*>, Options...>) {
    return run(loss_and_gradient_call<smoothing>{{calls::cross_entropy_name}},
               option_or<gradient<void*>>(nullptr, options...).output, loss);
  } else {
    return run(loss_call<smoothing>{{calls::cross_entropy_name}}, loss);
  }
}

/// A map's function, with one more operand that it passes along.
template <class Function, class Gradient, class... Values>
struct passing_gradient {
  Function function;

#ifdef __NVCC__
#pragma nv_exec_check_disable  // The caller's function may be for the host alone, or for the device alone.
#endif
  AXISFOLD_HOST_DEVICE auto operator()(Values... values, Gradient gradient) const {
    return with_gradient<std::decay_t<decltype(function(values...))>, Gradient>{function(values...), gradient};
  }
};

template <class Function, std::size_t... Places, class... Operands, class T>
auto pair_up(const Function& function, const members<std::index_sequence<Places...>, Operands...>& operands,
             const tensor<T>& gradient) {
  using passing = passing_gradient<Function, std::remove_const_t<T>, value_in<Operands>...>;
  return map(passing{function}, member_at<Places>(operands)..., gradient);
}

/// A backward call's two inputs as one map. A gradient that is a pointer is dense, whatever the strides of `layout`.
template <class Input, class Gradient>
auto backward_input_of(const Input& y, const Gradient& dy, [[maybe_unused]] const view& layout) {
  const auto outputs = as_map(y);
  if constexpr (is_tensor<Gradient>) {
    return pair_up(outputs.function, outputs.operands, dy);
  } else {
    view dense;
    dense.extents = layout.extents;
    return pair_up(outputs.function, outputs.operands, tensor(dy, dense));
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
