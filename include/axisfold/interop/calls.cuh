// Every call, on tensors that know their own shape. mdspan.cuh and dlpack.cuh each include this.
//
// A call reads op(input, outputs..., axis, stream = nullptr, options...), and has the contract of the pointer call of
// its name. The input is any view. An output has the input's shape without the reduced axes, or with extent 1 for them,
// and strides that keep its elements apart.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/axisfold.cuh>
#include <axisfold/detail/calls/adapter.cuh>

// The calls differ only in their descriptions, so each form is written once.

#define AXISFOLD_ONE_OUTPUT(call)                                                                                 \
  template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>                           \
  detail::outcome<Options...> call(const Input& x, const Output& output, const axes& reduced,                     \
                                   cudaStream_t stream = nullptr, const Options&... options) {                    \
    return detail::run_adapted(detail::device_call(detail::calls::call, stream, options...), reduced, x, output); \
  }

#define AXISFOLD_TWO_OUTPUTS(call)                                                                                \
  template <class Input, class First, class Second, class... Options, detail::if_adapted<Input> = 0>              \
  detail::outcome<Options...> call(const Input& x, const First& first, const Second& second, const axes& reduced, \
                                   cudaStream_t stream = nullptr, const Options&... options) {                    \
    return detail::run_adapted(detail::device_call(detail::calls::call, stream, options...), reduced, x, first,   \
                               second);                                                                           \
  }

#define AXISFOLD_FUSED(call)                                                                                     \
  template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>                          \
  detail::outcome<Options...> call(const Input& x, const Output& y, reduce_axis folded, softmax_axis normalized, \
                                   cudaStream_t stream = nullptr, const Options&... options) {                   \
    return detail::run_adapted(detail::device_call(detail::calls::call, stream, options...),                     \
                               detail::fused_axes{folded, normalized}, x, y);                                    \
  }

#define AXISFOLD_TOPK(call)                                                                                       \
  template <class Input, class Output, class Index, class... Options, detail::if_adapted<Input> = 0>              \
  detail::outcome<Options...> call(const Input& x, const Output& output, const Index& index, const axes& reduced, \
                                   detail::integer k, cudaStream_t stream = nullptr, const Options&... options) { \
    return detail::run_adapted(                                                                                   \
        detail::device_call(detail::calls::call, stream, options..., detail::winner_count{k.value}), reduced, x,  \
        output, index);                                                                                           \
  }

#define AXISFOLD_BACKWARD(call)                                                                                      \
  template <class Input, class Gradient, class Output, class... Options, detail::if_adapted<Input> = 0>              \
  detail::outcome<Options...> call(const Input& y, const Gradient& dy, const Output& dx, const axes& reduced,        \
                                   cudaStream_t stream = nullptr, const Options&... options) {                       \
    return detail::report<Options...>(                                                                               \
        detail::try_adapted_pair(detail::device_call(detail::calls::call, stream, options...), reduced, y, dy, dx)); \
  }

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_EACH_CALL(AXISFOLD_ONE_OUTPUT, AXISFOLD_TWO_OUTPUTS, AXISFOLD_FUSED)
AXISFOLD_EACH_TOPK_CALL(AXISFOLD_TOPK)
AXISFOLD_BACKWARD(softmax_backward)
AXISFOLD_BACKWARD(log_softmax_backward)

template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>
detail::outcome<Options...> rms_norm(const Input& x, const Output& y, const axes& reduced,
                                     cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(detail::try_adapted_norm<false>(x, y, reduced, stream, options...));
}

template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>
detail::outcome<Options...> layer_norm(const Input& x, const Output& y, const axes& reduced,
                                       cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(detail::try_adapted_norm<true>(x, y, reduced, stream, options...));
}

template <class Input, class Uniforms, class Index, class... Options, detail::if_adapted<Input> = 0>
detail::outcome<Options...> sample(const Input& x, const Uniforms& uniforms, const Index& index, const axes& reduced,
                                   cudaStream_t stream = nullptr, const Options&... options) {
  using namespace detail;
  return report<Options...>(
      with_line_values<uniforms_role, line_uniforms>(calls::sample.name, uniforms, [&](const line_uniforms& given) {
        return try_adapted(device_call(calls::sample, stream, options..., given), reduced, x, index);
      }));
}

template <class Input, class Targets, class Loss, class... Options, detail::if_adapted<Input> = 0>
detail::outcome<Options...> cross_entropy(const Input& x, const Targets& targets, const Loss& loss, const axes& reduced,
                                          cudaStream_t stream = nullptr, const Options&... options) {
  using namespace detail;
  return report<Options...>(
      with_line_values<targets_role, line_targets>(calls::cross_entropy_name, targets, [&](const line_targets& given) {
        const auto run = [&](const auto& call, const auto&... outputs) {
          return try_adapted(device_call(call, stream, options..., given), reduced, x, outputs...);
        };
        return with_loss_outputs(run, loss, options...);
      }));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#undef AXISFOLD_ONE_OUTPUT
#undef AXISFOLD_TWO_OUTPUTS
#undef AXISFOLD_FUSED
#undef AXISFOLD_TOPK
#undef AXISFOLD_BACKWARD

#include <axisfold/detail/restore_macros.hpp>
