// The one mechanism of selection. It finds where the running weight of some items, taken from the best down, reaches a
// quota. With a weight of 1 for each, that is the k-th best. With their probabilities, it is the end of a top-p.
//
// A survey lists the items of a window in shared memory, and puts those that do not fit into a histogram. That narrows
// the window to the bin in which the quota is reached, for the next survey.
//
// Items come from a source: `source(window, visit)` calls `visit(item)` for the thread's share of those in the window.
#pragma once

#include <axisfold/detail/select/item_list.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

struct weigh_alike {
  template <class Item>
  AXISFOLD_DEVICE uint32_t operator()(const Item& /*any*/) const {
    return 1;
  }
};

template <class Key, class Weight>
class shortlist {
 public:
  AXISFOLD_DEVICE explicit shortlist(const line_group& group) : group_(group) {}

  [[nodiscard]] AXISFOLD_DEVICE uint32_t capacity() const {
    return static_cast<uint32_t>(group_.planned().listed_items);
  }
  /// The items that the last survey listed, in no order. A count above the capacity says only that they did not fit.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t count() const { return count_; }
  [[nodiscard]] AXISFOLD_DEVICE item_list<Key> items() const { return {group_, group_.planned().items_at}; }

  AXISFOLD_DEVICE void keep_first(uint32_t count) { count_ = count; }

  /// Lists the items of `range`, and those above it up to `ceiling`. No item has a place from `places` on.
  template <class Source, class Weigh>
  AXISFOLD_DEVICE void survey(const Source& source, const window<Key>& range, const item<Key>& ceiling, uint32_t places,
                              Weigh weigh) {
    group_.sync();  // Every lane is then done with the last list.
    if (group_.lane() == 0) *group_.counter() = 0;
    bins().clear();
    places_ = places;
    unlisted_keys_ = {};
    bool is_full = false;
    // A thread saves up while the bin stays the same, since atomics on one address would take turns.
    uint32_t saved_bin = 0;
    Weight saved = 0;
    source(window<Key>{range.low, ceiling}, [&](const item<Key>& next) {
      if (!is_full) {
        const uint32_t slot = atomic_increment(group_.counter());
        if (slot < capacity()) return void(items()[slot] = next);
        is_full = true;
      }
      if (range.high < next) return;
      unlisted_keys_.extend_to(next.key());
      const uint32_t bin = binning_of(range).bin_of(next);
      if (bin != saved_bin && saved != 0) bins().add(saved_bin, saved);
      saved = (bin == saved_bin ? saved : 0) + weigh(next);
      saved_bin = bin;
    });
    if (saved != 0) bins().add(saved_bin, saved);
    group_.sync();
    count_ = *group_.counter();
  }

