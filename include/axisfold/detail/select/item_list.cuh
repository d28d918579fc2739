// A list of items in a group's shared memory, and the ways to sort it. The whole group takes part in a sort.
#pragma once

#include <axisfold/detail/select/window.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Nearly all the keys between a negative float and a positive one are tiny numbers. This gives one key to those that
/// are 256 times smaller than the largest of a range, so that the others get more bins. It leaves more keys than there
/// are bins, so the merged ones are never divided by their places.
template <class Format>
class key_squeezer {
 public:
  using key = word_of<Format>;

  AXISFOLD_DEVICE explicit key_squeezer(const key_range<key>& keys) {
    if constexpr (is_floating<Format> && sizeof(Format) > 1) {
      constexpr key kept = key{8} << mantissa_bits<Format>;
      const key largest = greater(greater(keys.greatest, zero) - zero, zero - lesser(keys.least, zero));
      tiny_ = greater(largest, kept) - kept;
    }
  }

  AXISFOLD_DEVICE key operator()(key some) const {
    return some - (clamp(some, zero - tiny_, zero + tiny_) - (zero - tiny_));
  }

 private:
  static constexpr key zero = key{1} << (8 * sizeof(Format) - 1);

  key tiny_ = 0;
};

template <class Key>
class item_list {
 public:
  AXISFOLD_DEVICE item_list(const line_group& group, int first_byte)
      : group_(group), items_(group.memory_at<item<Key>>(first_byte)) {}

  AXISFOLD_DEVICE item<Key>& operator[](uint32_t i) const { return items_[i]; }

  /// Puts the best `wanted` first, in order. The keys are those of `Format`.
  template <class Format>
  AXISFOLD_DEVICE void sort(uint32_t count, uint32_t wanted) const {
    if (is_short(count)) return sort_short(count);
    if (count > static_cast<uint32_t>(lane_items * group_.lanes()) || !sort_by_bins<Format>(count, wanted)) {
      sort_bitonic(count);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE bool is_short(uint32_t count) const {
    return count <= static_cast<uint32_t>(lesser(group_.lanes(), longest_short_list));
  }

  AXISFOLD_DEVICE void sort_short(uint32_t count) const {
    sort_short(count, [](const item<Key>& a, const item<Key>& b) { return a < b; });
  }

  /// Sorts a short list into any order. A team for each item counts those that it comes after.
  template <class ComesAfter>
  AXISFOLD_DEVICE void sort_short(uint32_t count, ComesAfter comes_after) const {
    const int shift = clamp(group_.planned().lane_shift - highest_one((count - 1) | 1) - 1, 0, 2);
    const int place = group_.lane() >> shift;
    const int member = group_.lane() - (place << shift);
    const bool has_item = place < static_cast<int>(count);
    item<Key> mine{};
    int rank = 0;
    if (has_item) {
      mine = items_[place];
      AXISFOLD_UNROLL_BY_FOUR
      for (int i = member; i < static_cast<int>(count); i += 1 << shift) rank += comes_after(mine, items_[i]) ? 1 : 0;
    }
    rank = team<false>{1 << shift}.total(rank);
    group_.sync();
    if (has_item && member == 0) items_[rank] = mine;
    group_.sync();
  }

 private:
  /// Deals the items into bins, and counts only within each. It gives up, and changes nothing, if a bin is crowded.
  template <class Format>
  [[nodiscard]] AXISFOLD_DEVICE bool sort_by_bins(uint32_t count, uint32_t wanted) const {
    constexpr uint32_t fullest_bin = 256;
    key_range<Key> keys;
    uint32_t last_place = 0;
    group_.share_out(count, [&](uint32_t i) {
      keys.extend_to(items_[i].key());
      last_place = greater(last_place, items_[i].place());
    });
    keys = keys.of_whole(group_);
    const key_squeezer<Format> squeezed(keys);
    const window_bins<Key> binning(window<Key>{}.within(key_range<Key>{squeezed(keys.least), squeezed(keys.greatest)}),
                                   group_.greatest(last_place) + 1, group_.planned().bins.shift);
    const auto bin_of = [&](const item<Key>& some) {
      return binning.bin_of({squeezed(some.key()), some.precedence()});
    };
    const histogram<uint32_t> bins(group_, group_.planned().bins);
    bins.clear();

    item<Key> held[lane_items] = {};
    uint32_t slots[lane_items] = {};
    const auto for_each_held = [&](auto visit) {
      AXISFOLD_UNROLL
      for (int i = 0; i < lane_items; ++i) {
        if (static_cast<uint32_t>(group_.lane() + i * group_.lanes()) < count) visit(i);
      }
    };
    uint32_t last_slot = 0;
    for_each_held([&](int i) {
      held[i] = items_[group_.lane() + i * group_.lanes()];
      last_slot = greater(last_slot, slots[i] = bins.add(bin_of(held[i]), 1));
    });
    if (group_.greatest(last_slot) >= fullest_bin) return false;

    bins.accumulate();
    for_each_held([&](int i) { items_[bins.total_before(bin_of(held[i])) + slots[i]] = held[i]; });
    group_.sync();
    // Neighbouring lanes now take items of the same bins, so they have as much to count.
    for_each_held([&](int i) {
      slots[i] = static_cast<uint32_t>(group_.lane() + i * group_.lanes());
      held[i] = items_[slots[i]];
      const uint32_t first = bins.total_before(bin_of(held[i]));
      if (first >= wanted) return;
      const uint32_t end = bins.total_before(bin_of(held[i]) + 1);
      slots[i] = first;
      AXISFOLD_NO_UNROLL
      for (uint32_t other = first; other < end; ++other) slots[i] += held[i] < items_[other] ? 1 : 0;
    });
    group_.sync();
    for_each_held([&](int i) { items_[slots[i]] = held[i]; });
    group_.sync();
    return true;
  }

  /// Each merge starts by comparing mirrored places, so all comparisons point one way, and any count will do.
  AXISFOLD_DEVICE void sort_bitonic(uint32_t count) const {
    AXISFOLD_NO_UNROLL
    for (uint32_t half = 1; half < count; half *= 2) {
      AXISFOLD_NO_UNROLL
      for (uint32_t gap = half; gap > 0; gap /= 2) {
        const uint32_t partner_bits = gap == half ? 2 * half - 1 : gap;
        AXISFOLD_NO_UNROLL
        for (auto pair = static_cast<uint32_t>(group_.lane());; pair += static_cast<uint32_t>(group_.lanes())) {
          const uint32_t first = 2 * pair - (pair & (gap - 1));
          if (first >= count) break;
          if ((first ^ partner_bits) < count) order_pair(first, first ^ partner_bits);
        }
        // Up to a gap of 32, a warp's pairs are among the same 64 items.
        const uint32_t next_gap = gap > 1 ? gap / 2 : 2 * half;
        greater(gap, next_gap) > warp_size ? group_.sync() : group_.sync_warps();
      }
    }
    group_.sync();
  }

  AXISFOLD_DEVICE void order_pair(uint32_t first, uint32_t second) const {
    const item<Key> earlier = items_[first];
    const item<Key> later = items_[second];
    if (!(earlier < later)) return;
    items_[first] = later;
    items_[second] = earlier;
  }

  const line_group& group_;
  item<Key>* items_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
