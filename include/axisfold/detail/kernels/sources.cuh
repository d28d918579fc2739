// Where a kernel's elements come from. A source reads one element, or stages a tile into shared memory.
#pragma once

#include <axisfold/detail/kernels/job.cuh>
#include <axisfold/detail/ops/order.cuh>

namespace axisfold::detail {

/// Equally spaced runs of bytes, and their places in shared memory. A run is as far from a vector's boundary there as
/// in the source, so it is copied in aligned units, with whatever else its first and last units hold.
struct runs {
  int64_t from;  ///< Bytes from the source's pointer.
  int64_t from_pitch;
  int to;
  int to_pitch;
  int count;
  int bytes;

  /// Takes these runs and their gaps as one, and repeats that.
  [[nodiscard]] AXISFOLD_DEVICE runs joined(int64_t next_from_pitch, int next_to_pitch, int next_count) const {
    return {from, next_from_pitch, to, next_to_pitch, next_count, (count - 1) * to_pitch + bytes};
  }

  /// Calls `move(to, from)` for each aligned unit that overlaps a run, spread over the block.
  template <int UnitBytes, class Move>
  AXISFOLD_DEVICE void for_each_unit(Move move) const {
    const int lead = to_pitch % UnitBytes == 0 ? to % UnitBytes : UnitBytes - 1;
    const unsigned units = static_cast<unsigned>(lead + bytes + UnitBytes - 1) / UnitBytes;
    const unsigned runs_per_turn = blockDim.x / units;
    const unsigned units_per_turn = blockDim.x % units;
    unsigned unit = threadIdx.x % units;
    for (auto run = static_cast<int>(threadIdx.x / units); run < count; run += static_cast<int>(runs_per_turn)) {
      const int start = to + run * to_pitch;
      const int into_run = static_cast<int>(unit) * UnitBytes - (start & (UnitBytes - 1));
      if (into_run < bytes) move(start + into_run, from + run * from_pitch + into_run);
      unit += units_per_turn;
      if (unit >= units) {
        unit -= units;
        ++run;
      }
    }
  }
};

/// The caller's tensor.
template <class Bits>
struct plain_source {
  const Bits* data;
  int64_t span_begin;  ///< Bytes from `data`. Nothing outside the span is read.
  int64_t span_end;

  [[nodiscard]] AXISFOLD_DEVICE Bits element(int64_t offset) const { return data[offset]; }

  [[nodiscard]] AXISFOLD_HOST_DEVICE int misalignment(int64_t byte) const {
    return static_cast<int>((reinterpret_cast<std::uintptr_t>(data) + static_cast<uint64_t>(byte)) % vector_bytes);
  }

  /// When this returns, the whole block can read the tile. `stage_number` counts the block's calls.
  AXISFOLD_DEVICE void stage(const runs& tile, bool bulk, int stage_number) const {
    if (bulk) return stage_in_bulk(tile, stage_number);
    tile.for_each_unit<vector_bytes>([&](int to, int64_t from) {
      if (from >= span_begin && from + vector_bytes <= span_end) {
        copy_async(shared_at<void>(to), bytes() + from);
      } else {
        copy_within_span(to, from);
      }
    });
    await_copies();
    __syncthreads();
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE const unsigned char* bytes() const {
    return reinterpret_cast<const unsigned char*>(data);
  }

  /// For the two vectors that hang over the span's ends.
  AXISFOLD_DEVICE void copy_within_span(int to, int64_t from) const {
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < vector_bytes; i += static_cast<int>(sizeof(Bits))) {
      if (from + i < span_begin || from + i >= span_end) continue;
      *shared_at<Bits>(to + i) = *reinterpret_cast<const Bits*>(bytes() + from + i);
    }
  }

