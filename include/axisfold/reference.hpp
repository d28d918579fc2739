// The same calls on host pointers, as plain loops for any C++17 compiler. They need no CUDA header.
//
// Each has the contract, options and errors of the device call of its name, and computes in double. A stream may come
// before the options or be left out; it, the strategies, block sizes and a workspace have no effect. Keys from here
// merge only with keys from here.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
// Between the two, windows.h's macros cannot reach std::min and std::max.
#include <axisfold/detail/reference/calls.hpp>

namespace axisfold::reference {
inline namespace AXISFOLD_THIS_VERSION {

template <class T, class Index, class... Options>
void argmax(const T* x, Index* index, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::extremum_call("argmax", detail::direction::greatest, x, detail::no_output, index, layout, reduced,
                               options...);
}

template <class T, class Index, class... Options>
void argmin(const T* x, Index* index, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::extremum_call("argmin", detail::direction::least, x, detail::no_output, index, layout, reduced,
                               options...);
}

template <class T, int Axis, int BlockSize = detail::any_block_size, class Index, class... Options>
void argmax(const T* x, Index* index, const detail::view& layout, const Options&... options) {
  reference::argmax(x, index, layout, Axis, options..., detail::block_size<BlockSize>{});
}

template <class T, int Axis, int BlockSize = detail::any_block_size, class Index, class... Options>
void argmin(const T* x, Index* index, const detail::view& layout, const Options&... options) {
  reference::argmin(x, index, layout, Axis, options..., detail::block_size<BlockSize>{});
}

template <class T, class Value, class... Options>
void amax(const T* x, Value* value, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::extremum_call("amax", detail::direction::greatest, x, value, detail::no_output, layout, reduced,
                               options...);
}

template <class T, class Value, class... Options>
void amin(const T* x, Value* value, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::extremum_call("amin", detail::direction::least, x, value, detail::no_output, layout, reduced,
                               options...);
}

template <class T, class Value, class Index, class... Options>
void max_with_index(const T* x, Value* value, Index* index, const detail::view& layout, const axes& reduced,
                    const Options&... options) {
  detail::loops::extremum_call("max_with_index", detail::direction::greatest, x, value, index, layout, reduced,
                               options...);
}

template <class T, class Value, class Index, class... Options>
void min_with_index(const T* x, Value* value, Index* index, const detail::view& layout, const axes& reduced,
                    const Options&... options) {
  detail::loops::extremum_call("min_with_index", detail::direction::least, x, value, index, layout, reduced,
                               options...);
}

template <class T, class Out, class... Options>
void softmax(const T* x, Out* y, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::softmax_call("softmax", false, x, y, layout, reduced, options...);
}

template <class T, class Out, class... Options>
void log_softmax(const T* x, Out* y, const detail::view& layout, const axes& reduced, const Options&... options) {
  detail::loops::softmax_call("log_softmax", true, x, y, layout, reduced, options...);
}

template <class T, class Out, class... Options>
void logsumexp(const T* x, Out* value, const detail::view& layout, const axes& reduced, const Options&... options) {
  using namespace detail;
  if constexpr (takes_softmax<T, Out>()) {
    const settings given = loops::gather<softmax_options>(options...);
    loops::logsumexp(x, value, check_logsumexp("logsumexp", x, value, layout, reduced, given), given);
  }
}

template <class T, class Index, class Out, class... Options>
void argmax_logprob(const T* x, Index* index, Out* logprob, const detail::view& layout, const axes& reduced,
                    const Options&... options) {
  using namespace detail;
  if constexpr (takes_softmax<T, Out>() && takes_index<Index>()) {
    const settings given = loops::gather<softmax_options>(options...);
    const tensor input = check_extremum("argmax_logprob", x, logprob, index, layout, reduced, given);
    loops::argmax_logprob(x, index, logprob, input, given);
  }
}

template <class T, class Out, class... Options>
void min_softmax(const T* x, Out* y, const detail::view& layout, reduce_axis folded, softmax_axis normalized,
                 const Options&... options) {
  detail::loops::fused_call("min_softmax", detail::direction::least, x, y, layout, folded, normalized, options...);
}

template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Out, class... Options>
void min_softmax(const T* x, Out* y, const detail::view& layout, const Options&... options) {
  reference::min_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, options...,
                         detail::block_size<BlockSize>{});
}

template <class T, class Out, class... Options>
void max_softmax(const T* x, Out* y, const detail::view& layout, reduce_axis folded, softmax_axis normalized,
                 const Options&... options) {
  detail::loops::fused_call("max_softmax", detail::direction::greatest, x, y, layout, folded, normalized, options...);
}

template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Out, class... Options>
void max_softmax(const T* x, Out* y, const detail::view& layout, const Options&... options) {
  reference::max_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, options...,
                         detail::block_size<BlockSize>{});
}

template <class T, class Key, class... Options>
void argmax_keys(const T* shard, Key* keys, const detail::view& layout, const axes& reduced,
                 const Options&... options) {
  detail::loops::keys_call("argmax_keys", detail::direction::greatest, shard, keys, layout, reduced, options...);
}

template <class T, class Key, class... Options>
void argmin_keys(const T* shard, Key* keys, const detail::view& layout, const axes& reduced,
                 const Options&... options) {
  detail::loops::keys_call("argmin_keys", detail::direction::least, shard, keys, layout, reduced, options...);
}

template <class Key, class Index>
void indices_from_keys(const Key* keys, Index* index, detail::integer count, const void* /*stream*/ = nullptr) {
  using namespace detail;
  if constexpr (takes_keys<float, Key>() && takes_index<Index>()) {
    check_decoding("indices_from_keys", keys, index, count.value);
    for (int64_t i = 0; i < count.value; ++i) {
      index[i] = static_cast<Index>(keys[i] == 0 ? -1 : loops::indices_in_key - 1 - keys[i] % loops::indices_in_key);
    }
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::reference

#include <axisfold/detail/restore_macros.hpp>
