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

/// A word of marks has a bit for each element of a turn.
struct turn_marks {
  uint32_t above;     ///< Those that are surely above a window,
  uint32_t doubtful;  ///< and the others that are not surely below it.
};

/// The units that a thread has read at once.
template <class Job, int Count = lesser(Job::turn_units, 32 / Job::unit_elements)>
class unit_turn {
 public:
  using key = typename Job::key;
  using units = plain_batch<typename line_units<Job>::unit, Count>;
  static constexpr int count = Count;

  AXISFOLD_DEVICE unit_turn(const unit_numbers& number, const units& loaded) : number_(number), units_(loaded) {
    AXISFOLD_UNROLL
    for (int u = 0; u < Count; ++u) kept_ |= loaded[u].kept << u * size;
  }

  AXISFOLD_DEVICE static constexpr int bit_of(int unit, int i) {
    return unit * words + i / slots + i % slots * slot_bits;
  }
  AXISFOLD_DEVICE auto element(int unit, int i) const { return units_[unit].elements[i]; }

  /// Without `marks_above`, those above the window are left in doubt.
  [[nodiscard]] AXISFOLD_DEVICE turn_marks compare(const Job& job, const line_units<Job>& line,
                                                   const window<key>& range, bool marks_above) const {
    const auto each_word = [&](int w) { return word_at(w); };
    const key least = least_key_from(line, number_.first, range.low);
    const uint32_t reaching = ~job.rule.template beyond<false, Count * words>(least << Job::key_shift, each_word) &
                              low_bits(Count * words) * static_cast<uint32_t>(pattern::each_slot);
    if (!marks_above || range.high.key() == 0) return {0, reaching};
    const bool ties_win = number_(Count - 1) < line.unit_at(lesser(range.high.place(), line.count()));
    const key greatest = range.high.key() - (ties_win ? 1 : 0);
    const uint32_t above = job.rule.template beyond<true, Count * words>(greatest << Job::key_shift, each_word);
    return {reaching & above, reaching & ~above};
  }

  /// Calls `visit(item, its bit)` for the marked elements that count.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_item(const Job& job, const line_units<Job>& line, uint32_t marks, Visit visit) const {
    for_each_one(marks, [&](uint32_t bit) {
      const uint32_t word = bit % slot_bits;
      const uint32_t slot = bit / slot_bits;
      if ((kept_ >> (word * slots + slot) & 1) == 0) return;
      const key slotted = job.rule.keys(pick<Count * words>(word, [&](int w) { return word_at(w); }));
      const uint32_t index = line.first_index(number_.first + word / words * number_.hop) + word % words * slots + slot;
      visit(item<key>::at(line.key_in(slotted, static_cast<int>(slot)), index), bit);
    });
  }

 private:
  using pattern = bit_patterns<typename Job::format>;
  static constexpr int size = Job::unit_elements;
  static constexpr int slots = pattern::slots;
  static constexpr int slot_bits = pattern::slot_bits;
  static constexpr int words = size / slots;

  [[nodiscard]] AXISFOLD_DEVICE key word_at(int w) const { return units_[w / words].elements.words[w % words]; }

  unit_numbers number_;
  units units_;
  uint32_t kept_ = 0;  ///< A bit for each element that counts, in their order.
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
