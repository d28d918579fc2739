// The source of a fused call's softmax: a tensor that is never stored, since each of its elements is taken as the
// extreme of a line of the caller's.
#pragma once

#include <axisfold/detail/kernels/sources.cuh>
#include <axisfold/detail/ops/running_extremes.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Format>
struct folded_source {
  using bits = bits_of<Format>;
  static constexpr bool is_staged_whole = true;

  const bits* data;
  running_extremes<Format> start;
  int64_t length;
  int64_t pitch;

  /// The widest load that is aligned in every row.
  [[nodiscard]] int alignment() const {
    const uint64_t in_use =
        reinterpret_cast<std::uintptr_t>(data) | static_cast<uint64_t>(pitch) * sizeof(bits) | vector_bytes;
    return static_cast<int>(in_use & (0 - in_use));
  }

  /// `offset` is that of a line's first element.
  [[nodiscard]] AXISFOLD_DEVICE bits element(int64_t offset) const {
    auto extreme = start;
    for (int64_t row = 0; row < length; ++row) extreme.add(data[offset + row * pitch]);
    return static_cast<bits>(extreme.result());
  }

  // Tiles address the extremes as a dense tensor. They need the caller's to be dense, with short lines and a pitch
  // below 2^32 bytes.

  [[nodiscard]] AXISFOLD_HOST_DEVICE static int misalignment(int64_t byte) {
    return static_cast<int>(byte & (vector_bytes - 1));
  }

  AXISFOLD_DEVICE static void prepare(const tile_shape& /*shape*/) {}

  AXISFOLD_DEVICE void request(const runs& tile, const tile_shape& shape, int /*turn*/) const {
    if (shape.load_bytes == vector_bytes) {
      stage_by<vector_bytes>(tile);
    } else if (shape.load_bytes == vector_bytes / 2) {
      stage_by<vector_bytes / 2>(tile);
    } else {
      stage_by<sizeof(bits)>(tile);
    }
  }

  AXISFOLD_DEVICE static void await(const tile_shape& /*shape*/, int /*turn*/, bool /*next_is_requested*/) {
    __syncthreads();
  }

 private:
  template <int UnitBytes>
  AXISFOLD_DEVICE void stage_by(const runs& tile) const {
    using part = std::conditional_t<UnitBytes == sizeof(bits), bits, word_of<Format>>;
    using unit = pack<part, UnitBytes / sizeof(part)>;
    const auto row_bytes = static_cast<uint32_t>(pitch) * uint32_t{sizeof(bits)};
    const auto last_row = static_cast<uint32_t>(length) - 1;
    tile.for_each_unit<UnitBytes>([&](int to, int64_t from) {
      const auto byte = static_cast<uint64_t>(from);
      const auto* first = reinterpret_cast<const unsigned char*>(data) + byte + byte / row_bytes * row_bytes * last_row;
      *shared_at<unit>(to) = fold<unit>(first, row_bytes, last_row);
    });
  }

  /// A unit has an element of each of some neighbouring lines. Loads under a condition would wait for each other, so
  /// they go in groups that may read the last row again, which cannot change an extreme.
  template <class Unit>
  AXISFOLD_DEVICE Unit fold(const unsigned char* first, uint32_t row_bytes, uint32_t last_row) const {
    constexpr uint32_t group_rows = 4;
    constexpr uint32_t rows_in_flight = sizeof(Unit) <= 4 ? 24 : 128 / sizeof(Unit);
    running_extremes<Format> extremes[Unit::size];
    AXISFOLD_UNROLL
    for (auto& it : extremes) it = start;

    AXISFOLD_NO_UNROLL
    for (uint32_t row = 0; row <= last_row; row += rows_in_flight) {
      const auto for_each_row = [&](auto visit) {
        AXISFOLD_UNROLL
        for (uint32_t i = 0; i < rows_in_flight; ++i) {
          if (i % group_rows == 0 && row + i > last_row) break;
          visit(i);
        }
      };
      Unit loaded[rows_in_flight];
      for_each_row([&](uint32_t i) {
        loaded[i] =
            load_from_run(reinterpret_cast<const Unit*>(first + uint64_t{lesser(row + i, last_row)} * row_bytes));
      });
      for_each_row([&](uint32_t i) {
        AXISFOLD_UNROLL
        for (int k = 0; k < Unit::size; ++k) extremes[k].add(loaded[i].at[k]);
      });
    }

    Unit results;
    AXISFOLD_UNROLL
    for (int k = 0; k < Unit::size; ++k) {
      results.at[k] = static_cast<std::decay_t<decltype(*results.at)>>(extremes[k].result());
    }
    return results;
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
