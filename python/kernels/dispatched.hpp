// Calls an operator through PyTorch's dispatcher, which is where autograd, tracing and fake tensors step in.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace axisfold_torch {

template <class Argument>
bool needs_gradient([[maybe_unused]] const Argument& argument) {
  if constexpr (std::is_same_v<Argument, at::Tensor>) {
    return argument.defined() &&
           ((argument.requires_grad() && c10::GradMode::is_enabled()) || argument._fw_grad(0).defined());
  } else if constexpr (std::is_same_v<Argument, std::optional<at::Tensor>>) {
    return argument && needs_gradient(*argument);
  } else {
    return false;
  }
}

/// `Kernel` is an operator below autograd.
template <auto Kernel>
struct dispatched;

template <class Result, class... Arguments, Result (*Kernel)(Arguments...)>
struct dispatched<Kernel> {
  /// It is set when the operator is defined.
  inline static std::optional<c10::TypedOperatorHandle<Result(Arguments...)>> handle;

  static Result call(Arguments... arguments) {
    return handle->call(std::forward<Arguments>(arguments)...);  // NOLINT(bugprone-unchecked-optional-access)
  }

  static Result call_below_autograd(Arguments... arguments) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return call(std::forward<Arguments>(arguments)...);
  }

  /// Calls `Recorded` only where a gradient is needed, since recording takes a few microseconds.
  template <Result (*Recorded)(Arguments...)>
  static Result with_autograd(Arguments... arguments) {
    return (needs_gradient(arguments) || ...) ? Recorded(std::forward<Arguments>(arguments)...)
                                              : call_below_autograd(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace axisfold_torch
