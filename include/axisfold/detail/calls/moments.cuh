// var_mean, by Chan's rule for merging means and squared deviations.
//
// The mean is kept to twice the usual precision. Where it is large and the deviations are small, a plain one would
// round by more than they are worth.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/collectives.cuh>
#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
struct moments : default_hooks<moments<T>> {
  using real = real_of<T>;
  static constexpr bool uses_indices = false;
  static constexpr int most_in_turn = sizeof(real) == 8 ? 4 : 128;
  static constexpr bool uses_count = false;  ///< Its state has one.

  struct state {
    compensated<real> mean;
    int64_t count;
    unbounded_sum<real> squares;         ///< Of the deviations from the mean.
    real unused[sizeof(real) / 4] = {};  ///< It stands where there would be padding, as `is_shrunk` does.
  };

  double correction;

  AXISFOLD_DEVICE static state identity() { return {{0, 0}, 0, {}}; }

  /// The smaller part moves the mean of the larger one, so that the rounding of that move is small too.
  AXISFOLD_DEVICE static state combine(const state& a, const state& b) {
    state large = a;
    state little = b;
    if (a.count < b.count) {  // A choice between references would put both states in local memory.
      large = b;
      little = a;
    }
    return absorb(large, little);
  }

  /// A few sums are much quicker than a merge at each step. The first is around the first lane's mean, so its rounding
  /// follows that lane's elements, which may be the largest by far. It only gives a centre for the others.
  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    const auto own_count = static_cast<uint32_t>(lesser<int64_t>(mine.count, 1 << 26));
    const uint32_t count = team.total(own_count);
    const pair_of<real, uint32_t> first = team.first(pair_of<real, uint32_t>{mine.mean.high, own_count});
    const real share = static_cast<real>(own_count) * reciprocal_of(static_cast<real>(greater(count, 1U)));
    const auto gap_from = [&](real point) { return (mine.mean.high - point) + mine.mean.low; };
    const real centre = first.first + team.total(gap_from(first.first) * share);
    const real gap = gap_from(centre);
    const real move = team.total(gap * share);
    const real around_centre = team.total(std::fma(gap * static_cast<real>(own_count), gap, mine.squares.times(1)));
    const real squares = std::fma(-move * static_cast<real>(count), move, around_centre);
    // Every team of a warp has to take part in an exchange, so they merge again together.
    const bool suits = is_finite(squares) && count < 1 << 26 && count / 64 <= first.second;
    const state summed{compensated<real>{centre, 0}.plus_finite(move), count, {squares}};
    if (!any_in_warp(!suits)) return summed;
    const state merged = default_hooks<moments>::combine_team(mine, team);
    if (suits) return summed;
    return merged;
  }

  [[nodiscard]] AXISFOLD_DEVICE pair_of<real, real> finish(const state& total, int64_t /*count*/) const {
    const int64_t count = total.count;
    const auto divisor = static_cast<real>(static_cast<double>(count) - correction);
    return {count > 0 && divisor > 0 ? total.squares.over(divisor) : not_a_number<real>,
            count > 0 ? total.mean.value() : not_a_number<real>};
  }

  /// Takes a batch's deviations from the mean so far, which the first element starts.
  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const moments& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const moments& /*op*/, const Batch& x, const places& /*at*/) {
      const real high = count_ == 0 ? to_real(x[0]) : mean_.high;
      const auto deviation = [&](int i) { return to_real(x[i]) - high; };
      const real from_high = pairwise_sum<Batch::size>(deviation);
      const real from_mean = std::fma(real{-Batch::size}, mean_.low, from_high);
      const real move = from_mean * reciprocal_of(static_cast<real>(count_ + Batch::size));
      // The squares around `high`, less what its low part and the move of the mean account for.
      real term = -mean_.low * (from_high + from_mean);
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) term = std::fma(deviation(i), deviation(i), term);
      if (!squares_.try_add(std::fma(-from_mean, move, term))) return add_singly(x);
      mean_ = compensated<real>{high, mean_.low}.plus_finite(move);
      count_ += Batch::size;
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const moments& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      return {mean_, count_, squares_};
    }

   private:
    /// For squares that overflow, and elements that are not finite.
    template <class Batch>
    AXISFOLD_DEVICE void add_singly(Batch rest) {
      AXISFOLD_NO_UNROLL
      for (int i = 0; i < Batch::size; ++i, ++count_, shift_in(rest, rest[0])) {
        const real x = to_real(rest[0]);
        const state both = absorb({mean_, count_, squares_}, {{x, 0}, 1, {is_finite(x) ? 0 : not_a_number<real>}});
        mean_ = both.mean;
        squares_ = both.squares;
      }
    }

    compensated<real> mean_{0, 0};
    unbounded_sum<real> squares_;
    int count_ = 0;
  };

 private:
  AXISFOLD_DEVICE static state absorb(const state& large, const state& little) {
    const int64_t count = large.count + little.count;
    const real share = static_cast<real>(little.count) * reciprocal_of(static_cast<real>(greater<int64_t>(count, 1)));
    const real gap = (little.mean.high - large.mean.high) + (little.mean.low - large.mean.low);
    state both{large.mean.plus(gap * share), count, large.squares};
    // Infinities then add as they would in a sum, and means that are too far apart to subtract do not overflow.
    if (!is_finite(gap)) both.mean = {large.mean.value() * (1 - share) + little.mean.value() * share, 0};
    both.squares.add([&](real factor) {
      return std::fma(gap * factor * share * static_cast<real>(large.count), gap, little.squares.times(factor));
    });
    return both;
  }
};

template <class Reducer, class Input, class Variance, class Mean>
failure enqueue(const moments_call& /*call*/, const Reducer& lines, const Input& x, Variance* variance, Mean* mean) {
  // Repeats multiply the squares and the count alike, so they only dilute the correction.
  const Reducer distinct = lines.without_repeats(x);
  const moments<element_of<Input>> op{{}, lines.options.correction / static_cast<double>(distinct.repeats)};
  return distinct.reduce(x, op, pair_store<real_store_for<Input>>(variance, mean));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
