// reduce and reduce_map. A caller's operator gets the default hooks, and with them every geometry.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/contract/check_operator.hpp>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Op>
struct adopted : default_hooks<adopted<Op>> {
  using state = typename Op::state;

  Op op;

  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return op.identity(); }
  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const { return op.combine(a, b); }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE state lift(const T& x, int64_t index) const {
    return op.lift(x, index);
  }

  [[nodiscard]] AXISFOLD_DEVICE typename finished<Op>::type finish(const state& total,
                                                                   [[maybe_unused]] int64_t count) const {
    if constexpr (has_finish<Op>) {
      return op.finish(total, count);
    } else {
      return total;
    }
  }
};

template <class Op, class Reducer, class Input, class Out>
failure enqueue([[maybe_unused]] const reduce_call<Op>& call, [[maybe_unused]] const Reducer& lines,
                [[maybe_unused]] const Input& x, [[maybe_unused]] Out* value) {
  if constexpr (reduces<Op, element_of<Input>, Out>()) {
    return lines.reduce(x, adopted<Op>{{}, call.op}, line_store(value));
  } else {
    return {};
  }
}

template <class Op, class Function, class Reducer, class Input, class Out>
failure enqueue([[maybe_unused]] const reduce_map_call<Op, Function>& call, [[maybe_unused]] const Reducer& lines,
                [[maybe_unused]] const Input& x, [[maybe_unused]] Out* y) {
  if constexpr (reduces_and_maps<Op, Function, element_of<Input>, Out>()) {
    return lines.reduce(x, adopted<Op>{{}, call.op}, element_store<Out, Function>{{}, y, call.function});
  } else {
    return {};
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
