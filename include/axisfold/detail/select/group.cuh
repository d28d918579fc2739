// The threads that select from one line: a single thread or a whole block. All of them take part in each call here.
#pragma once

#include <axisfold/detail/device/stores.cuh>
#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/select/plan.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A weight to be reached: `amount`, plus a `share` of a total that is not known yet.
template <class Weight>
struct quota {
  Weight amount;
  double share = 0;

  /// Where the total falls short, it is all of that.
  [[nodiscard]] AXISFOLD_DEVICE Weight out_of(Weight total) const {
    return lesser(total, share > 0 ? amount + static_cast<Weight>(share * static_cast<double>(total)) : amount);
  }
};

/// Where a running total reaches a quota, and how much of that position's own weight it takes.
template <class Weight>
struct crossing {
  uint32_t position;
  Weight rest;
};

/// A block is never shared between groups of several lanes. So the compiler knows that all their threads agree on the
/// line and on the plan, and keeps those out of their registers.
class line_group {
 public:
  /// `kind` is a constant of the kernel, so only the code for that one is compiled.
  AXISFOLD_DEVICE line_group(const selection_plan& planned, selection_kind kind) : planned_(planned), kind_(kind) {}

  // Without the barriers, the compiler would work out before each long loop all that follows from these, and spill it.
  [[nodiscard]] AXISFOLD_DEVICE const selection_plan& planned() const { return (&planned_)[opaque(0)]; }
  [[nodiscard]] AXISFOLD_DEVICE int lane() const { return is_alone() ? 0 : opaque(thread_in_block()); }
  [[nodiscard]] AXISFOLD_DEVICE int warp_lane() const { return lane() & (warp_size - 1); }

  [[nodiscard]] AXISFOLD_DEVICE bool is_alone() const { return kind_ == selection_kind::alone; }
  [[nodiscard]] AXISFOLD_DEVICE bool is_guessed() const { return kind_ == selection_kind::guessed; }
  [[nodiscard]] AXISFOLD_DEVICE int lanes() const { return is_alone() ? 1 : planned().lanes; }

  /// The group's own shared memory.
  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T* memory_at(int byte) const {
    return shared_at<T>((is_alone() ? thread_in_block() * planned_.group_bytes : 0) + byte);
  }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t* counter() const { return memory_at<uint32_t>(0); }

  AXISFOLD_DEVICE void sync() const {
    if (!is_alone()) __syncthreads();
  }

  /// Each warp waits for its own lanes alone.
  AXISFOLD_DEVICE void sync_warps() const {
    if (!is_alone()) __syncwarp();
  }

  /// Runs `work()`, which needs most of the registers, and none of these values. All the lanes have the same ones, so
  /// each lane of a warp keeps one word of them meanwhile. Spilled, they would be out of the caches by the end.
  template <class Work, class... Values>
  AXISFOLD_DEVICE void set_aside(Work work, Values&... values) const {
    static_assert((sizeof(Values) + ...) <= warp_size * sizeof(uint32_t));
    uint32_t mine = 0;
    int place = 0;
    const auto keep = [&](uint32_t word) { return mine = warp_lane() == place++ ? word : mine; };
    (map_words(values, keep), ...);
    work();
    place = 0;
    ((values = map_words(values, [&](uint32_t /*stale*/) { return value_of_lane(mine, place++); })), ...);
  }

  /// Calls `visit(i)` for this lane's share of the numbers below `count`.
  template <class Visit>
  AXISFOLD_DEVICE void share_out(uint32_t count, Visit visit) const {
    AXISFOLD_NO_UNROLL
    for (auto i = static_cast<uint32_t>(lane()); i < count; i += static_cast<uint32_t>(lanes())) visit(i);
  }

  template <class Unsigned>
  [[nodiscard]] AXISFOLD_DEVICE Unsigned greatest(Unsigned mine) const {
    return merge(mine, [](Unsigned value) { return team<true>{}.greatest(value); });
  }

  /// The same for two numbers at once, which saves barriers.
  template <class Unsigned>
  [[nodiscard]] AXISFOLD_DEVICE pair_of<Unsigned, Unsigned> greatest_pair(pair_of<Unsigned, Unsigned> mine) const {
    return merge(mine, [](pair_of<Unsigned, Unsigned> both) -> pair_of<Unsigned, Unsigned> {
      return {team<true>{}.greatest(both.first), team<true>{}.greatest(both.second)};
    });
  }

  /// The same for reals that are not NaN. With their other bits flipped, negative ones order as integers do.
  template <class Real>
  [[nodiscard]] AXISFOLD_DEVICE pair_of<Real, Real> greatest_reals(pair_of<Real, Real> mine) const {
    using bits = bits_of<Real>;
    constexpr bits sign = ~(~bits{0} >> 1);
    const auto flipped = [](bits some) { return (some & sign) != 0 ? some ^ ~sign : some; };
    const auto tops =
        greatest_pair<bits>({flipped(bit_cast<bits>(mine.first)) ^ sign, flipped(bit_cast<bits>(mine.second)) ^ sign});
    return {bit_cast<Real>(flipped(tops.first ^ sign)), bit_cast<Real>(flipped(tops.second ^ sign))};
  }

