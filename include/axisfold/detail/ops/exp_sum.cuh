// The operator of the softmax family: the sum of exp(scale * (x - pivot)) over a line, with a pivot near its maximum.
//
// Special values need no branch. The pivot is always finite, so -inf adds 0, +inf makes the sum +inf, and NaN
// makes it NaN.
#pragma once

#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/ops/real.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Format>
struct exp_sum {
  using format = Format;
  using real = real_of<Format>;

  struct alignas(2 * sizeof(real)) partial {
    real half_pivot;  ///< Differences are taken between halves, where they cannot overflow.
    real sum;
  };

  static constexpr int across_lanes = 1;
  static constexpr int max_steps = 1 << 30;
  static constexpr bool merges_atomically = false;
  static constexpr auto padding = static_cast<bits_of<Format>>(minus_infinities<Format>);  ///< It adds nothing.
  static constexpr auto log2_e = static_cast<real>(1.4426950408889634);

  real twice_scale;  ///< Turns half a difference into a natural exponent.
  real rate;         ///< Turns it into a binary one.
  const float* line_scales;

  static exp_sum of(const settings& options) {
    const auto scale = static_cast<real>(lesser<double>(options.scale, largest_real<real>));
    return scaled_by(scale, options.line_scales ? options.line_scales->per_line : nullptr);
  }

  [[nodiscard]] AXISFOLD_DEVICE exp_sum for_line(int64_t number) const {
    if (line_scales == nullptr) return *this;
    const float scale = line_scales[number];
    // By its bits, since fast math takes a subnormal for 0.
    const bool finite_and_positive = bit_cast<uint32_t>(scale) - 1 < 0x7F7FFFFFU;
    return finite_and_positive ? scaled_by(scale, nullptr) : exp_sum{not_a_number<real>, not_a_number<real>, nullptr};
  }

  AXISFOLD_DEVICE static partial identity() { return {-largest_real<real> / 2, 0}; }

  AXISFOLD_DEVICE static real half_gap(real x, real half_pivot) { return std::fma(x, real{0.5}, -half_pivot); }

  [[nodiscard]] AXISFOLD_DEVICE real weight(real half_gap) const { return power_of_two(half_gap * rate); }

  /// Of elements that are all at hand, so that the pivot need not move.
  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE partial total_of(const Batch& elements) const {
    const real half_pivot = std::fmin(std::fmax(top_of(elements), -largest_real<real>), largest_real<real>) / 2;
    return {half_pivot, add_weights(-real{0}, elements, half_pivot)};  // Unlike 0, -0 costs no addition.
  }

  [[nodiscard]] AXISFOLD_DEVICE partial lift(bits_of<Format> element, int64_t /*index*/) const {
    return total_of(batch<bits_of<Format>, 1>{{element}});
  }

  [[nodiscard]] AXISFOLD_DEVICE partial merge(const partial& a, const partial& b) const {
    const partial high = a.half_pivot < b.half_pivot ? b : a;
    const partial low = a.half_pivot < b.half_pivot ? a : b;
    return {high.half_pivot, std::fma(low.sum, weight(low.half_pivot - high.half_pivot), high.sum)};
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE partial pool(const partial& mine, const Team& team) const {
    const real half_pivot = team.greatest(mine.half_pivot);
    return {half_pivot, team.sum(mine.sum * weight(mine.half_pivot - half_pivot))};
  }

  /// The sum if a softmax can divide by it, else NaN.
  AXISFOLD_DEVICE static real normalizer(const partial& total) {
    return total.sum > 0 && total.sum < infinity<real> ? total.sum : not_a_number<real>;
  }

  /// Adds batches of one line's elements. Their positions do not matter, so it serves as `along` and as `across`.
  class along {
   public:
    template <class Batch, class... Position>
    AXISFOLD_DEVICE void add(const exp_sum& op, const Batch& elements, Position... /*position*/) {
      const real top = top_of(elements);
      // The pivot moves only when that shrinks the sum 256 times, so it moves rarely and its rounding errors die away.
      if (half_gap(top, half_pivot_) * op.rate > 8) move_pivot(op, std::fmin(top, largest_real<real>) / 2);

      const real term = op.add_weights(-excess_, elements, half_pivot_);
      // Kahan's summation. fmin drops the NaN that an infinite sum would leave as its excess.
      const real next = sum_ + term;
      excess_ = std::fmin((next - sum_) - term, largest_real<real>);
      sum_ = next;
    }

    template <class... Position>
    [[nodiscard]] AXISFOLD_DEVICE partial result(const exp_sum& /*op*/, Position... /*position*/) const {
      return {half_pivot_, sum_};
    }

   private:
    AXISFOLD_DEVICE void move_pivot(const exp_sum& op, real half_pivot) {
      const real shrink = op.weight(half_pivot_ - half_pivot);
      sum_ *= shrink;
      excess_ *= shrink;
      half_pivot_ = half_pivot;
    }

    real half_pivot_ = -largest_real<real> / 2;
    real sum_ = 0;
    real excess_ = 0;
  };

  template <int Lanes>
  using across = along;

 private:
  /// Passes over NaN.
  template <class Batch>
  AXISFOLD_DEVICE static real top_of(const Batch& elements) {
    real top = to_real<Format>(elements[0]);
    AXISFOLD_UNROLL
    for (int i = 1; i < Batch::size; ++i) top = std::fmax(top, to_real<Format>(elements[i]));
    return top;
  }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE real add_weights(real sum, const Batch& elements, real half_pivot) const {
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) sum += weight(half_gap(to_real<Format>(elements[i]), half_pivot));
    return sum;
  }

  /// The bounds keep the rate from becoming 0 or infinite, either of which would multiply into a NaN.
  AXISFOLD_HOST_DEVICE static exp_sum scaled_by(real scale, const float* line_scales) {
    const real twice = 2 * clamp(scale, least_normal<real>, largest_real<real> / 4);
    return {twice, twice * log2_e, line_scales};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
