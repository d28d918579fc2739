// Ranges of keys and of items, and how a histogram divides them.
#pragma once

#include <axisfold/detail/device/stores.cuh>
#include <axisfold/detail/select/histogram.cuh>
#include <axisfold/detail/select/item.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The keys from `least` to `greatest`. It starts empty.
template <class Key>
struct key_range {
  Key least = ~Key{0};
  Key greatest = 0;

  [[nodiscard]] AXISFOLD_DEVICE bool is_empty() const { return least > greatest; }

  [[nodiscard]] AXISFOLD_DEVICE bool has(Key key) const { return key - least <= greatest - least; }

  AXISFOLD_DEVICE void extend_to(Key key) { *this = {lesser(least, key), greater(greatest, key)}; }

  /// Merges the ranges of a group's lanes.
  [[nodiscard]] AXISFOLD_DEVICE key_range of_whole(const line_group& group) const {
    const pair_of<Key, Key> ends = group.greatest_pair<Key>({~least, greatest});
    return {~ends.first, ends.second};
  }
};

/// The items from `low` to `high`.
template <class Key>
struct window {
  item<Key> low;
  item<Key> high = ~item<Key>{};

  [[nodiscard]] AXISFOLD_DEVICE bool has(const item<Key>& some) const { return !(some < low) && !(high < some); }

  [[nodiscard]] AXISFOLD_DEVICE key_range<Key> keys() const { return {low.key(), high.key()}; }

  [[nodiscard]] AXISFOLD_DEVICE window within(const window& other) const {
    return {greater(low, other.low), lesser(high, other.high)};
  }
  [[nodiscard]] AXISFOLD_DEVICE window within(const key_range<Key>& keys) const {
    return within(window{{keys.least, 0}, {keys.greatest, ~0U}});
  }
};

/// Divides a window into bins, the best first. Where it has fewer keys than there are bins, each key's places are
/// divided too, so that ties spread over the bins.
template <class Key>
class window_bins {
 public:
  /// There are 2^`bin_shift` bins, and no item has a place from `places` on.
  AXISFOLD_DEVICE window_bins(const window<Key>& range, uint32_t places, int bin_shift)
      : top_(range.high.key()), span_(top_ - range.low.key()) {
    key_shift_ = shift_for(span_, bin_shift);
    place_bits_ = greater(bin_shift - (span_ == 0 ? 0 : shift_for(span_, 0)), 0);
    first_place_ = span_ == 0 ? lesser(range.high.place(), places) : 0;
    place_shift_ = shift_for((span_ == 0 ? lesser(range.low.place(), places) : places) - first_place_, place_bits_);
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t bin_of(const item<Key>& some) const {
    return (static_cast<uint32_t>((top_ - some.key()) >> key_shift_) << place_bits_) +
           static_cast<uint32_t>(uint64_t{some.place() - first_place_} >> place_shift_);
  }

  /// It may reach past the whole window, but not past that one's least key.
  [[nodiscard]] AXISFOLD_DEVICE window<Key> window_of(uint32_t bin) const {
    const Key best = lesser(Key{bin >> place_bits_} << key_shift_, span_);
    const Key worst = lesser(best | ((Key{1} << key_shift_) - 1), span_);
    const auto place_at = [&](uint64_t offset) {
      return static_cast<uint32_t>(lesser<uint64_t>(first_place_ + offset, UINT32_MAX));
    };
    const uint64_t part = bin & low_bits(place_bits_);
    return {item<Key>::at(top_ - worst, place_at(((part + 1) << place_shift_) - 1)),
            item<Key>::at(top_ - best, place_at(part << place_shift_))};
  }

 private:
  Key top_;
  Key span_;
  int key_shift_;
  int place_bits_;
  uint32_t first_place_;
  int place_shift_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
