// Moves runs of bytes between global and shared memory.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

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

/// The thread's number in an order for bulk copies. A warp issues one at a time, so neighbours are in different warps.
AXISFOLD_DEVICE int bulk_issuer() { return lane_in_warp() * warps_in_block() + warp_in_block(); }

/// Where a run starts, in bytes from the tensor's pointer and in shared memory. It is as far from a vector's boundary
/// in both, so it moves in aligned units.
struct run_start {
  int64_t from;
  int to;
};

/// `count` runs of `bytes` each. `start_of(run)` finds one, and `pitches` has the bits of all the distances between
/// them.
template <class StartOf>
struct runs {
  int count;
  int bytes;
  int pitches;
  StartOf start_of;

  /// Calls `move(to, from)` for each aligned unit that overlaps a run, whatever else it holds. Finding a run costs more
  /// than a copy, so with `TakesSeveral`, a thread moves up to four units of each run that it finds.
  template <int UnitBytes, bool TakesSeveral = false, class Move>
  AXISFOLD_DEVICE void for_each_unit(Move move) const {
    const int lead = pitches % UnitBytes == 0 ? start_of(0).to & (UnitBytes - 1) : UnitBytes - 1;
    const unsigned units = static_cast<unsigned>(lead + bytes + UnitBytes - 1) / UnitBytes;
    const unsigned lanes = TakesSeveral ? lanes_for(units) : units;
    for_each_item(count, lanes, [&](int run, int lane) {
      const run_start start = start_of(run);
      AXISFOLD_NO_UNROLL
      for (int into_run = lane * UnitBytes - (start.to & (UnitBytes - 1)); into_run < bytes;
           into_run += static_cast<int>(lanes) * UnitBytes) {
        move(start.to + into_run, start.from + into_run);
        if (!TakesSeveral) break;
      }
    });
  }

  /// The threads that share a run. At least four stay side by side, and none of the block is left idle.
  [[nodiscard]] AXISFOLD_DEVICE unsigned lanes_for(unsigned units) const {
    const unsigned all = static_cast<unsigned>(count) * units;
    if (units >= 16 && all >= 4 * blockDim.x) return (units + 3) / 4;
    return units >= 8 && all >= 2 * blockDim.x ? (units + 1) / 2 : units;
  }
};

template <class StartOf>
AXISFOLD_DEVICE runs<StartOf> make_runs(int count, int bytes, int pitches, StartOf start_of) {
  return {count, bytes, pitches, start_of};
}

/// Writes each run from shared memory to `tensor`: its whole vectors, by bulk copies (TMA) if `bulk`, then the loose
/// elements at its ends.
template <class Runs, class Bits>
AXISFOLD_DEVICE void store_runs(const Runs& all, Bits* tensor, bool bulk) {
  using vector = vector_of<Bits>;
  const int length = all.bytes / int{sizeof(Bits)};
  const auto held = [&](int run) { return shared_at<Bits>(all.start_of(run).to); };
  const auto place = [&](int run) {
    return reinterpret_cast<Bits*>(reinterpret_cast<unsigned char*>(tensor) + all.start_of(run).from);
  };

  if (bulk) {
    AXISFOLD_NO_UNROLL
    for (int run = bulk_issuer(); run < all.count; run += threads_in_block()) {
      const vector_split parts(held(run), length);
      if (parts.vectors > 0) bulk_store(place(run) + parts.head, held(run) + parts.head, parts.vectors * vector_bytes);
    }
  } else {
    for_each_item(all.count, greater(length / vector::size, 1), [&](int run, int i) {
      const vector_split parts(held(run), length);
      if (i >= parts.vectors) return;
      reinterpret_cast<vector*>(place(run) + parts.head)[i] = reinterpret_cast<vector*>(held(run) + parts.head)[i];
    });
  }
  if ((all.start_of(0).to | all.pitches | all.bytes) % vector_bytes != 0) {
    for_each_item(all.count, 2 * vector::size, [&](int run, int i) {
      const vector_split parts(held(run), length);
      if (i < parts.loose) place(run)[parts.loose_index(i)] = held(run)[parts.loose_index(i)];
    });
  }
  if (bulk) await_bulk_stores();
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
