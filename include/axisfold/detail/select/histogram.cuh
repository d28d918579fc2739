// Totals of integer weights in a group's shared memory. Integers add up the same in any order, so atomics do no harm.
#pragma once

#include <axisfold/detail/select/group.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Weight>
class histogram {
 public:
  AXISFOLD_DEVICE histogram(const selection_plan& planned, const line_group& group)
      : group_(group), bins_(group.memory_at<Weight>(planned.bins_at)), bin_shift_(planned.bin_shift) {
    group.share_out(1U << bin_shift_, [&](uint32_t i) { bins_[i] = 0; });
    group.sync();
  }

  /// The least right shift that turns each number from 0 to `greatest` into a bin.
  template <class Unsigned>
  [[nodiscard]] AXISFOLD_DEVICE int shift_for(Unsigned greatest) const {
    const auto high = static_cast<uint32_t>(uint64_t{greatest} >> 32);
    const int bits = high != 0 ? highest_one(high) + 33 : highest_one(static_cast<uint32_t>(greatest) | 1) + 1;
    return greater(bits - bin_shift_, 0);
  }

  /// A thread saves up while the bin stays the same, since atomics on one address would take turns.
  AXISFOLD_DEVICE void add(uint32_t bin, Weight weight) {
    if (bin != saved_bin_) flush();
    saved_bin_ = bin;
    saved_ += weight;
  }

  /// Follows all the additions.
  AXISFOLD_DEVICE crossing<Weight> find_crossing(const quota<Weight>& wanted) {
    flush();
    return group_.find_crossing(1U << bin_shift_, wanted, [&](uint32_t bin) { return bins_[bin]; });
  }

  /// Adds 1 at once, and returns what the bin held.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t count_one(uint32_t bin) const { return atomic_add(bins_ + bin, 1); }

  /// Follows all the additions, and makes `total_before` work.
  AXISFOLD_DEVICE void accumulate() const {
    const int run = (1 << bin_shift_) >> highest_one(static_cast<uint32_t>(group_.lanes()));
    Weight* mine = bins_ + group_.lane() * run;
    group_.sync();
    AXISFOLD_NO_UNROLL
    for (int i = 1; i < run; ++i) mine[i] += mine[i - 1];
    Weight total = 0;
    const Weight before = group_.total_before(mine[run - 1], total, group_.lanes());
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < run; ++i) mine[i] += before;
    group_.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE Weight total_before(uint32_t bin) const { return bin == 0 ? 0 : bins_[bin - 1]; }

 private:
  /// Shared memory adds only 32 bits in hardware, so a wider weight carries by hand.
  AXISFOLD_DEVICE void flush() {
    if (saved_ == 0) return;
    auto* words = reinterpret_cast<uint32_t*>(bins_ + saved_bin_);
    const auto low = static_cast<uint32_t>(saved_);
    [[maybe_unused]] const uint32_t before = atomic_add(words, low);
    if constexpr (sizeof(Weight) == 8) {
      atomic_add(words + 1, static_cast<uint32_t>(saved_ >> 32) + (before > ~low ? 1 : 0));
    }
    saved_ = 0;
  }

  const line_group& group_;
  Weight* bins_;
  int bin_shift_;
  uint32_t saved_bin_ = 0;
  Weight saved_ = 0;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
