// The extremes that a fused call feeds to its softmax. No index or sign of zero survives a softmax, so the hardware's
// maximum serves, at less than half the cost of an order's keys.
#pragma once

#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/ops/real.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Follows one line in each lane of a word. A NaN stays.
template <class Format>
class running_extremes {
 public:
  using word = word_of<Format>;

  running_extremes() = default;
  explicit running_extremes(direction wanted) : negate_(wanted == direction::least ? sign_bits<Format> : 0) {}

  AXISFOLD_DEVICE void add(word elements) {
    elements ^= negate_;
    if constexpr (has_packed_maximum<Format>) {
      best_ = packed_maximum<Format>(best_, elements);
    } else {
      AXISFOLD_UNROLL
      for (int shift = 0; shift < 8 * int{sizeof(word)}; shift += 8 * int{sizeof(Format)}) {
        const auto offered = to_real<Format>(static_cast<bits>(elements >> shift));
        if (offered > to_real<Format>(static_cast<bits>(best_ >> shift)) || std::isnan(offered)) {
          best_ ^= (best_ ^ elements) & word{static_cast<bits>(~word{0})} << shift;
        }
      }
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE word result() const { return best_ ^ negate_; }

 private:
  using bits = bits_of<Format>;

  word negate_ = 0;
  word best_ = minus_infinities<Format>;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
