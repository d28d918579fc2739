// var_mean, by Chan's rule for merging means and squared deviations.
//
// The mean is kept to twice the usual precision. Where it is large and the deviations are small, a plain one would
// round by more than they are worth.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Plain sums over a few elements, of their deviations from a `shift` that is likely to be near them.
template <class Real>
struct deviations {
  Real shift = 0;
  Real sum = -Real{0};
  Real squares = -Real{0};
  int count = 0;

  /// Adds element(0), element(1) and so on.
  template <int Count, class Element>
  [[nodiscard]] AXISFOLD_DEVICE deviations plus(Element element) const {
    const auto deviation = [&](int i) { return element(i) - shift; };
    Real more_squares = squares;
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) more_squares = std::fma(deviation(i), deviation(i), more_squares);
    return {shift, sum + pairwise_sum<Count>(deviation), more_squares, count + Count};
  }

  [[nodiscard]] AXISFOLD_DEVICE Real squares_around_mean(Real over_count) const {
    const Real rest = std::fma(-sum * over_count, sum, squares);
    return rest < 0 ? 0 : rest;
  }
};

template <class T>
struct moments : default_hooks<moments<T>> {
  using real = real_of<T>;
  static constexpr bool uses_indices = false;

  struct state {
    compensated<real> mean;
    int64_t count;
    unbounded_sum<real> squares;  ///< Of the deviations from the mean.
  };

  double correction;

  AXISFOLD_DEVICE static state identity() { return {{0, 0}, 0, {}}; }

  AXISFOLD_DEVICE static state lift(T x, int64_t /*index*/) {
    return {{to_real(x), 0}, 1, {is_finite(to_real(x)) ? 0 : not_a_number<real>}};
  }

  /// Deviations are taken from a first, rounded mean, and their sum then corrects it.
  template <class Batch>
  AXISFOLD_DEVICE static state lift_batch(const Batch& x, const places& /*at*/) {
    constexpr real over_count = real{1} / Batch::size;
    const auto run_of = [&](real factor) {
      const auto element = [&](int i) { return to_real(x[i]) * factor; };
      return deviations<real>{pairwise_sum<Batch::size>(element) * over_count}.template plus<Batch::size>(element);
    };
    if (const auto run = run_of(1); is_finite(run.squares)) return state_of(run, over_count);

    constexpr real root_of_shrink = 0x1p-32;
    const state shrunk = state_of(run_of(root_of_shrink), over_count);
    const real low = is_finite(shrunk.mean.low) ? shrunk.mean.low / root_of_shrink : 0;
    return {{shrunk.mean.high / root_of_shrink, low}, Batch::size, {shrunk.squares.high, 0, true}};
  }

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

  [[nodiscard]] AXISFOLD_DEVICE pair_of<real, real> finish(const state& total, int64_t count) const {
    const auto divisor = static_cast<real>(static_cast<double>(count) - correction);
    return {count > 0 && divisor > 0 ? total.squares.over(divisor) : not_a_number<real>,
            count > 0 ? total.mean.value() : not_a_number<real>};
  }

  /// Chan's rule is slow, so a run of elements first adds up plain deviations from a shift. A run is never much longer
  /// than what came before it, which keeps the shift from being far off in comparison.
  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const moments& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const moments& /*op*/, const Batch& x, const places& at) {
      bool joins_run = false;
      if (limit_ != 0) {
        const auto longer = run_.template plus<Batch::size>([&](int i) { return to_real(x[i]); });
        joins_run = is_finite(longer.squares);
        if (joins_run) run_ = longer;
        if (joins_run && run_.count < limit_) return;
      }
      const state part = joins_run ? state_of_run() : lift_batch(x, at);
      total_ = limit_ == 0 ? part : combine(total_, part);
      if (joins_run || limit_ == 0) start_run(lesser(most_additions * Batch::size, longest_run));
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const moments& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      return run_.count == 0 ? total_ : combine(total_, state_of_run());
    }

   private:
    /// A run's sums are not compensated, and more additions could take its mean out of bounds.
    static constexpr int most_additions = 4 * sizeof(real);
    static constexpr int longest_run = 64;

    [[nodiscard]] AXISFOLD_DEVICE state state_of_run() const {
      return state_of(run_, reciprocal_of(static_cast<real>(run_.count)));
    }

    /// Deviations round by as much as their shift does, which the mean must not show if the next elements are small.
    /// So the shift is 0 unless the mean so far dwarfs the spread, and a run with a shift only doubles the count.
    AXISFOLD_DEVICE void start_run(int longest) {
      const int count = static_cast<int>(total_.count);
      const real mean = total_.mean.value();
      const bool shifts = is_finite(mean) && !(mean * mean * static_cast<real>(count) < total_.squares.times(16));
      run_ = {shifts ? mean : 0};
      // Runs end at multiples of the longest, so that the threads of a warp soon end theirs together again.
      limit_ = lesser(lesser(count, longest) * (shifts ? 1 : 7), longest - count % longest);
    }

    state total_ = identity();
    deviations<real> run_;
    int limit_ = 0;
  };

 private:
  AXISFOLD_DEVICE static state state_of(const deviations<real>& run, real over_count) {
    return {{run.shift, run.sum * over_count}, run.count, {run.squares_around_mean(over_count)}};
  }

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
