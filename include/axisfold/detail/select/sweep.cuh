// Picks the items of a window out of a turn of units. Few are in it, as a rule. So each element gets only a quick
// comparison, and a loop then takes those in doubt one by one.
#pragma once

#include <axisfold/detail/select/line_units.cuh>
#include <axisfold/detail/select/window.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Calls `visit(position)` for each bit that is set.
template <class Visit>
AXISFOLD_DEVICE void for_each_one(uint32_t marks, Visit visit) {
  AXISFOLD_NO_UNROLL
  while (marks != 0) {
    const auto position = static_cast<uint32_t>(highest_one(marks));
    marks ^= 1U << position;
    visit(position);
  }
}

/// The least key that can reach `low` in the units from `first_unit` on. Ties thus cost nothing past its place.
template <class Job>
AXISFOLD_DEVICE typename Job::key least_key_from(const line_units<Job>& line, uint32_t first_unit,
                                                 const item<typename Job::key>& low) {
  const bool ties_lose = first_unit > line.unit_at(lesser(low.place(), line.count()));
  return low.key() + (ties_lose && low.key() < Job::greatest_key ? 1 : 0);
}

/// The units that a thread has read at once. A word of marks has a bit for each of their elements.
template <class Job>
struct unit_turn {
  using key = typename Job::key;
  static constexpr int count = lesser(Job::turn_units, 32 / Job::unit_elements);

  unit_numbers number;
  plain_batch<typename line_units<Job>::unit, count> units;

  AXISFOLD_DEVICE static constexpr int bit_of(int unit, int i) {
    return unit * words + i / slots + i % slots * slot_bits;
  }

  /// Calls `visit(element, its bit)` for each.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_element(Visit visit) const {
    AXISFOLD_UNROLL
    for (int i = 0; i < count * size; ++i) visit(units[i / size].elements[i % size], bit_of(i / size, i % size));
  }

  /// Calls `visit(item)` for those in the window. With `marks_above`, it returns the marks of those above it.
  template <class Visit>
  AXISFOLD_DEVICE uint32_t sweep(const Job& job, const line_units<Job>& line, const window<key>& range,
                                 bool marks_above, Visit visit) const {
    const auto word_at = [&](int w) { return units[w / words].elements.words[w % words]; };
    const key least = least_key_from(line, number.first, range.low);
    uint32_t doubtful = ~job.rule.template beyond<false, count * words>(least << Job::key_shift, word_at) &
                        low_bits(count * words) * static_cast<uint32_t>(pattern::each_slot);
    uint32_t above = 0;
    if (marks_above && range.high.key() != 0) {
      const bool ties_win = number(count - 1) < line.unit_at(lesser(range.high.place(), line.count()));
      const key greatest = range.high.key() - (ties_win ? 1 : 0);
      above = job.rule.template beyond<true, count * words>(greatest << Job::key_shift, word_at) & doubtful;
      doubtful ^= above;
    }

    for_each_one(doubtful, [&](uint32_t bit) {
      const uint32_t word = bit % slot_bits;
      const uint32_t i = word % words * slots + bit / slot_bits;
      if ((pick<count>(word / words, [&](int u) { return units[u].kept; }) >> i & 1) == 0) return;
      const key slotted = job.rule.keys(pick<count * words>(word, word_at));
      const auto next = item<key>::at(line.key_in(slotted, static_cast<int>(bit / slot_bits)),
                                      line.first_index(number.first + word / words * number.hop) + i);
      if (range.high < next) {
        above |= 1U << bit;
      } else if (!(next < range.low)) {
        visit(next);
      }
    });
    return above;
  }

 private:
  using pattern = bit_patterns<typename Job::format>;
  static constexpr int size = Job::unit_elements;
  static constexpr int slots = pattern::slots;
  static constexpr int slot_bits = pattern::slot_bits;
  static constexpr int words = size / slots;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
