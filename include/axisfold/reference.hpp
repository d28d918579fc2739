// The same calls on host pointers, as plain loops for any C++17 compiler. They need no CUDA header.
//
// Each has the contract, options and errors of the device call of its name, and computes in double. A stream may come
// before the options or be left out; it, the strategies, block sizes and a workspace have no effect. They take no
// nothrow, and a caller's operator has to run on the host. Keys from here merge only with keys from here.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
// Between the two, windows.h's macros cannot reach std::min and std::max.
#include <axisfold/detail/reference/run.hpp>

// The calls differ only in their descriptions, so each form is written once.

#define AXISFOLD_ONE_OUTPUT(call)                                                                                 \
  template <class Input, class Output, class... Options>                                                          \
  void call(Input x, Output output, const detail::view& layout, const axes& reduced, const Options&... options) { \
    detail::loops::host_call(detail::calls::call, options...).run(layout, reduced, x, output);                    \
  }

#define AXISFOLD_TWO_OUTPUTS(call)                                                                    \
  template <class Input, class First, class Second, class... Options>                                 \
  void call(Input x, First first, Second second, const detail::view& layout, const axes& reduced,     \
            const Options&... options) {                                                              \
    detail::loops::host_call(detail::calls::call, options...).run(layout, reduced, x, first, second); \
  }

#define AXISFOLD_FUSED(call)                                                                               \
  template <class Input, class Output, class... Options>                                                   \
  void call(Input x, Output y, const detail::view& layout, reduce_axis folded, softmax_axis normalized,    \
            const Options&... options) {                                                                   \
    detail::loops::host_call(detail::calls::call, options...)                                              \
        .run(layout, detail::fused_axes{folded, normalized}, x, y);                                        \
  }                                                                                                        \
  template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Input, \
            class Output, class... Options>                                                                \
  void call(Input x, Output y, const detail::view& layout, const Options&... options) {                    \
    reference::call(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, options...,          \
                    detail::template_arguments<T, Input, BlockSize>());                                    \
  }

#define AXISFOLD_TOPK(call)                                                                                          \
  template <class Input, class Output, class Index, class... Options>                                                \
  void call(Input x, Output output, Index index, const detail::view& layout, const axes& reduced, detail::integer k, \
            const Options&... options) {                                                                             \
    detail::loops::host_call(detail::calls::call, options..., detail::winner_count{k.value})                         \
        .run(layout, reduced, x, detail::with_type<Input, Options...>(output), index);                               \
  }

#define AXISFOLD_BACKWARD(call)                                                               \
  template <class Input, class Gradient, class Output, class... Options>                      \
  void call(Input y, Gradient dy, Output dx, const detail::view& layout, const axes& reduced, \
            const Options&... options) {                                                      \
    detail::loops::host_call(detail::calls::call, options...)                                 \
        .run(layout, reduced, detail::backward_input_of(y, dy, layout), dx);                  \
  }

namespace axisfold::reference {
inline namespace AXISFOLD_THIS_VERSION {

AXISFOLD_EACH_CALL(AXISFOLD_ONE_OUTPUT, AXISFOLD_TWO_OUTPUTS, AXISFOLD_FUSED)
AXISFOLD_EACH_TOPK_CALL(AXISFOLD_TOPK)
AXISFOLD_BACKWARD(softmax_backward)
AXISFOLD_BACKWARD(log_softmax_backward)

template <class Input, class Targets, class Loss, class... Options>
void cross_entropy(Input x, Targets targets, Loss loss, const detail::view& layout, const axes& reduced,
                   const Options&... options) {
  const auto run = [&](const auto& call, const auto&... outputs) {
    detail::loops::host_call(call, options..., detail::line_targets(targets)).run(layout, reduced, x, outputs...);
  };
  detail::with_loss_outputs(run, loss, options...);
}

template <class Input, class Uniforms, class Index, class... Options>
void sample(Input x, Uniforms uniforms, Index index, const detail::view& layout, const axes& reduced,
            const Options&... options) {
  detail::loops::host_call(detail::calls::sample, options..., detail::line_uniforms(uniforms))
      .run(layout, reduced, x, index);
}

template <class T, int Axis, int BlockSize = detail::any_block_size, class Input, class Index, class... Options>
void argmax(Input x, Index index, const detail::view& layout, const Options&... options) {
  reference::argmax(x, index, layout, Axis, options..., detail::template_arguments<T, Input, BlockSize>());
}

template <class T, int Axis, int BlockSize = detail::any_block_size, class Input, class Index, class... Options>
void argmin(Input x, Index index, const detail::view& layout, const Options&... options) {
  reference::argmin(x, index, layout, Axis, options..., detail::template_arguments<T, Input, BlockSize>());
}

template <class Input, class Variance, class... Options>
void var_mean(Input x, Variance variance, std::nullptr_t /*mean*/, const detail::view& layout, const axes& reduced,
              const Options&... options) {
  reference::var_mean(x, variance, static_cast<detail::element_in<Variance>*>(nullptr), layout, reduced, options...);
}

template <class Input, class Output, class Op, class... Options>
void reduce(Input x, Output value, const detail::view& layout, const axes& reduced, const Op& op,
            const Options&... options) {
  detail::run_reduce(detail::loops::host_runner(layout, reduced, options...), x, value, op);
}

template <class Input, class Output, class Op, class Function, class... Options>
void reduce_map(Input x, Output y, const detail::view& layout, const axes& reduced, const Op& op,
                const Function& function, const Options&... options) {
  detail::run_reduce_map(detail::loops::host_runner(layout, reduced, options...), x, y, layout, op, function,
                         options...);
}

template <class Input, class Output, class... Options>
void rms_norm(Input x, Output y, const detail::view& layout, const axes& reduced, const Options&... options) {
  using namespace detail;
  run_norm<false, loops::rounded_sum>(loops::host_runner(layout, reduced, options...), x, y, layout, options...);
}

template <class Input, class Output, class... Options>
void layer_norm(Input x, Output y, const detail::view& layout, const axes& reduced, const Options&... options) {
  using namespace detail;
  run_norm<true, loops::rounded_sum>(loops::host_runner(layout, reduced, options...), x, y, layout, options...);
}

template <class Key, class Index, class... Options>
void indices_from_keys(const Key* keys, const tensor<Index>& index, detail::integer count, const Options&... options) {
  using namespace detail;
  loops::gather<decoding_options>(options...);
  if constexpr (takes_decoding<Key, Index*>) {
    int64_t stride = 1;
    loops::throw_if(validate_decoding(keys, index, count.value, stride));
    for (int64_t i = 0; i < count.value; ++i) {
      const int64_t found = loops::indices_in_key - 1 - keys[i] % loops::indices_in_key;
      const bool fits = static_cast<uint64_t>(found) <= uint64_t{std::numeric_limits<Index>::max()};
      index.data[i * stride] = static_cast<Index>(keys[i] != 0 && fits ? found : -1);
    }
  }
}

template <class Key, class Index, class... Options>
void indices_from_keys(const Key* keys, Index* index, detail::integer count, const Options&... options) {
  reference::indices_from_keys(keys, tensor(index, {count}), count, options...);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::reference

#undef AXISFOLD_ONE_OUTPUT
#undef AXISFOLD_TWO_OUTPUTS
#undef AXISFOLD_FUSED
#undef AXISFOLD_TOPK
#undef AXISFOLD_BACKWARD

#include <axisfold/detail/restore_macros.hpp>
