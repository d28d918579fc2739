// A floating-point sum that carries its own rounding error along, as in Kahan's summation. Its error then stays at a
// few units in the last place of the terms' magnitudes, however many terms there are.
#pragma once

#include <axisfold/detail/device/convert.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Real>
struct alignas(2 * sizeof(Real)) compensated {
  Real high;
  Real low;  ///< What rounding has kept out of `high`.

  [[nodiscard]] AXISFOLD_DEVICE Real value() const { return high + low; }

  /// For a sum that stays finite.
  [[nodiscard]] AXISFOLD_DEVICE compensated plus_finite(Real term) const {
    const Real corrected = term + low;
    const Real sum = high + corrected;
    return {sum, corrected - (sum - high)};
  }

  /// An infinite sum would leave NaN as its error, which the next term would spread.
  [[nodiscard]] AXISFOLD_DEVICE compensated plus(Real term) const {
    const compensated sum = plus_finite(term);
    return {sum.high, is_finite(sum.high) ? sum.low : 0};
  }
};

/// A compensated sum that does not overflow on its way. Where it would, it goes on 2^64 times smaller.
///
/// Terms are given as functions: `term(factor)` is the term times that power of two. The term multiplies before it does
/// anything that could overflow.
template <class Real>
struct unbounded_sum {
  static constexpr Real shrink = 0x1p-64;
  static constexpr Real root_of_shrink = 0x1p-32;

  Real high = 0;
  Real low = -Real{0};          ///< Unlike 0, -0 costs no addition.
  bits_of<Real> is_shrunk = 0;  ///< A bool would leave padding, which initcheck reports when a partial is read.

  /// Adds a term as it is, unless the sum is shrunk or would overflow. Returns whether it has.
  AXISFOLD_DEVICE bool try_add(Real term) {
    const auto sum = compensated<Real>{high, low}.plus_finite(term);
    if (is_shrunk != 0 || !is_finite(sum.high)) return false;
    *this = {sum.high, sum.low};
    return true;
  }

  template <class Term>
  AXISFOLD_DEVICE void add(Term term) {
    if (try_add(term(Real{1}))) return;
    const Real factor = is_shrunk != 0 ? 1 : shrink;
    const auto shrunk = compensated<Real>{high * factor, low * factor}.plus(term(shrink));
    *this = {shrunk.high, shrunk.low, 1};
  }

  [[nodiscard]] AXISFOLD_DEVICE unbounded_sum plus(const unbounded_sum& other) const {
    unbounded_sum total = *this;
    total.add([&](Real factor) { return other.times(factor); });
    return total;
  }

  [[nodiscard]] AXISFOLD_DEVICE Real times(Real factor) const { return (high + low) * (factor * growth()); }
  [[nodiscard]] AXISFOLD_DEVICE Real over(Real divisor) const { return (high + low) / divisor * growth(); }

 private:
  [[nodiscard]] AXISFOLD_DEVICE Real growth() const { return is_shrunk != 0 ? 1 / shrink : 1; }
};

/// Adds term(First) and the `Count` - 1 after it in pairs, which has a shorter chain of roundings than a loop.
template <int Count, int First = 0, class Term>
AXISFOLD_DEVICE auto pairwise_sum(Term term) {
  if constexpr (Count == 1) {
    return term(First);
  } else {
    return pairwise_sum<Count / 2, First>(term) + pairwise_sum<Count - Count / 2, First + Count / 2>(term);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
