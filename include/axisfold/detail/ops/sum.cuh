// sum and mean.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/ops/compensated.cuh>
#include <axisfold/detail/ops/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
struct real_sum : default_hooks<real_sum<T>> {
  using real = real_of<T>;
  using state = compensated<real>;
  static constexpr bool uses_indices = false;
  static constexpr bool has_padding = true;

  bool averages;
  real repeats;

  AXISFOLD_DEVICE static state identity() { return {0, 0}; }
  AXISFOLD_DEVICE static state lift(T x, int64_t /*index*/) { return {to_real(x), -real{0}}; }
  AXISFOLD_DEVICE static state combine(state a, state b) { return a.plus(b); }
  AXISFOLD_DEVICE static T padding() { return convert<T>(0.0F); }

  [[nodiscard]] AXISFOLD_DEVICE real finish(state total, int64_t count) const {
    return averages ? total.value() / static_cast<real>(count) : total.value() * repeats;
  }

  // A batch and a team have so few terms that they need no compensation. Unlike 0, -0 costs no addition later.

  template <class Batch>
  AXISFOLD_DEVICE static state lift_batch(const Batch& x, const places& /*at*/) {
    return {pairwise_sum<Batch::size>([&](int i) { return to_real(x[i]); }), -real{0}};
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(state mine, const Team& team) {
    return {team.total(mine.value()), -real{0}};
  }
};

/// The state is unsigned, so that it wraps modulo 2^64.
template <class T>
struct integer_sum : default_hooks<integer_sum<T>> {
  using state = uint64_t;
  static constexpr bool uses_indices = false;
  static constexpr bool has_padding = true;

  state repeats;

  AXISFOLD_DEVICE static state identity() { return 0; }
  AXISFOLD_DEVICE static state lift(T x, int64_t /*index*/) { return static_cast<state>(x); }
  AXISFOLD_DEVICE static state combine(state a, state b) { return a + b; }
  AXISFOLD_DEVICE static T padding() { return T{}; }
  [[nodiscard]] AXISFOLD_DEVICE state finish(state total, int64_t /*count*/) const { return total * repeats; }

  /// Narrow elements add up in 32 bits first.
  template <class Batch>
  AXISFOLD_DEVICE static state lift_batch(const Batch& x, const places& /*at*/) {
    using term = std::conditional_t<sizeof(T) <= 2, int, state>;
    return static_cast<state>(pairwise_sum<Batch::size>([&](int i) { return static_cast<term>(x[i]); }));
  }
};

template <class Reducer, class Input, class Out>
failure enqueue(const sum_call& /*call*/, const Reducer& lines, const Input& x, Out* value) {
  using element = element_of<Input>;
  const Reducer distinct = lines.without_repeats(x);
  if constexpr (std::is_integral_v<element>) {
    return distinct.reduce(x, integer_sum<element>{{}, static_cast<uint64_t>(distinct.repeats)}, line_store(value));
  } else {
    const real_sum<element> op{{}, false, static_cast<real_of<element>>(distinct.repeats)};
    return distinct.reduce(x, op, real_store_for<Input>(value));
  }
}

template <class Reducer, class Input, class Out>
failure enqueue(const mean_call& /*call*/, const Reducer& lines, const Input& x, Out* value) {
  return lines.without_repeats(x).reduce(x, real_sum<element_of<Input>>{{}, true, 1}, real_store_for<Input>(value));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
