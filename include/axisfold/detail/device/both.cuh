// Runs two operators over one read of the input.
#pragma once

#include <axisfold/detail/device/operator.cuh>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class First, class Second>
struct both : default_hooks<both<First, Second>> {
  using state = pair_of<typename First::state, typename Second::state>;
  static constexpr bool uses_indices = First::uses_indices || Second::uses_indices;
  static constexpr bool uses_count = First::uses_count || Second::uses_count;
  static constexpr int max_steps = lesser(First::max_steps, Second::max_steps);
  static constexpr int most_in_turn = lesser(First::most_in_turn, Second::most_in_turn);
  static constexpr bool takes_masks = true;  ///< Each of the two has its own padding.

  First first;
  Second second;

  [[nodiscard]] AXISFOLD_DEVICE both for_line(int64_t number) const {
    return {{}, first.for_line(number), second.for_line(number)};
  }

  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return {first.identity(), second.identity()}; }

  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const {
    return {first.combine(a.first, b.first), second.combine(a.second, b.second)};
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    return {first.combine_team(mine.first, team), second.combine_team(mine.second, team)};
  }

  [[nodiscard]] AXISFOLD_DEVICE pair_of<result_of<First>, result_of<Second>> finish(const state& total,
                                                                                    int64_t count) const {
    return {first.finish(total.first, count), second.finish(total.second, count)};
  }

  template <class OfFirst, class OfSecond>
  struct accumulators {
    OfFirst first;
    OfSecond second;

    AXISFOLD_DEVICE explicit accumulators(const both& op) : first(op.first), second(op.second) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const both& op, const Batch& x, const places& at) {
      accumulate(first, op.first, x, at);
      accumulate(second, op.second, x, at);
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const both& op, const ruler& from, int slot) const {
      return {first.total(op.first, from, slot), second.total(op.second, from, slot)};
    }
  };

  using accumulator = accumulators<typename First::accumulator, typename Second::accumulator>;
  using vector_accumulator = accumulators<vector_accumulator_of<First>, vector_accumulator_of<Second>>;
  using word_accumulator =
      std::conditional_t<std::is_void_v<typename First::word_accumulator> ||
                             std::is_void_v<typename Second::word_accumulator>,
                         void, accumulators<typename First::word_accumulator, typename Second::word_accumulator>>;
};

template <class First, class Second>
AXISFOLD_HOST_DEVICE both<First, Second> both_of(const First& first, const Second& second) {
  return {{}, first, second};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
