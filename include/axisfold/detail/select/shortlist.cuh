// The one mechanism of selection. It finds where the running weight of some items, taken from the best down, reaches a
// quota. With a weight of 1 for each, that is the k-th best. With their probabilities, it is the end of a top-p.
//
// A survey lists the items of a window in shared memory. While they are too many, a histogram narrows the window to the
// bin in which the quota is reached. What is left gets sorted.
//
// Items come from a source: `source(keys, visit)` calls `visit(item)` for the thread's share of those with such a key.
#pragma once

#include <axisfold/detail/select/item_list.cuh>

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

  AXISFOLD_DEVICE void keep(const key_range<Key>& keys) {
    low = greater(low, item<Key>::at(keys.least, places - 1));
    high = lesser(high, item<Key>::at(keys.greatest, 0));
  }
};

/// Whether a survey also lists the items that are better than the whole window.
enum class listing : std::uint8_t { window_alone, window_and_above };

template <class Key>
class shortlist : public item_list<Key> {
 public:
  using item_list<Key>::item_list;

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
      if (is_inside) seen_.extend_to(next.key());
      if (is_full) return void(++unlisted);
      const uint32_t slot = atomic_add(group_.counter(), 1);
      is_full = slot >= this->capacity();
      if (!is_full) items_[slot] = next;
    });
    if (unlisted != 0) atomic_add(group_.counter(), unlisted);
    group_.sync();
    return *group_.counter();
  }

  /// Follows a survey of the same window. `weigh(item)` is an item's weight, and the quota is left with what the items
  /// of the new window have to make up. Bins divide the keys that were seen, or the places if those keys are all one.
  template <class Source, class Weight, class Weigh>
  AXISFOLD_DEVICE void narrow(const Source& source, window<Key>& range, quota<Weight>& wanted, Weigh weigh) const {
    range.keep(seen_.of_whole(group_));
    const key_range<Key> keys{range.low.key(), range.high.key()};
    const bool all_tie = keys.least == keys.greatest;
    const auto merit_of = [&](const item<Key>& some) { return all_tie ? Key{some.precedence()} : some.key(); };
    const Key top = merit_of(range.high);
    const Key span = top - merit_of(range.low);

    histogram<Weight> bins(planned_, group_);
    const int shift = bins.shift_for(span);
    source(keys, [&](const item<Key>& next) {
      if (range.has(next)) bins.add(static_cast<uint32_t>((top - merit_of(next)) >> shift), weigh(next));
    });
    const crossing<Weight> reached = bins.find_crossing(wanted);
    wanted = {reached.rest};

    const Key above = Key{reached.position} << shift;
    const Key greatest = top - above;
    const Key least = greatest - lesser((Key{1} << shift) - 1, span - above);
    if (!all_tie) return range.keep({least, greatest});
    range.low = {keys.least, static_cast<uint32_t>(least)};
    range.high = {keys.least, static_cast<uint32_t>(greatest)};
  }

  /// Stands in for a survey that is sure to find too many.
  AXISFOLD_DEVICE void expect(const key_range<Key>& keys) { seen_ = keys; }

 private:
  using item_list<Key>::planned_;
  using item_list<Key>::group_;
  using item_list<Key>::items_;

  key_range<Key> seen_{};  ///< By this thread, within the window of the last survey.
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
