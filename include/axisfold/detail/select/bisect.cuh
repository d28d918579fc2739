// How a single thread finds a cut. It has no room for a list, so it halves a window with each read of its short line.
#pragma once

#include <axisfold/detail/select/line_units.cuh>
#include <axisfold/detail/select/window.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Calls `visit(item)` for each place of a unit. One that does not count has the key of -inf, which no filter keeps.
template <class Job, class Visit>
AXISFOLD_DEVICE void for_each_in_unit(const line_units<Job>& line, uint32_t number, Visit visit) {
  const auto keys = line.keys_of(line.template read<1>({number, 1})[0]);
  AXISFOLD_UNROLL
  for (int i = 0; i < Job::unit_elements; ++i) {
    visit(item<typename Job::key>::at(line.key_in(keys, i), line.first_index(number) + static_cast<uint32_t>(i)));
  }
}

/// The item at which those of `range`, from the best down, reach the `wanted` weight, or its last if they run out. The
/// window has at least one.
template <class Job, class Key, class Weigh>
AXISFOLD_DEVICE item<Key> bisect(const line_units<Job>& line, window<Key> range, uint64_t wanted, Weigh weigh) {
  AXISFOLD_NO_UNROLL
  while (range.low < range.high) {
    // The upper half starts here. Where the keys tie, it halves the places.
    const Key keys = range.high.key() - range.low.key();
    const uint32_t places = range.high.precedence() - range.low.precedence();
    const item<Key> middle{range.high.key() - keys / 2, keys != 0 ? 0 : range.high.precedence() - places / 2};

    // Each half shrinks to its items, so the count of reads follows that of the items, and not of the keys.
    item<Key> last_above = range.high;
    item<Key> first_below{};
    uint64_t above = 0;
    AXISFOLD_NO_UNROLL
    for (uint32_t number = 0; number < line.units(); ++number) {
      for_each_in_unit(line, number, [&](const item<Key>& next) {
        const bool counts = range.has(next);
        const uint64_t weight = weigh(next);
        if (counts && next < middle) first_below = greater(first_below, next);
        if (counts && !(next < middle)) {
          last_above = lesser(last_above, next);
          above += weight;
        }
      });
    }
    if (above >= wanted || first_below < range.low) {
      range.low = last_above;
    } else {
      range.high = first_below;
      wanted -= above;
    }
  }
  return range.low;
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
