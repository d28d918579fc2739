// One thread's walk down a line of a tile, in shared memory.
#pragma once

#include <axisfold/detail/kernels/tile_outputs.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A slice is every `stride`-th row of a line.
///
/// `Aligned` promises a whole, contiguous line that starts on a vector. Such a line moves four elements at a time,
/// since single ones would meet those of the warp's other threads in a few banks.
template <class Job>
class tile_slice {
 public:
  AXISFOLD_DEVICE tile_slice(const Job& job, const staged_tile<Job>& tile, const offsets& line, int outer, int column,
                             int first_row, int stride)
      : job_(job),
        tile_(tile),
        outer_(outer),
        column_(column),
        first_row_(first_row),
        stride_(stride),
        line_(line),
        counted_rows_(tile.counted_rows(line_)) {}

  [[nodiscard]] AXISFOLD_DEVICE const offsets& line() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE int counted_rows() const { return counted_rows_; }

  template <bool Aligned = false, class Accumulator>
  AXISFOLD_DEVICE void fold(const typename Job::op_type& op, Accumulator& running, const stage& rows,
                            const ruler& from) const {
    read<Aligned>(op, rows, from, [&](const auto& stored, const places& at) { running.add(op, stored, at); });
  }

  /// With `Aligned`, the line's outputs start on a vector in shared memory too.
  template <bool Aligned = false>
  AXISFOLD_DEVICE void map(const typename Job::op_type& op, const typename Job::result& result,
                           const stage& rows) const {
    const tile_outputs<Job> outputs(job_, tile_, rows);
    if constexpr (Aligned) {
      map_into<true>(op, outputs.in_shared_memory(outer_, column_), 1, result, rows);
    } else {
      outputs.write_line(outer_, column_, line_,
                         [&](auto* first, auto step) { map_into<false>(op, first, step, result, rows); });
    }
  }

 private:
  using element = typename Job::element;

  /// Calls `visit(batch, places)` with the elements that count.
  template <bool Aligned, class Visit>
  AXISFOLD_DEVICE void read(const typename Job::op_type& op, const stage& rows, const ruler& from,
                            Visit visit_fetched) const {
    const int row_pitch = job_.planned.tile.row_pitch;
    const int hop = stride_ * row_pitch;
    const int first_row = rows.first_row + first_row_;
    const int first_byte = tile_.byte_at(rows, outer_, column_, first_row);
    const auto* next = shared_at<unsigned char>(first_byte);
    auto fetch = tile_.fetcher(op, {from, first_row, stride_}, rows, first_byte);
    const auto visit = [&](const auto& stored, const auto& at) { visit_fetched(fetch(stored, at), at); };
    const auto singly = [&](int i) {
      const int offset = i * hop;  // Shared memory needs no more than 32 bits.
      return *reinterpret_cast<const element*>(next + offset);
    };
    in_batches(first_row, lesser(rows.end_row, counted_rows_), stride_, [&](int row, auto count) {
      using stored = word_batch<element, decltype(count)::value>;
      const places at{from, row, stride_};
      if constexpr (Aligned && stored::size == 4) {
        visit(stored(*reinterpret_cast<const stored*>(next)), contiguous_places{at});
      } else if constexpr (sizeof(element) == 1 && stored::size == 4) {
        hop == 1 ? visit(stored{{unaligned_word(next, first_byte)}}, contiguous_places{at})
                 : visit(stored::of(singly), at);
      } else {
        visit(stored::of(singly), at);
      }
      next += stored::size * hop;
    });
  }

  template <bool Aligned, class Output, class Step>
  AXISFOLD_DEVICE void map_into(const typename Job::op_type& op, Output* outputs, Step step,
                                const typename Job::result& result, const stage& rows) const {
    Output* next = outputs + (rows.first_row + first_row_) * step;
    read<Aligned>(op, rows, job_.ruler_at(line_, tile_.first_position()), [&](const auto& stored, const places& at) {
      constexpr int count = std::decay_t<decltype(stored)>::size;
      if constexpr (Aligned && count == 4) {
        store_batch(next, job_.map(result, stored, at));
      } else if constexpr (Job::op_type::has_load_step) {  // What it has fetched does not come apart.
        const auto mapped = job_.map(result, stored, at);
        AXISFOLD_UNROLL
        for (int i = 0; i < count; ++i) next[i * stride_ * step] = mapped[i];
      } else {
        AXISFOLD_UNROLL
        for (int i = 0; i < count; ++i) next[i * stride_ * step] = job_.map_one(result, stored[i], at.after(i));
      }
      next += count * stride_ * step;
    });

    if (counted_rows_ >= rows.end_row) return;
    const int first_row = rows.first_row + first_row_;
    const int skipped = stride_ == 1 ? greater(counted_rows_ - first_row, 0) : 0;
    in_batches(first_row + skipped, rows.end_row, stride_, [&](int row, auto count) {
      AXISFOLD_UNROLL
      for (int i = 0; i < decltype(count)::value; ++i) {
        if (stride_ == 1 || row + i * stride_ >= counted_rows_) {
          outputs[(row + i * stride_) * step] = job_.store.filler();
        }
      }
    });
  }

  const Job& job_;
  const staged_tile<Job>& tile_;
  int outer_;
  int column_;
  int first_row_;
  int stride_;
  offsets line_;
  int counted_rows_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
