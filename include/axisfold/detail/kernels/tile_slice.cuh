// One thread's walk down a line of a tile, in shared memory.
#pragma once

#include <axisfold/detail/kernels/tile_results.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The word that starts at any address, which is `phase` modulo 4.
AXISFOLD_DEVICE uint32_t unaligned_word(const unsigned char* start, int phase) {
  const auto* words = reinterpret_cast<const uint32_t*>(start - (phase & 3));
  return funnel_shift(words[0], words[1], static_cast<uint32_t>(phase) * 8);
}

/// Every `stride`-th row of a line, or of `Lanes` neighbouring lines. `Aligned` promises a whole, contiguous line that
/// starts on a vector. It moves four elements at a time, since single ones would meet a warp's others in a few banks.
template <class Job, int Lanes>
class tile_slice {
 public:
  AXISFOLD_DEVICE tile_slice(const Job& job, const staged_tile<Job>& tile, int outer, int column, int first_row,
                             int stride)
      : job_(job),
        tile_(tile),
        outer_(outer),
        column_(column),
        first_row_(first_row),
        stride_(stride),
        line_(tile.line_at(outer, column)),
        unmasked_rows_(tile.unmasked_rows(line_)) {}

  [[nodiscard]] AXISFOLD_DEVICE const offsets& line() const { return line_; }

  template <bool Aligned = false, class Accumulator>
  AXISFOLD_DEVICE void fold(const typename Job::op_type& op, Accumulator& running, const stage& rows) const {
    read<Aligned>(rows, [&](const auto& elements, int row) { running.add(op, elements, row, stride_); });
  }

  /// With `Aligned`, the line's results start on a vector in shared memory too.
  template <bool Aligned = false, class Formula>
  AXISFOLD_DEVICE void map(const Formula& formula, const stage& rows) const {
    const tile_results<Job> results(job_, tile_, rows);
    if constexpr (Aligned) {
      map_into<true>(results.in_shared_memory(outer_, column_), 1, formula, rows);
    } else {
      results.write_line(outer_, column_, line_,
                         [&](auto* first, auto step) { map_into<false>(first, step, formula, rows); });
    }
  }

 private:
  using bits = bits_of<typename Job::op_type::format>;

  /// Calls `visit(elements, row)` with batches of the unmasked elements; of words, for several lines.
  template <bool Aligned, class Visit>
  AXISFOLD_DEVICE void read(const stage& rows, Visit visit) const {
    const int row_pitch = job_.planned.tile.row_pitch;
    const int hop = stride_ * row_pitch;
    const int first_row = rows.first_row + first_row_;
    const int first_byte = tile_.byte_at(rows, outer_, column_, first_row);
    const auto* next = shared_at<unsigned char>(first_byte);
    const auto ahead = [&](int bytes) { return next + bytes; };
    in_batches(first_row, lesser(rows.end_row, unmasked_rows_), stride_, [&](int row, auto count) {
      using elements = batch<std::conditional_t<Lanes == 1, bits, uint32_t>, decltype(count)::value>;
      // Four hops are whole words, so every batch starts as far into a word as the first.
      const int phase = elements::size == 4 ? first_byte : first_byte + (row - first_row) * row_pitch;
      if constexpr (Lanes > 1) {
        visit(elements::of([&](int i) { return unaligned_word(ahead(i * hop), phase + i * hop); }), row);
      } else if constexpr (Aligned && elements::size == 4) {
        visit(elements(*reinterpret_cast<const elements*>(next)), row);
      } else if (sizeof(bits) == 1 && elements::size == 4 && hop == 1) {
        visit(elements{{unaligned_word(next, phase)}}, row);  // Four bytes of a contiguous line.
      } else {
        visit(elements::of([&](int i) { return *reinterpret_cast<const bits*>(ahead(i * hop)); }), row);
      }
      next += elements::size * hop;
    });
  }

  template <bool Aligned, class Result, class Step, class Formula>
  AXISFOLD_DEVICE void map_into(Result* results, Step step, const Formula& formula, const stage& rows) const {
    const auto& sink = job_.sink;
    Result* next = results + (rows.first_row + first_row_) * step;
    read<Aligned>(rows, [&](const auto& elements, int /*row*/) {
      constexpr int count = std::decay_t<decltype(elements)>::size;
      if constexpr (Aligned && count == 4) {
        *reinterpret_cast<batch<Result, count>*>(next) = sink.map(formula, elements);
      } else {
        AXISFOLD_UNROLL
        for (int i = 0; i < count; ++i) next[i * stride_ * step] = sink.map(formula, elements[i]);
      }
      next += count * stride_ * step;
    });

    if (unmasked_rows_ >= rows.end_row) return;
    AXISFOLD_NO_UNROLL
    for (int row = rows.first_row + first_row_; row < rows.end_row; row += stride_) {
      if (row >= unmasked_rows_) results[row * step] = sink.masked();
    }
  }

  const Job& job_;
  const staged_tile<Job>& tile_;
  int outer_;
  int column_;
  int first_row_;
  int stride_;
  offsets line_;
  int unmasked_rows_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
