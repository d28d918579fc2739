// The operator of the softmax family: the sum of exp(scale * (x - pivot)) over a line, with a pivot near its maximum.
//
// Special values need no branch. The pivot is always finite, so -inf adds 0, +inf makes the sum +inf, and NaN
// makes it NaN.
#pragma once

#include <axisfold/detail/contract/settings.hpp>
#include <axisfold/detail/device/bit_patterns.cuh>
#include <axisfold/detail/device/convert.cuh>
#include <axisfold/detail/device/operator.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

inline constexpr double log2_of_e = 1.4426950408889634;

/// 2^x for an x up to 1/2 in size, by the Taylor series up to x^11. Times 11!, its coefficients are small integers,
/// which fit into the instructions and so need no registers.
AXISFOLD_DEVICE double power_of_two_near_zero(double x) {
  constexpr double log_of_2 = 0.6931471805599453;
  double coefficient = 1;
  double series = 1;
  AXISFOLD_UNROLL
  for (int power = 11; power > 1; --power) series = std::fma(series, x * log_of_2, coefficient *= power);
  return std::fma(series, x * (log_of_2 / coefficient), 1.0);
}

/// Within 1e-14, for exponents up to 1000, +inf and NaN. CUDA's exp2 branches, which makes the kernels spill registers.
AXISFOLD_DEVICE double power_of_two(double exponent) {
  const double whole = std::rint(exponent);
  const uint64_t whole_in_low_bits = bit_cast<uint64_t>(whole + 0x1.8p52);
  const uint64_t power = bit_cast<uint64_t>(power_of_two_near_zero(exponent - whole)) + (whole_in_low_bits << 52);
  return std::fabs(exponent) <= 1000 ? bit_cast<double>(power) : exponent < 0 ? 0 : exponent;
}

/// Differences are taken between halves, where they cannot overflow.
template <class Real>
AXISFOLD_DEVICE Real half_gap(Real x, Real half_pivot) {
  return std::fma(x, Real{0.5}, -half_pivot);
}

/// The greatest element that is not NaN.
template <class Batch>
AXISFOLD_DEVICE auto top_of(const Batch& x) {
  using element = typename Batch::element;
  if constexpr (has_packed_maximum<element> && is_half<element> && Batch::size > 2 && Batch::size % 2 == 0) {
    word_batch<element, 2> tops{{x.words[0]}};
    AXISFOLD_UNROLL
    for (int i = 1; i < Batch::word_count; ++i) {
      tops.words[0] = packed_maximum<element, false>(tops.words[0], x.words[i]);
    }
    return top_of(tops);
  } else {
    auto top = to_real(x[0]);
    AXISFOLD_UNROLL
    for (int i = 1; i < Batch::size; ++i) top = std::fmax(top, to_real(x[i]));
    return top;
  }
}

/// `Result::of(operator, state)` makes a line's result.
template <class T, class Result>
struct exp_sum : default_hooks<exp_sum<T, Result>> {
  using real = real_of<T>;
  static constexpr bool uses_indices = false;
  static constexpr bool uses_count = false;
  static constexpr int most_in_turn = sizeof(real) == 8 ? 4 : 128;
  static constexpr bool has_padding = true;

  struct alignas(2 * sizeof(real)) state {
    real half_pivot;
    real sum;
  };

  real twice_scale;  ///< Turns half a difference into a natural exponent.
  real rate;         ///< Turns it into a binary one.
  const float* line_scales;
  bool only_checks_scales;

  /// With a bias, the source has applied the scale.
  static exp_sum of(const settings& options) {
    const auto scale = static_cast<real>(lesser<double>(options.scale, largest_of<real>));
    exp_sum made = scaled_by(options.bias ? 1 : scale);
    made.line_scales = options.line_scales ? options.line_scales->per_line : nullptr;
    made.only_checks_scales = options.bias.has_value();
    return made;
  }

