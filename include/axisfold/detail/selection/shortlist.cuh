// The one mechanism of selection. It finds where the running weight of some items, taken from the best down, reaches a
// quota. With a weight of 1 for each, that is the k-th best. With their probabilities, it is the end of a top-p.
//
// A survey lists the items of a window in shared memory. While they are too many, a histogram narrows the window to the
// bin in which the quota is reached. What is left gets sorted.
//
// Items come from a source: `source(keys, visit)` calls `visit(item)` for the thread's share of those with such a key.
#pragma once

#include <axisfold/detail/selection/histogram.cuh>
#include <axisfold/detail/selection/item.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The items from `low` to `high`, of which none has a place from `places` on.
template <class Key>
struct window {
  item<Key> low;
  item<Key> high;
  uint32_t places;

  AXISFOLD_DEVICE static window from(const item<Key>& low, uint32_t places) { return {low, {~Key{0}, ~0U}, places}; }

  [[nodiscard]] AXISFOLD_DEVICE bool has(const item<Key>& some) const { return !(some < low) && !(high < some); }

  AXISFOLD_DEVICE void keep_keys(Key least, Key greatest) {
    low = greater(low, item<Key>::at(least, places - 1));
    high = lesser(high, item<Key>::at(greatest, 0));
  }
};

/// Whether a survey also lists the items that are better than the whole window.
enum class listing : std::uint8_t { window_alone, window_and_above };

template <class Key>
class shortlist {
 public:
  AXISFOLD_DEVICE shortlist(const selection_plan& planned, const line_group& group)
      : planned_(planned), group_(group), items_(group.memory_at<item<Key>>(planned.items_at)) {}

  [[nodiscard]] AXISFOLD_DEVICE uint32_t capacity() const { return static_cast<uint32_t>(planned_.listed_items); }
  AXISFOLD_DEVICE item<Key> operator[](uint32_t i) const { return items_[i]; }

  /// Returns the count of such items. They are all listed, in no order, if that is within the capacity.
  template <class Source>
  AXISFOLD_DEVICE uint32_t survey(const Source& source, const window<Key>& range, listing wanted) {
    group_.sync();  // Every lane is then done with the last list.
    if (group_.lane() == 0) *group_.counter() = 0;
    group_.sync();
    seen_ = {~Key{0}, 0};
    bool is_full = false;
    uint32_t unlisted = 0;
    const bool lists_above = wanted == listing::window_and_above;
    source(key_range<Key>{range.low.key(), lists_above ? ~Key{0} : range.high.key()}, [&](const item<Key>& next) {
      const bool is_inside = !(range.high < next);
      if (next < range.low || !(is_inside || lists_above)) return;
      if (is_inside) seen_ = {lesser(seen_.least, next.key()), greater(seen_.greatest, next.key())};
      if (is_full) return void(++unlisted);
      const uint32_t slot = atomic_add(group_.counter(), 1);
      is_full = slot >= capacity();
      if (!is_full) items_[slot] = next;
    });
    if (unlisted != 0) atomic_add(group_.counter(), unlisted);
    group_.sync();
    return *group_.counter();
  }

  /// Follows a survey of the same window. `weigh(key)` is an item's weight, and the quota is left with what the items
  /// of the new window have to make up. Bins divide the keys that were seen, or the places if those keys are all one.
  template <class Source, class Weight, class Weigh>
  AXISFOLD_DEVICE void narrow(const Source& source, window<Key>& range, quota<Weight>& wanted, Weigh weigh) const {
    range.keep_keys(~group_.greatest(~seen_.least), group_.greatest(seen_.greatest));
    const key_range<Key> keys{range.low.key(), range.high.key()};
    const bool all_tie = keys.least == keys.greatest;
    const auto merit_of = [&](const item<Key>& some) { return all_tie ? Key{some.precedence()} : some.key(); };
    const Key top = merit_of(range.high);
    const Key span = top - merit_of(range.low);

    histogram<Weight> bins(planned_, group_);
    const int shift = bins.shift_for(span);
    source(keys, [&](const item<Key>& next) {
      if (range.has(next)) bins.add(static_cast<uint32_t>((top - merit_of(next)) >> shift), weigh(next.key()));
    });
    const crossing<Weight> reached = bins.find_crossing(wanted);
    wanted = {reached.rest};

    const Key above = Key{reached.position} << shift;
    const Key greatest = top - above;
    const Key least = greatest - lesser((Key{1} << shift) - 1, span - above);
    if (!all_tie) return range.keep_keys(least, greatest);
    range.low = {keys.least, static_cast<uint32_t>(least)};
    range.high = {keys.least, static_cast<uint32_t>(greatest)};
  }

  /// Puts the best first.
  AXISFOLD_DEVICE void sort(uint32_t count) const {
    constexpr int most_counted = 128;
    count <= static_cast<uint32_t>(lesser(group_.lanes(), most_counted)) ? sort_by_counting(count)
                                                                         : sort_bitonic(count);
    group_.sync();
  }

 private:
  /// A lane for each item counts those that are better.
  AXISFOLD_DEVICE void sort_by_counting(uint32_t count) const {
    const bool has_item = static_cast<uint32_t>(group_.lane()) < count;
    item<Key> mine{};
    int rank = 0;
    if (has_item) {
      mine = items_[group_.lane()];
      in_batches<8>(0, static_cast<int>(count), 1, [&](int first, auto size) {
        AXISFOLD_UNROLL
        for (int i = 0; i < decltype(size)::value; ++i) rank += mine < items_[first + i] ? 1 : 0;
      });
    }
    group_.sync();
    if (has_item) items_[rank] = mine;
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
  }

  AXISFOLD_DEVICE void order_pair(uint32_t first, uint32_t second) const {
    const item<Key> earlier = items_[first];
    const item<Key> later = items_[second];
    if (!(earlier < later)) return;
    items_[first] = later;
    items_[second] = earlier;
  }

  const selection_plan& planned_;
  const line_group& group_;
  item<Key>* items_;
  key_range<Key> seen_{};  ///< By this thread, within the window of the last survey.
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
