// Turns a harness::call into the typed call. The includer names the namespace `library`: the device calls, or the
// reference.
#pragma once

#include "call.hpp"

namespace harness {
// NOLINTNEXTLINE(misc-anonymous-namespace-in-header): the two libraries' copies must not merge.
namespace {

template <class T, class Index>
void dispatch_by_order(const call& it, const T* x, T* values, Index* indices, cudaStream_t stream) {
  const auto view = it.view();
  const axisfold::axes axes(it.axes);
  // clang-format off
  switch (it.operation) {
    case op::argmax: return library::argmax(x, indices, view, axes, stream, it.options);
    case op::argmin: return library::argmin(x, indices, view, axes, stream, it.options);
    case op::amax: return library::amax(x, values, view, axes, stream, it.options);
    case op::amin: return library::amin(x, values, view, axes, stream, it.options);
    case op::max_with_index: return library::max_with_index(x, values, indices, view, axes, stream, it.options);
    case op::min_with_index: return library::min_with_index(x, values, indices, view, axes, stream, it.options);
    default: break;
  }
  // clang-format on
  if constexpr (sizeof(T) <= 4 && sizeof(Index) == 8) {
    if (it.operation == op::argmax_keys) return library::argmax_keys(x, indices, view, axes, stream, it.options);
    if (it.operation == op::argmin_keys) return library::argmin_keys(x, indices, view, axes, stream, it.options);
  }
  throw std::invalid_argument("there is no " + to_string(it));
}

template <class T, class Out, class Index>
void dispatch_softmax(const call& it, const T* x, Out* y, Index* indices, cudaStream_t stream) {
  const auto view = it.view();
  if (it.is_fused()) {
    const axisfold::reduce_axis folded{it.axes.at(0)};
    const axisfold::softmax_axis normalized{it.axes.at(1)};
    if (it.operation == op::min_softmax) {
      return library::min_softmax(x, y, view, folded, normalized, stream, it.options);
    }
    return library::max_softmax(x, y, view, folded, normalized, stream, it.options);
  }
  const axisfold::axes axes(it.axes);
  if (it.operation == op::softmax) return library::softmax(x, y, view, axes, stream, it.options);
  if (it.operation == op::log_softmax) return library::log_softmax(x, y, view, axes, stream, it.options);
  if (it.operation == op::logsumexp) return library::logsumexp(x, y, view, axes, stream, it.options);
  library::argmax_logprob(x, indices, y, view, axes, stream, it.options);
}

template <class T, class Index>
void dispatch_indexed(const call& it, const operands& memory, cudaStream_t stream) {
  const auto* x = static_cast<const T*>(memory.x);
  auto* indices = static_cast<Index*>(memory.indices);
  if constexpr (axisfold::detail::is_softmax_pair<T, float>) {
    if (it.float_output) return dispatch_softmax(it, x, static_cast<float*>(memory.values), indices, stream);
  }
  if constexpr (axisfold::detail::is_softmax_pair<T, T>) {
    if (it.is_softmax_family()) return dispatch_softmax(it, x, static_cast<T*>(memory.values), indices, stream);
  }
  dispatch_by_order(it, x, static_cast<T*>(memory.values), indices, stream);
}

template <class T>
void dispatch(const call& it, const operands& memory, cudaStream_t stream) {
  if (it.narrow_index) return dispatch_indexed<T, std::int32_t>(it, memory, stream);
  dispatch_indexed<T, int64_t>(it, memory, stream);
}

}  // namespace
}  // namespace harness
