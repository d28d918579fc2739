// sum and mean.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/collectives.cuh>
#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
struct real_sum : default_hooks<real_sum<T>> {
  using real = real_of<T>;
  using state = unbounded_sum<real>;
  static constexpr bool uses_indices = false;
  static constexpr bool has_padding = true;

  bool averages;
  real repeats;

  AXISFOLD_DEVICE static state identity() { return {}; }
  AXISFOLD_DEVICE static state combine(const state& a, const state& b) { return a.plus(b); }
  AXISFOLD_DEVICE static T padding() { return convert<T>(0.0F); }

  [[nodiscard]] AXISFOLD_DEVICE real finish(const state& total, int64_t count) const {
    return averages ? total.over(static_cast<real>(count)) : total.times(1) * repeats;
  }

  // A batch and a team have so few terms that they need no compensation.

  template <class Batch>
  AXISFOLD_DEVICE static auto as_term(const Batch& x) {
    return [&](real factor) { return pairwise_sum<Batch::size>([&](int i) { return to_real(x[i]) * factor; }); };
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(const state& mine, const Team& team) {
    const real whole = team.total(mine.times(1));
    // Every team of a warp has to take part in an exchange, so they add again together.
    if (!any_in_warp(!is_finite(whole))) return {whole};
    const real shrunk = team.total(mine.times(state::shrink));
    return is_finite(whole) ? state{whole} : state{shrunk, 0, true};
  }

  class accumulator {
   public:
    template <class Op>
    AXISFOLD_DEVICE explicit accumulator(const Op& /*op*/) {}

    template <class Op, class Batch>
    AXISFOLD_DEVICE void add(const Op& op, const Batch& x, const places& /*at*/) {
      total_.add(op.as_term(x));
    }

    template <class Op>
    [[nodiscard]] AXISFOLD_DEVICE state total(const Op& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      return total_;
    }

   private:
    state total_;
  };
};

/// The state is unsigned, so that it wraps modulo 2^64.
template <class T>
struct integer_sum : default_hooks<integer_sum<T>> {
  using state = uint64_t;
  static constexpr bool uses_indices = false;
  static constexpr bool has_padding = true;

  state repeats;

  AXISFOLD_DEVICE static state identity() { return 0; }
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
