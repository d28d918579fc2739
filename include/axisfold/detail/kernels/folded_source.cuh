// The source of a fused call's softmax: a tensor that is never stored, since each of its elements is taken as the
// extreme of a line of the caller's.
#pragma once

#include <axisfold/detail/kernels/sources.cuh>
#include <axisfold/detail/ops/order.cuh>

namespace axisfold::detail {

template <class Format>
struct folded_source {
  using bits = bits_of<Format>;
  using word = word_of<Format>;
  using ordering = order<Format>;
  static constexpr bool is_staged_whole = true;

  const bits* data;
  ordering rule;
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
    word best[1] = {};
    AXISFOLD_NO_UNROLL
    for (int64_t done = 0; done < length; done += group_rows) {
      const auto rows = static_cast<int>(lesser<int64_t>(length - done, group_rows));
      raise(best, load<1>(data + offset + done * pitch, rows));
    }
    return rule.element(best[0]);
  }

  // Tiles address the extremes as a dense tensor, and need the caller's to be dense, with short lines.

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
  static constexpr int group_rows = 4;

  /// One load: an element of each of `Lines` neighbouring lines.
  template <int Lines>
  using unit = pack<std::conditional_t<Lines == 1, bits, word>, ceil_div(Lines, ordering::lanes)>;

  template <int Lines>
  struct group {
    unit<Lines> rows[group_rows];
  };

  /// Past the last of `rows` it is read again, which cannot change an extreme.
  template <int Lines>
  AXISFOLD_DEVICE group<Lines> load(const bits* first, int rows) const {
    group<Lines> loaded;
    AXISFOLD_UNROLL
    for (int i = 0; i < group_rows; ++i) {
      loaded.rows[i] =
          *reinterpret_cast<const unit<Lines>*>(first + static_cast<uint32_t>(lesser(i, rows - 1)) * pitch);
    }
    return loaded;
  }

  template <int Lines>
  AXISFOLD_DEVICE void raise(word (&best)[Lines], const group<Lines>& loaded) const {
    AXISFOLD_UNROLL
    for (const unit<Lines>& row : loaded.rows) {
      AXISFOLD_UNROLL
      for (int line = 0; line < Lines; ++line) {
        const word keys = rule.keys(row.at[line / ordering::lanes]);
        best[line] = greater(best[line], ordering::on_top(keys, line % ordering::lanes));
      }
    }
  }

  template <int UnitBytes>
  AXISFOLD_DEVICE void stage_by(const runs& tile) const {
    constexpr int lines = UnitBytes / sizeof(bits);
    constexpr int groups_in_flight = clamp(24 / UnitBytes, 2, 6);  // About 24 registers.
    tile.for_each_unit<UnitBytes>([&](int to, int64_t from) {
      const auto position = static_cast<uint64_t>(from) / sizeof(bits);
      const bits* row =
          data + position + position / static_cast<uint64_t>(pitch) * static_cast<uint64_t>(pitch * (length - 1));
      word best[lines] = {};
      AXISFOLD_NO_UNROLL
      for (auto left = static_cast<int>(length); left > 0; left -= groups_in_flight * group_rows) {
        group<lines> loaded[groups_in_flight];
        AXISFOLD_UNROLL
        for (int i = 0; i < groups_in_flight; ++i) {
          if (i * group_rows >= left) break;
          loaded[i] = load<lines>(row, left - i * group_rows);
          row += lesser(left - i * group_rows - 1, group_rows) * pitch;
        }
        AXISFOLD_UNROLL
        for (int i = 0; i < groups_in_flight; ++i) {
          if (i * group_rows >= left) break;
          raise(best, loaded[i]);
        }
      }
      pack<bits, lines> extremes;
      AXISFOLD_UNROLL
      for (int line = 0; line < lines; ++line) extremes.at[line] = rule.element(best[line]);
      *shared_at<pack<bits, lines>>(to) = extremes;
    });
  }
};

}  // namespace axisfold::detail