  [[nodiscard]] AXISFOLD_DEVICE exp_sum for_line(int64_t number) const {
    if (line_scales == nullptr) return *this;
    const float scale = line_scales[number];
    return is_valid_scale(scale) ? scaled_by(only_checks_scales ? 1 : scale)
                                 : exp_sum{{}, not_a_number<real>, not_a_number<real>, nullptr, false};
  }

  AXISFOLD_DEVICE static state identity() { return {-largest_of<real> / 2, 0}; }

  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const {
    const state high = a.half_pivot < b.half_pivot ? b : a;
    const state low = a.half_pivot < b.half_pivot ? a : b;
    return {high.half_pivot, std::fma(low.sum, weight(low.half_pivot - high.half_pivot), high.sum)};
  }

  [[nodiscard]] AXISFOLD_DEVICE Result finish(const state& total, int64_t /*count*/) const {
    return Result::of(*this, total);
  }

  AXISFOLD_DEVICE static T padding() { return bit_cast<T>(bits_of<T>{bit_patterns<T>::minus_infinity}); }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    const real half_pivot = team.greatest(mine.half_pivot);
    return {half_pivot, team.total(mine.sum * weight(mine.half_pivot - half_pivot))};
  }

  /// The pivot for elements whose greatest is `top`.
  AXISFOLD_DEVICE static real half_pivot_at(real top) {
    return std::fmin(std::fmax(top, -largest_of<real>), largest_of<real>) / 2;
  }

  [[nodiscard]] AXISFOLD_DEVICE real weight(real half_difference) const { return power_of_two(half_difference * rate); }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE real add_weights(real sum, const Batch& x, real half_pivot) const {
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) sum += weight(half_gap<real>(to_real(x[i]), half_pivot));
    return sum;
  }

  /// With the greatest element as the pivot, a map's exponentials are the same ones, and the compiler reuses them.
  template <class Fragment>
  AXISFOLD_DEVICE static state lift_line(const exp_sum& op, const Fragment& x) {
    if constexpr (is_masked<Fragment>) {
      return lift_line(op, x.filled_with(padding()));
    } else {
      const real half_pivot = half_pivot_at(top_of(x));
      return {half_pivot, op.add_weights(0, x, half_pivot)};
    }
  }

  /// Keeps its pivot from batch to batch, which saves an exponential for each.
  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const exp_sum& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const exp_sum& op, const Batch& x, const places& /*at*/) {
      const real top = std::fmin(top_of(x), largest_of<real>);
      // The pivot moves only when that shrinks the sum 256 times, so it moves rarely and its rounding errors die away.
      // One move is enough. But an `if` loses its branch, and the compiler then puts off some loads of a turn until
      // here.
      AXISFOLD_NO_UNROLL
      while (half_gap(top, half_pivot_) * op.rate > 8) move_pivot(op, top * real{0.5});

      const real term = op.add_weights(-excess_, x, half_pivot_);
      // This is Kahan's summation. fmin drops the NaN that an infinite sum would leave as its excess.
      const real next = sum_ + term;
      excess_ = std::fmin((next - sum_) - term, largest_of<real>);
      sum_ = next;
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const exp_sum& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      return {half_pivot_, sum_};
    }

   private:
    AXISFOLD_DEVICE void move_pivot(const exp_sum& op, real half_pivot) {
      const real shrink = op.weight(half_pivot_ - half_pivot);
      sum_ *= shrink;
      excess_ *= shrink;
      half_pivot_ = half_pivot;
    }

    real half_pivot_ = -largest_of<real> / 2;
    real sum_ = 0;
    real excess_ = 0;
  };

 private:
  /// The bounds keep the rate from becoming 0 or infinite, either of which would multiply into a NaN.
  AXISFOLD_HOST_DEVICE static exp_sum scaled_by(real scale) {
    const real twice = 2 * clamp(scale, least_normal<real>, largest_of<real> / 4);
    return {{}, twice, twice * static_cast<real>(log2_of_e), nullptr, false};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