  /// A warp issues one bulk copy at a time, so each warp's first lane takes a share of the runs.
  AXISFOLD_DEVICE void stage_in_bulk(const runs& tile, int stage_number) const {
    auto* barrier = shared_at<uint64_t>(0);
    const int warps = threads_in_block() / warp_size;
    if (stage_number == 0) {
      if (thread_in_block() == 0) bulk_barrier_init(barrier, warps);
      __syncthreads();
    }
    if (thread_in_block() % warp_size == 0) {
      AXISFOLD_NO_UNROLL
      for (int run = thread_in_block() / warp_size; run < tile.count; run += warps) {
        const int start = tile.to + run * tile.to_pitch;
        const int lead = start & (vector_bytes - 1);
        copy_run(barrier, start - lead, tile.from + run * tile.from_pitch - lead,
                 (lead + tile.bytes + vector_bytes - 1) & -vector_bytes);
      }
      bulk_barrier_arrive(barrier);
    }
    bulk_barrier_wait(barrier, stage_number);
  }

  AXISFOLD_DEVICE void copy_run(uint64_t* barrier, int to, int64_t from, int size) const {
    const int skipped = from < span_begin ? vector_bytes : 0;
    const int whole = from + size > span_end ? size - vector_bytes : size;
    if (whole > skipped) bulk_copy(barrier, shared_at<void>(to + skipped), bytes() + from + skipped, whole - skipped);
    if (whole - skipped == size) return;
    if (skipped != 0) copy_within_span(to, from);
    if (whole != size) copy_within_span(to + whole, from + whole);
    bulk_fence();
  }
};

/// A tensor that is never stored: each of its elements is the extreme of a line of the caller's.
template <class Format>
struct folded_source {
  using bits = bits_of<Format>;
  using word = word_of<Format>;
  using ordering = order<Format>;

  const bits* data;
  ordering rule;
  int64_t length;
  int64_t pitch;
  int unit_bytes = sizeof(bits);  ///< The widest load that every line's alignment allows.

  /// `offset` is that of a line's first element.
  [[nodiscard]] AXISFOLD_DEVICE bits element(int64_t offset) const { return fold<1>(data + offset).at[0]; }

  // Tiles address the extremes as a dense tensor, and need the caller's to be dense.

  [[nodiscard]] AXISFOLD_HOST_DEVICE static int misalignment(int64_t byte) {
    return static_cast<int>(byte % vector_bytes);
  }

  AXISFOLD_DEVICE void stage(const runs& tile, bool /*bulk*/, int /*stage_number*/) const {
    if (unit_bytes == vector_bytes) {
      stage_by<vector_bytes>(tile);
    } else if (unit_bytes == vector_bytes / 2) {
      stage_by<vector_bytes / 2>(tile);
    } else {
      stage_by<sizeof(bits)>(tile);
    }
    __syncthreads();
  }

 private:
  template <int UnitBytes>
  AXISFOLD_DEVICE void stage_by(const runs& tile) const {
    constexpr int lines = UnitBytes / sizeof(bits);
    tile.for_each_unit<UnitBytes>([&](int to, int64_t from) {
      const int64_t position = from / int64_t{sizeof(bits)};
      *shared_at<pack<bits, lines>>(to) = fold<lines>(data + position + position / pitch * pitch * (length - 1));
    });
  }

  /// The extremes of `Lines` neighbouring lines.
  template <int Lines>
  AXISFOLD_DEVICE pack<bits, Lines> fold(const bits* first) const {
    constexpr int lanes = lesser(Lines, ordering::lanes);
    constexpr int loads_in_flight = Lines * sizeof(bits) == vector_bytes ? 8 : 12;
    using unit = pack<std::conditional_t<Lines == 1, bits, word>, Lines / lanes>;

    word best[Lines] = {};
    const bits* row = first;
    AXISFOLD_NO_UNROLL
    for (int64_t left = length; left > 0; left -= loads_in_flight) {
      unit batch[loads_in_flight];
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        // Past the line's end its last element is read again, which cannot change an extreme.
        batch[i] = *reinterpret_cast<const unit*>(row);
        if (i + 1 < left) row += pitch;
      }
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight * Lines; ++i) {
        const int line = i % Lines;
        best[line] = greater(best[line], ordering::on_top(rule.keys(batch[i / Lines].at[line / lanes]), line % lanes));
      }
    }
    pack<bits, Lines> extremes;
    AXISFOLD_UNROLL
    for (int line = 0; line < Lines; ++line) extremes.at[line] = rule.element(best[line]);
    return extremes;
  }
};

}  // namespace axisfold::detail
