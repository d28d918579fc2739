// A floating-point sum that carries its own rounding error along, as in Kahan's summation. Its error then stays at a
// few units in the last place of the terms' magnitudes, however many terms there are.
#pragma once

#include <axisfold/detail/ops/convert.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Real>
struct alignas(2 * sizeof(Real)) compensated {
  Real high;
  Real low;  ///< What rounding has kept out of `high`.

  [[nodiscard]] AXISFOLD_DEVICE Real value() const { return high + low; }

  [[nodiscard]] AXISFOLD_DEVICE compensated plus(Real term) const {
    const Real corrected = term + low;
    const Real sum = high + corrected;
    // An infinite sum would leave NaN as its error, which the next term would spread.
    return {sum, is_finite(sum) ? corrected - (sum - high) : 0};
  }

  [[nodiscard]] AXISFOLD_DEVICE compensated plus(const compensated& other) const { return plus(other.value()); }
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
