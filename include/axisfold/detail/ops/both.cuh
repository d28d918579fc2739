// Runs two operators over one read of the input.
#pragma once

#include <axisfold/detail/ops/words.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class First, class Second>
struct both {
  using format = typename First::format;

  struct partial {
    typename First::partial first;
    typename Second::partial second;
  };

  static constexpr int across_lanes = lesser(First::across_lanes, Second::across_lanes);
  static constexpr int max_steps = lesser(First::max_steps, Second::max_steps);
  static constexpr bool merges_atomically = false;

  First first;
  Second second;

  [[nodiscard]] AXISFOLD_DEVICE both for_line(int64_t number) const {
    return {first.for_line(number), second.for_line(number)};
  }

  AXISFOLD_DEVICE static partial identity() { return {First::identity(), Second::identity()}; }

  [[nodiscard]] AXISFOLD_DEVICE partial lift(bits_of<format> element, int64_t index) const {
    return {first.lift(element, index), second.lift(element, index)};
  }

  [[nodiscard]] AXISFOLD_DEVICE partial merge(const partial& a, const partial& b) const {
    return {first.merge(a.first, b.first), second.merge(a.second, b.second)};
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE partial pool(const partial& mine, const Team& team) const {
    return {first.pool(mine.first, team), second.pool(mine.second, team)};
  }

  template <class FirstAccumulator, class SecondAccumulator>
  struct accumulators {
    FirstAccumulator first;
    SecondAccumulator second;

    template <class... Arguments>
    AXISFOLD_DEVICE void add(const both& op, const Arguments&... arguments) {
      first.add(op.first, arguments...);
      second.add(op.second, arguments...);
    }

    template <class... Arguments>
    [[nodiscard]] AXISFOLD_DEVICE partial result(const both& op, Arguments... arguments) const {
      return {first.result(op.first, arguments...), second.result(op.second, arguments...)};
    }
  };

  template <int Lanes>
  using across = accumulators<typename First::template across<Lanes>, typename Second::template across<Lanes>>;
  using along = accumulators<typename First::along, typename Second::along>;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
