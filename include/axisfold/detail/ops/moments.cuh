// var_mean, by Chan's rule for merging means and squared deviations.
//
// The mean is kept to twice the usual precision. Where it is large and the deviations are small, a plain one would
// round by more than they are worth.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/ops/compensated.cuh>
#include <axisfold/detail/ops/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
struct moments : default_hooks<moments<T>> {
  using real = real_of<T>;
  static constexpr bool uses_indices = false;

  struct state {
    compensated<real> mean;
    compensated<real> squares;  ///< The sum of the squared deviations from the mean.
    int64_t count;
  };

  double correction;

  AXISFOLD_DEVICE static state identity() { return {{0, 0}, {0, 0}, 0}; }

  AXISFOLD_DEVICE static state lift(T x, int64_t /*index*/) { return lift_batch(plain_batch<T, 1>{{x}}, {}); }

  /// Deviations are taken from the first element, so they are exact where the elements are close.
  template <class Batch>
  AXISFOLD_DEVICE static state lift_batch(const Batch& x, const places& /*at*/) {
    const real shift = is_finite(to_real(x[0])) ? to_real(x[0]) : 0;
    const auto shifted = [&](int i) { return to_real(x[i]) - shift; };
    const real offset = pairwise_sum<Batch::size>(shifted) * (real{1} / Batch::size);
    real squares = -real{0};
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) squares = std::fma(shifted(i) - offset, shifted(i) - offset, squares);
    return {{shift, offset}, {squares, -real{0}}, Batch::size};
  }

  /// The smaller part moves the mean of the larger one, so that the rounding of that move is small too.
  AXISFOLD_DEVICE static state combine(const state& a, const state& b) {
    return a.count < b.count ? absorb(b, a) : absorb(a, b);
  }

  [[nodiscard]] AXISFOLD_DEVICE pair_of<real, real> finish(const state& total, int64_t count) const {
    const auto divisor = static_cast<real>(static_cast<double>(count) - correction);
    return {count > 0 && divisor > 0 ? total.squares.value() / divisor : not_a_number<real>,
            count > 0 ? total.mean.value() : not_a_number<real>};
  }

  /// Chan's rule is slow, so a run of elements first adds up plain deviations from the mean so far. A run is never much
  /// longer than what came before it, which keeps that mean from being far off in comparison.
  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const moments& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const moments& op, const Batch& x, const places& at) {
      if (count_ >= limit_) {
        total_ = limit_ == 0 ? lift_batch(x, at) : total(op, {}, 0);
        const bool was_first = limit_ == 0;
        shift_ = is_finite(total_.mean.value()) ? total_.mean.value() : 0;
        limit_ = was_first ? lesser(8 * Batch::size, longest_run) : longest_run;
        count_ = 0;
        sum_ = squares_ = 0;
        if (was_first) return;
      }
      const auto shifted = [&](int i) { return to_real(x[i]) - shift_; };
      count_ += Batch::size;
      sum_ += pairwise_sum<Batch::size>(shifted);
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) squares_ = std::fma(shifted(i), shifted(i), squares_);
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const moments& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      if (count_ == 0) return total_;
      const real offset = sum_ * reciprocal_of(static_cast<real>(count_));
      const real squares = std::fma(-offset, sum_, squares_);
      return combine(total_, {{shift_, offset}, {squares < 0 ? 0 : squares, 0}, count_});
    }

   private:
    static constexpr int longest_run = 64;

    state total_ = identity();
    real shift_ = 0;
    real sum_ = 0;
    real squares_ = 0;
    int count_ = 0;
    int limit_ = 0;
  };

 private:
  AXISFOLD_DEVICE static state absorb(const state& large, const state& little) {
    const int64_t count = large.count + little.count;
    const real share = static_cast<real>(little.count) * reciprocal_of(static_cast<real>(greater<int64_t>(count, 1)));
    const real gap = (little.mean.high - large.mean.high) + (little.mean.low - large.mean.low);
    const real move = gap * share;
    // Infinities add as they would in a sum.
    const auto mean = large.mean.plus(is_finite(gap) ? move : little.mean.value());
    return {mean, large.squares.plus(std::fma(move * static_cast<real>(large.count), gap, little.squares.value())),
            count};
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
