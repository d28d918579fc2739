// The loss of a classifier, and the gradients that flow back through a softmax.
//
// They take the element types of softmax. Gradients are with respect to the input, so they include its scale, and are 0
// for the elements that `lengths` or a mask removes. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/backward.cuh>
#include <axisfold/detail/calls/cross_entropy.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// PyTorch's cross_entropy with reduction="none", along one axis: minus the log_softmax of each line's target.
///
/// `targets` has a signed 32- or 64-bit integer for each line, on the device, laid out as `lengths` or as a tensor that
/// broadcasts to the kept axes. The loss is float, or double for double. An ignored target gives 0, and any other that
/// is out of range or removed gives NaN.
/// Options: gradient, ignore_index, label_smoothing, class_weights, scale or line_scales, batch_invariant.
template <class Input, class Targets, class Loss, class... Options, detail::if_operands<Input, Targets> = 0>
detail::outcome<Options...> cross_entropy(Input x, Targets targets, Loss loss, const detail::view& layout,
                                          const axes& reduced, cudaStream_t stream = nullptr,
                                          const Options&... options) {
  const auto run = [&](const auto& call, const auto&... outputs) {
    return detail::device_call(call, stream, options..., detail::line_targets(targets))
        .run(layout, reduced, x, outputs...);
  };
  return detail::with_loss_outputs(run, loss, options...);
}

/// The gradient `dx` of a softmax's input, from its output `y` and that output's gradient `dy`.
/// `dy` is dense in the call's shape, or a tensor, and has y's type. `dx` may be either input.
/// Options: scale or line_scales, lengths and masks, as the forward call had them.
template <class Input, class Gradient, class Output, class... Options, detail::if_operands<Input, Gradient> = 0>
detail::outcome<Options...> softmax_backward(Input y, Gradient dy, Output dx, const detail::view& layout,
                                             const axes& reduced, cudaStream_t stream = nullptr,
                                             const Options&... options) {
  return detail::device_call(detail::calls::softmax_backward, stream, options...)
      .run(layout, reduced, detail::backward_input_of(y, dy, layout), dx);
}

/// The same, where `y` is the output of log_softmax.
template <class Input, class Gradient, class Output, class... Options, detail::if_operands<Input, Gradient> = 0>
detail::outcome<Options...> log_softmax_backward(Input y, Gradient dy, Output dx, const detail::view& layout,
                                                 const axes& reduced, cudaStream_t stream = nullptr,
                                                 const Options&... options) {
  return detail::device_call(detail::calls::log_softmax_backward, stream, options...)
      .run(layout, reduced, detail::backward_input_of(y, dy, layout), dx);
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(cross_entropy)
AXISFOLD_REFUSE_WRAPPED_POINTERS(softmax_backward)
AXISFOLD_REFUSE_WRAPPED_POINTERS(log_softmax_backward)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
