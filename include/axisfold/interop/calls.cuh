// Every call, on tensors that know their own shape. mdspan.cuh and dlpack.cuh each include this.
//
// A call reads op(input, outputs..., axis, stream = nullptr, options...), and has the contract of the pointer call of
// its name. The input is any view. An output is dense and row-major, and has the input's shape without the reduced
// axes, or with extent 1 for them; any other is misuse.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
#include <axisfold/detail/platform/require_cuda.cuh>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/axisfold.cuh>
#include <axisfold/detail/host/adapter.hpp>

// The calls differ only in their names and in the roles of their tensors, so each form is written once.

#define AXISFOLD_POINTER_CALL(call, ...)                                  \
  [&](const detail::view& layout, auto*... pointers) {                    \
    axisfold::call(pointers..., layout, __VA_ARGS__, stream, options...); \
  }

#define AXISFOLD_ONE_OUTPUT(call, input_role, output_role, dropped)                                                  \
  template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>                              \
  void call(const Input& x, const Output& output, const axes& reduced, cudaStream_t stream = nullptr,                \
            const Options&... options) {                                                                             \
    detail::with_pointers<detail::input_role, detail::output_role>(#call, dropped,                                   \
                                                                   AXISFOLD_POINTER_CALL(call, reduced), x, output); \
  }

#define AXISFOLD_TWO_OUTPUTS(call, input_role, first_role, second_role)                              \
  template <class Input, class First, class Second, class... Options, detail::if_adapted<Input> = 0> \
  void call(const Input& x, const First& first, const Second& second, const axes& reduced,           \
            cudaStream_t stream = nullptr, const Options&... options) {                              \
    detail::with_pointers<detail::input_role, detail::first_role, detail::second_role>(              \
        #call, reduced, AXISFOLD_POINTER_CALL(call, reduced), x, first, second);                     \
  }

#define AXISFOLD_FUSED(call)                                                               \
  template <class Input, class Output, class... Options, detail::if_adapted<Input> = 0>    \
  void call(const Input& x, const Output& y, reduce_axis folded, softmax_axis normalized,  \
            cudaStream_t stream = nullptr, const Options&... options) {                    \
    detail::with_pointers<detail::softmax_input, detail::result_role>(                     \
        #call, axes(folded.value), AXISFOLD_POINTER_CALL(call, folded, normalized), x, y); \
  }

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_ONE_OUTPUT(argmax, ordered_input, index_role, reduced)
AXISFOLD_ONE_OUTPUT(argmin, ordered_input, index_role, reduced)
AXISFOLD_ONE_OUTPUT(amax, ordered_input, value_role, reduced)
AXISFOLD_ONE_OUTPUT(amin, ordered_input, value_role, reduced)
AXISFOLD_ONE_OUTPUT(argmax_keys, key_input, key_role, reduced)
AXISFOLD_ONE_OUTPUT(argmin_keys, key_input, key_role, reduced)
AXISFOLD_ONE_OUTPUT(logsumexp, softmax_input, result_role, reduced)
AXISFOLD_ONE_OUTPUT(softmax, softmax_input, result_role, std::nullopt)
AXISFOLD_ONE_OUTPUT(log_softmax, softmax_input, result_role, std::nullopt)
AXISFOLD_TWO_OUTPUTS(max_with_index, ordered_input, value_role, index_role)
AXISFOLD_TWO_OUTPUTS(min_with_index, ordered_input, value_role, index_role)
AXISFOLD_TWO_OUTPUTS(argmax_logprob, softmax_input, index_role, result_role)
AXISFOLD_FUSED(min_softmax)
AXISFOLD_FUSED(max_softmax)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#undef AXISFOLD_POINTER_CALL
#undef AXISFOLD_ONE_OUTPUT
#undef AXISFOLD_TWO_OUTPUTS
#undef AXISFOLD_FUSED

#include <axisfold/detail/restore_macros.hpp>