  /// Calls `visit(item)` for the thread's share of the listed items in a window.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_listed(const window<Key>& range, Visit visit) const {
    group_.share_out(lesser(count_, capacity()), [&](uint32_t i) {
      if (const item<Key> next = items()[i]; range.has(next)) visit(next);
    });
  }

  /// The weight of the window that was last surveyed.
  template <class Weigh>
  [[nodiscard]] AXISFOLD_DEVICE Weight weight_in(const window<Key>& range, Weigh weigh) const {
    Weight mine = 0;
    for_each_listed(range, [&](const item<Key>& next) { mine += weigh(next); });
    group_.share_out(overflows() ? bins().size() : 0, [&](uint32_t bin) { mine += bins()[bin]; });
    return group_.total(mine);
  }

  /// Narrows a window that is listed, or that was last surveyed. The quota is left with what the items of the new one
  /// have to make up.
  template <class Weigh>
  AXISFOLD_DEVICE void narrow(window<Key>& range, quota<Weight>& wanted, Weigh weigh) const {
    key_range<Key> keys = unlisted_keys_;
    for_each_listed(range, [&](const item<Key>& next) { keys.extend_to(next.key()); });
    keys = keys.of_whole(group_);
    if (keys.is_empty()) return void(range.high = range.low);
    if (!overflows()) {
      range = range.within(keys);
      bins().clear();
    }
    const window_bins<Key> binning = binning_of(range);
    for_each_listed(range, [&](const item<Key>& next) { bins().add(binning.bin_of(next), weigh(next)); });
    const crossing<Weight> reached = bins().find_crossing(wanted);
    wanted = {reached.rest};
    range = range.within(binning.window_of(reached.position)).within(keys);
  }

  /// Surveys until the list has all of a window in which the items of `outer` reach their quota, or run out. Returns
  /// that window, and leaves the quota with what its items have to make up.
  ///
  /// `guess(caution)` gives a first window, whose margins are that many times the usual ones. A wrong guess costs a
  /// survey, and never the answer. `survey(window)` does one, and returns the weight of the items of `outer` above the
  /// window.
  template <class Guess, class Survey, class Weigh>
  AXISFOLD_DEVICE window<Key> close_in(const window<Key>& outer, quota<Weight>& wanted, Guess guess, Survey survey,
                                       Weigh weigh) {
    window<Key> range = outer;
    AXISFOLD_NO_UNROLL
    for (int caution = 1;;) {  // It is 0 once the window is known to be right.
      if (caution != 0) range = caution <= 8 ? guess(static_cast<float>(caution)) : outer;
      const Weight above = survey(range);
      if (caution != 0) {
        const bool is_low = range.high < outer.high && above >= wanted.amount;
        if (is_low || (outer.low < range.low && above + weight_in(range, weigh) < wanted.amount)) {
          caution *= 2 * caution;
          continue;
        }
        wanted.amount -= above;
        caution = 0;
      }
      if (!overflows()) return range;
      narrow(range, wanted, weigh);
    }
  }

  /// The item at which those of a listed window reach the quota. That is its last if they run out, and its low end if
  /// it has none.
  template <class Weigh>
  AXISFOLD_DEVICE item<Key> find(window<Key> range, quota<Weight> wanted, Weigh weigh) {
    uint32_t count = count_;
    AXISFOLD_NO_UNROLL
    while (!items().is_short(count)) {
      narrow(range, wanted, weigh);
      count = gather(range);
    }
    const item_list<Key> few = short_list();
    few.sort_short(count);
    const auto weight_at = [&](uint32_t i) { return range.has(few[i]) ? weigh(few[i]) : 0; };
    const uint32_t position = group_.find_crossing(count, wanted, weight_at).position;
    return position < count ? few[position] : range.low;
  }

  /// Makes short_list() have the listed items of a window, and perhaps others, if they are few. Returns its length.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t gather(const window<Key>& range) const {
    if (items().is_short(count_)) return count_;
    group_.sync();
    if (group_.lane() == 0) *group_.counter() = 0;
    group_.sync();
    uint32_t taken = 0;
    for_each_listed(range, [&](const item<Key>& next) {
      if (items().is_short(taken)) taken = atomic_increment(group_.counter()) + 1;
      if (items().is_short(taken)) short_list()[taken - 1] = next;
    });
    group_.sync();
    return *group_.counter();
  }

  /// It is the list itself where that is short, and otherwise takes the place of the bins.
  [[nodiscard]] AXISFOLD_DEVICE item_list<Key> short_list() const {
    return {group_, items().is_short(count_) ? group_.planned().items_at : group_.planned().bins.first_byte};
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE bool overflows() const { return count_ > capacity(); }
  [[nodiscard]] AXISFOLD_DEVICE histogram<Weight> bins() const { return {group_, group_.planned().bins}; }
  [[nodiscard]] AXISFOLD_DEVICE window_bins<Key> binning_of(const window<Key>& range) const {
    return {
        {range.low, {opaque(range.high.key()), range.high.precedence()}}, opaque(places_), group_.planned().bins.shift};
  }

  const line_group& group_;
  uint32_t count_ = 0;
  uint32_t places_ = 0;
  key_range<Key> unlisted_keys_;  ///< Those that this thread put into the histogram.
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
