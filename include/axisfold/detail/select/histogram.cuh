// Totals of integer weights in a group's shared memory. Integers add up the same in any order, so atomics do no harm.
#pragma once

#include <axisfold/detail/select/group.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The least right shift that turns each number from 0 to `greatest` into one of 2^`bin_shift` bins.
AXISFOLD_DEVICE int shift_for(uint64_t greatest, int bin_shift) {
  const auto high = static_cast<uint32_t>(greatest >> 32);
  const int bits = high != 0 ? highest_one(high) + 33 : highest_one(static_cast<uint32_t>(greatest) | 1) + 1;
  return greater(bits - bin_shift, 0);
}

template <class Weight>
class histogram {
 public:
  AXISFOLD_DEVICE histogram(const line_group& group, const bins_shape& shape) : group_(group), shape_(shape) {}

  [[nodiscard]] AXISFOLD_DEVICE uint32_t size() const { return 1U << shape_.shift; }
  AXISFOLD_DEVICE Weight operator[](uint32_t bin) const { return bins()[bin]; }

  /// No lane may still be using the bins.
  AXISFOLD_DEVICE void clear() const {
    group_.share_out(size(), [&](uint32_t i) { bins()[i] = 0; });
    group_.sync();
  }

  /// Returns the low word of what the bin held. Shared memory adds only 32 bits in hardware, so a wider weight carries
  /// by hand.
  AXISFOLD_DEVICE uint32_t add(uint32_t bin, Weight weight) const {  // NOLINT(modernize-use-nodiscard)
    auto* words = reinterpret_cast<uint32_t*>(bins() + bin);
    const auto low = static_cast<uint32_t>(weight);
    const uint32_t before = atomic_add(words, low);
    if constexpr (sizeof(Weight) == 8) {
      atomic_add(words + 1, static_cast<uint32_t>(weight >> 32) + (before > ~low ? 1 : 0));
    }
    return before;
  }

  /// Follows all the additions.
  [[nodiscard]] AXISFOLD_DEVICE crossing<Weight> find_crossing(const quota<Weight>& wanted) const {
    return group_.find_crossing(size(), wanted, [&](uint32_t bin) { return bins()[bin]; });
  }

  /// Follows all the additions, and makes `total_before` work.
  AXISFOLD_DEVICE void accumulate() const {
    const int run = (1 << shape_.shift) >> highest_one(static_cast<uint32_t>(group_.lanes()));
    Weight* mine = bins() + group_.lane() * run;
    group_.sync();
    AXISFOLD_NO_UNROLL
    for (int i = 1; i < run; ++i) mine[i] += mine[i - 1];
    Weight total = 0;
    const Weight before = group_.total_before(mine[run - 1], total, group_.lanes());
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < run; ++i) mine[i] += before;
    group_.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE Weight total_before(uint32_t bin) const { return bin == 0 ? 0 : bins()[bin - 1]; }

 private:
  [[nodiscard]] AXISFOLD_DEVICE Weight* bins() const { return group_.memory_at<Weight>(shape_.first_byte); }

  const line_group& group_;
  const bins_shape& shape_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
