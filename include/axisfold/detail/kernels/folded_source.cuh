// A source whose elements are never stored. Each is the result of an operator over a short line of the caller's tensor,
// and is computed as that line is read.
#pragma once

#include <axisfold/detail/kernels/sources.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// `Op` returns a T, has a word accumulator, ignores indices, and is not changed by seeing an element twice.
template <class T, class Op>
struct folded_source {
  using element = T;
  static constexpr bool folds = true;

  const T* data;
  Op op;
  int64_t length;
  int64_t pitch;

  /// `offset` is that of the first element of a line.
  [[nodiscard]] AXISFOLD_DEVICE T read(int64_t offset) const {
    auto total = op.identity();
    for (int64_t row = 0; row < length; ++row) total = op.combine(total, op.lift(data[offset + row * pitch], row));
    return op.finish(total, 1);
  }

  // Tiles address the results as a dense tensor. They need the caller's to be dense, with a pitch below 2^32 bytes.

  [[nodiscard]] AXISFOLD_HOST_DEVICE static int misalignment(int64_t byte) {
    return static_cast<int>(byte & (vector_bytes - 1));
  }

  AXISFOLD_DEVICE static void prepare(const tile_shape& /*shape*/) {}

  template <class Runs>
  AXISFOLD_DEVICE void request(const Runs& tile, const tile_shape& shape, int /*turn*/) const {
    if (shape.load_bytes == vector_bytes) {
      stage_by<vector_of<T>>(tile);
    } else if (shape.load_bytes == vector_bytes / 2) {
      stage_by<word_batch<T, per_vector<T> / 2>>(tile);
    } else {
      stage_by<T>(tile);
    }
  }

  AXISFOLD_DEVICE static void await(const tile_shape& /*shape*/, int /*turn*/, bool /*next_is_requested*/) {
    __syncthreads();
  }

 private:
  /// A unit is what one load reads: an element of each of some neighbouring lines.
  template <class Unit, class Runs>
  AXISFOLD_DEVICE void stage_by(const Runs& tile) const {
    const auto row_bytes = static_cast<uint32_t>(pitch) * uint32_t{sizeof(T)};
    const auto last_row = static_cast<uint32_t>(length) - 1;
    tile.template for_each_unit<sizeof(Unit)>([&](int to, int64_t from) {
      const auto byte = static_cast<uint64_t>(from);
      const auto* first = reinterpret_cast<const unsigned char*>(data) + byte + byte / row_bytes * row_bytes * last_row;
      await_earlier_kernels();  // The divisions that lead here take long, so they overlap the kernel before.
      store_batch(shared_at<T>(to), fold<Unit>(first, row_bytes, last_row));
    });
    await_earlier_kernels();  // A thread that had no unit may still write.
  }

  /// Loads under a condition would wait for each other, so they go in groups of four, which may repeat the last row.
  template <class Unit>
  AXISFOLD_DEVICE auto fold(const unsigned char* first, uint32_t row_bytes, uint32_t last_row) const {
    using lines = std::conditional_t<std::is_same_v<Unit, T>, word_batch<T, 1>, Unit>;
    using raw_unit = std::conditional_t<std::is_same_v<Unit, T>, bits_of<T>, Unit>;
    constexpr uint32_t rows_in_flight = sizeof(Unit) <= 4 ? 24 : 128 / sizeof(Unit);
    using accumulator = typename Op::word_accumulator;
    auto running = plain_batch<accumulator, lines::word_count>::of([&](int /*word*/) { return accumulator(op); });

    AXISFOLD_NO_UNROLL
    for (uint32_t row = 0; row <= last_row; row += rows_in_flight) {
      const auto for_each_row = [&](auto visit) {
        AXISFOLD_UNROLL
        for (uint32_t i = 0; i < rows_in_flight; ++i) {
          if (i % 4 == 0 && row + i > last_row) break;
          visit(i);
        }
      };
      lines loaded[rows_in_flight];
      for_each_row([&](uint32_t i) {
        const auto* unit = reinterpret_cast<const raw_unit*>(first + uint64_t{lesser(row + i, last_row)} * row_bytes);
        if constexpr (std::is_same_v<Unit, T>) {
          loaded[i].words[0] = load_once(unit);
        } else {
          loaded[i] = load_once(unit);
        }
      });
      for_each_row([&](uint32_t i) {
        AXISFOLD_UNROLL
        for (int k = 0; k < lines::word_count; ++k) {
          running.at[k].add(op, word_batch<word_of<T>, 1>{{loaded[i].words[k]}}, {});
        }
      });
    }
    return lines::of([&](int i) { return op.finish(running[i / per_word<T>].total(op, {}, i % per_word<T>), 1); });
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