  /// These two are for the group's lanes in one warp.
  [[nodiscard]] AXISFOLD_DEVICE bool any_in_warp(bool mine) const {
    return is_alone() ? mine : detail::any_in_warp(mine);
  }
  template <class Number>
  [[nodiscard]] AXISFOLD_DEVICE Number total_in_warp(Number mine) const {
    return is_alone() ? mine : team<true>{}.total(mine);
  }

  template <class Number>
  [[nodiscard]] AXISFOLD_DEVICE Number total(Number mine) const {
    return merge(mine, [](Number value) { return team<true>{}.total(value); });
  }

  /// Adds up `weight_at(0)`, `weight_at(1)` and so on, until they reach the quota. Without any weight, the position is
  /// `count`. The weights are integers, so the answer does not depend on how the lanes share them.
  template <class Weight, class WeightAt>
  [[nodiscard]] AXISFOLD_DEVICE crossing<Weight> find_crossing(uint32_t count, const quota<Weight>& wanted,
                                                               WeightAt weight_at) const {
    // A few weights are quicker for one warp, which then waits for no other.
    const int active = count <= 4 * warp_size ? lesser(lanes(), warp_size) : lanes();
    auto* found = memory_at<crossing<Weight>>(sizeof(uint64_t));
    sync();  // Every lane has then written its weights, and read the last crossing.
    if (lane() < active) {
      const uint32_t run = count == 0 ? 0 : ((count - 1) >> highest_one(static_cast<uint32_t>(active))) + 1;
      const uint32_t first = lesser(static_cast<uint32_t>(lane()) * run, count);
      const uint32_t end = first + lesser(run, count - first);
      Weight mine = 0;
      AXISFOLD_NO_UNROLL
      for (uint32_t i = first; i < end; ++i) mine += weight_at(i);

      Weight total = 0;
      const Weight before = total_before(mine, total, active);
      const Weight target = wanted.out_of(total);
      if (total == 0 && lane() == 0) *found = {count, 0};
      if (before < target && target <= before + mine) *found = walk(first, end, target - before, weight_at);
    }
    sync();
    return *found;
  }

  /// `in_warp` merges the values of a warp, and one with all bits 0 changes nothing. A merge is also a barrier, so a
  /// lane may then overwrite what the others have read.
  template <class Value, class InWarp>
  [[nodiscard]] AXISFOLD_DEVICE Value merge(Value mine, InWarp in_warp) const {
    if (!is_alone()) mine = in_warp(mine);
    return merge_warps(mine, in_warp);
  }

  /// The same, where the lanes of each warp agree already.
  template <class Value, class InWarp>
  [[nodiscard]] AXISFOLD_DEVICE Value merge_warps(Value of_warp, InWarp in_warp) const {
    if (lanes() > warp_size) return in_warp(of_each_warp(of_warp));
    sync_warps();  // Shuffles alone do not order shared memory.
    return of_warp;
  }

  /// The sum over the lanes before this one. `total` gets that over the first `lanes`.
  template <class Weight>
  AXISFOLD_DEVICE Weight total_before(Weight mine, Weight& total, int lanes) const {
    total = mine;
    if (is_alone()) return 0;
    Weight running = running_total_in_warp(mine);
    total = running;
    if (lanes > warp_size) {
      const Weight of_warp = of_each_warp(running);
      total = running_total_in_warp(of_warp);
      running += value_of_lane(total - of_warp, lane() >> 5);
    }
    total = value_of_lane(total, warp_size - 1);
    return running - mine;
  }

 private:
  template <class Weight, class WeightAt>
  AXISFOLD_DEVICE static crossing<Weight> walk(uint32_t position, uint32_t end, Weight rest, WeightAt weight_at) {
    AXISFOLD_NO_UNROLL
    for (; position + 1 < end; ++position) {
      const Weight next = weight_at(position);
      if (rest <= next) break;
      rest -= next;
    }
    return {position, rest};
  }

  /// Gives each lane the value that the last lane of the warp with its number has, or 0.
  template <class Number>
  [[nodiscard]] AXISFOLD_DEVICE Number of_each_warp(Number of_warp) const {
    auto* slots = memory_at<Number>(group_header_bytes);
    if (warp_lane() == warp_size - 1) slots[lane() >> 5] = of_warp;
    __syncthreads();
    const Number mine = warp_lane() < warps_in_block() ? slots[warp_lane()] : Number{};
    __syncthreads();
    return mine;
  }

  template <class Weight>
  AXISFOLD_DEVICE Weight running_total_in_warp(Weight mine) const {
    AXISFOLD_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const Weight earlier = value_of_lane(mine, (warp_lane() - distance) & (warp_size - 1));
      if (warp_lane() >= distance) mine += earlier;
    }
    return mine;
  }

  const selection_plan& planned_;
  selection_kind kind_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
