// A tile of very short lines. Loops over so few elements would cost more than their arithmetic, so a thread keeps a
// whole line in its registers.
#pragma once

#include <axisfold/detail/kernels/tile_outputs.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Moves a line that fills more than half of `Capacity` elements between registers and memory.
template <int Capacity>
struct register_line {
  int length;

  /// The places that are left over get `padding()`.
  template <class T, class Padding>
  AXISFOLD_DEVICE batch<T, Capacity> load(const T* first, int step, Padding padding) const {
    if (is_vectors(first, step)) return *reinterpret_cast<const batch<T, Capacity>*>(first);
    return batch<T, Capacity>::of([&](int row) {
      const int offset = row * step;  // Shared memory needs no more than 32 bits.
      return has(row) ? first[offset] : padding();
    });
  }

  template <class Batch, class T, class Step>
  AXISFOLD_DEVICE void store(const Batch& line, T* first, Step step) const {
    if (is_vectors(first, step)) return store_batch(first, line);
    AXISFOLD_UNROLL
    for (int row = 0; row < Capacity; ++row) {
      if (has(row)) first[row * step] = line[row];
    }
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE bool has(int row) const { return row <= Capacity / 2 || row < length; }

  /// Moved singly, the elements of such lines would meet in a few banks of shared memory.
  template <class T, class Step>
  AXISFOLD_DEVICE bool is_vectors(const T* first, Step step) const {
    return Capacity >= per_vector<T> && length == Capacity && step == 1 && misalignment_of(first) == 0;
  }
};

/// Runs the code of the least capacity that holds the lines: a power of two if they are padded, else their length. With
/// one result for a line, the shortest lines are worth code of their own.
template <int Capacity, class Job>
AXISFOLD_DEVICE void follow_in_registers(const Job& job, const staged_tile<Job>& tile, const stage& all) {
  using element = typename Job::element;
  const tile_shape& shape = job.planned.tile;
  constexpr bool pads = Job::pads && (Job::maps || Capacity > 4);
  if constexpr (constexpr int smaller = pads ? Capacity / 2 : Capacity - 1; smaller > 0) {
    if (shape.rows <= smaller) return follow_in_registers<smaller>(job, tile, all);
  }
  const register_line<Capacity> registers{pads ? shape.rows : Capacity};
  const int row_step = shape.row_pitch / int{sizeof(element)};

  tile.for_each_line([&](int outer, int column) {
    const offsets line = tile.template flat_line_at<true>(outer, column);
    const auto op = job.op.for_line(line.number());
    const int first_byte = tile.byte_at(all, outer, column, 0);
    const auto* first = shared_at<element>(first_byte);
    const auto stored = registers.load(first, row_step, [&] {
      if constexpr (Job::pads) return Job::op_type::padding();
      if constexpr (!Job::pads) return *first;  // It is never asked for.
    });
    const places at{};
    const auto fetched = tile.fetcher(op, at, all, first_byte)(stored, at);
    const auto result = op.finish(op.lift_batch(fetched, at), registers.length);
    if constexpr (Job::maps) {
      const auto mapped = job.map(result, fetched, at);
      tile_outputs<Job>(job, tile, all).write_line(outer, column, line, [&](auto* outputs, auto step) {
        registers.store(mapped, outputs, step);
      });
    } else {
      job.write(result, line);
    }
  });
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
