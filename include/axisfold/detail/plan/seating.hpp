// How the threads of a block are spread over a patch of lines, in the kernels that read global memory directly.
#pragma once

#include <axisfold/detail/arithmetic.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A thread's three coordinates. Neighbouring threads differ in one, and the others follow it in this cycle.
enum class side : std::uint8_t { lanes, columns, outers };

struct seat {
  int lane;
  int column;
  int outer;
};

/// `lanes` threads follow each of `columns` x `outers` lines. Threads may change seats between reading and writing, so
/// that both go to neighbouring addresses.
struct seating {
  divisor lanes;
  divisor columns;
  divisor outers;
  side reads = side::lanes;
  side writes = side::lanes;
  divisor warp_lanes;   ///< How many of a line's lanes read in one warp.
  int warps = 1;        ///< How many warps read one line.
  divisor merge_lanes;  ///< A power of two that is no less.

  seating() = default;

  /// `reads` is lanes or columns. The threads that run through it first fill whole warps, or divide one.
  seating(int64_t lane_count, int64_t column_count, int64_t outer_count, side reads, side writes)
      : lanes(lane_count), columns(column_count), outers(outer_count), reads(reads), writes(writes) {
    warp_lanes = divisor(clamp(warp_size / spacing(), 1, int{lanes}));
    warps = lanes / warp_lanes;
    merge_lanes = divisor(ceil_power_of_two(warps));
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE int lines() const { return columns * outers; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int threads() const { return lanes * lines(); }
  /// The distance between the threads that read one line.
  [[nodiscard]] AXISFOLD_HOST_DEVICE int spacing() const { return reads == side::lanes ? 1 : lines(); }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool merges_in_warps() const { return warps == 1 && reads == writes; }
  [[nodiscard]] int shared_bytes(int state_bytes) const {
    return merges_in_warps() ? 0 : lines() * warps * state_bytes;
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE seat reader(uint32_t thread) const {
    return reads == side::lanes ? by_lanes(thread) : by_columns(thread);
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE seat writer(uint32_t thread) const {
    if (writes != side::outers) return writes == side::lanes ? by_lanes(thread) : by_columns(thread);
    const seat found = count_through(thread, outers, lanes);
    return {found.column, found.outer, found.lane};
  }

  /// Where the thread that reads in a seat holds its elements. A gap after each warp's keeps the threads that write in
  /// another order out of each other's banks.
  [[nodiscard]] AXISFOLD_HOST_DEVICE int slot_of(const seat& place) const {
    const int line = place.outer * columns + place.column;
    const int thread = reads == side::lanes ? line * lanes + place.lane : place.lane * lines() + line;
    return thread + (reads == writes ? 0 : thread / warp_size);
  }
  [[nodiscard]] int slots() const { return threads() + (reads == writes ? 0 : threads() / warp_size); }

 private:
  /// The three coordinates come in the order in which they are counted.
  AXISFOLD_HOST_DEVICE static seat count_through(uint32_t thread, const divisor& first, const divisor& second) {
    const auto [rest, fast] = first.divide(thread);
    const auto [slow, middle] = second.divide(static_cast<uint32_t>(rest));
    return {fast, middle, slow};
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE seat by_lanes(uint32_t thread) const {
    return count_through(thread, lanes, columns);
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE seat by_columns(uint32_t thread) const {
    const seat found = count_through(thread, columns, outers);
    return {found.outer, found.lane, found.column};
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
