// Runs of bytes between global and shared memory.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {

/// Calls `visit(run, item)` for each of `items` in each of `count` runs, spread over the block.
template <class Visit>
AXISFOLD_DEVICE void for_each_item(int count, unsigned items, Visit visit) {
  const unsigned runs_per_turn = blockDim.x / items;
  const unsigned items_per_turn = blockDim.x % items;
  unsigned item = threadIdx.x % items;
  AXISFOLD_NO_UNROLL
  for (auto run = static_cast<int>(threadIdx.x / items); run < count; run += static_cast<int>(runs_per_turn)) {
    visit(run, static_cast<int>(item));
    item += items_per_turn;
    if (item >= items) {
      item -= items;
      ++run;
    }
  }
}

/// Equally spaced runs of bytes, and their places in shared memory. A run is as far from a vector's boundary there as
/// in global memory, so it moves in aligned units.
struct runs {
  int64_t from;  ///< Bytes from the tensor's pointer.
  int64_t from_pitch;
  int to;
  int to_pitch;
  int count;
  int bytes;

  /// Takes these runs and their gaps as one, and repeats that.
  [[nodiscard]] AXISFOLD_DEVICE runs joined(int64_t next_from_pitch, int next_to_pitch, int next_count) const {
    return {from, next_from_pitch, to, next_to_pitch, next_count, (count - 1) * to_pitch + bytes};
  }

  /// Calls `move(to, from)` for each aligned unit that overlaps a run, whatever else it holds.
  template <int UnitBytes, class Move>
  AXISFOLD_DEVICE void for_each_unit(Move move) const {
    const int lead = to_pitch % UnitBytes == 0 ? to % UnitBytes : UnitBytes - 1;
    const unsigned units = static_cast<unsigned>(lead + bytes + UnitBytes - 1) / UnitBytes;
    for_each_item(count, units, [&](int run, int unit) {
      const int start = to + run * to_pitch;
      const int into_run = unit * UnitBytes - (start & (UnitBytes - 1));
      if (into_run < bytes) move(start + into_run, from + run * from_pitch + into_run);
    });
  }
};

/// Writes each run from shared memory to `tensor`: its whole vectors, then the loose elements at its ends.
template <class Bits>
AXISFOLD_DEVICE void store_runs(const runs& all, Bits* tensor) {
  constexpr int width = lanes_per_vector<Bits>;
  const int length = all.bytes / int{sizeof(Bits)};
  const auto copy = [&](int run, int first, auto unit) {
    using type = decltype(unit);
    const int byte = first * int{sizeof(Bits)};
    auto* place = reinterpret_cast<unsigned char*>(tensor) + all.from + run * all.from_pitch + byte;
    *reinterpret_cast<type*>(place) = *shared_at<type>(all.to + run * all.to_pitch + byte);
  };
  const auto parts_of = [&](int run) { return vector_split(shared_at<Bits>(all.to + run * all.to_pitch), length); };

  for_each_item(all.count, greater(length / width, 1), [&](int run, int vector) {
    const auto parts = parts_of(run);
    if (vector < parts.vectors) copy(run, parts.head + vector * width, vector_of<Bits>{});
  });
  if ((all.to | all.to_pitch | all.bytes) % vector_bytes == 0) return;
  for_each_item(all.count, 2 * width, [&](int run, int i) {
    const auto parts = parts_of(run);
    if (i < parts.loose) copy(run, parts.loose_index(i), Bits{});
  });
}

}  // namespace axisfold::detail
