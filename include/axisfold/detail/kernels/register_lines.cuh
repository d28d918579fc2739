// Softmax over a tile of very short lines. Loops over so few elements would cost more than their arithmetic, so a
// thread keeps a whole line in registers, and takes each exponential once.
#pragma once

#include <axisfold/detail/kernels/tile_results.cuh>

namespace axisfold::detail {

/// Lines are padded to the least power of two that holds them, at most `Capacity`.
template <int Capacity, class Job>
AXISFOLD_DEVICE void map_in_registers(const Job& job, const staged_tile<Job>& tile, const stage& all) {
  const int length = job.planned.tile.rows;
  if constexpr (Capacity > 1) {
    if (length <= Capacity / 2) return map_in_registers<Capacity / 2>(job, tile, all);
  }
  using op_type = typename Job::op_type;
  using sink_type = typename Job::sink_type;
  using bits = bits_of<typename op_type::format>;
  const auto has_row = [&](int row) { return row <= Capacity / 2 || row < length; };  // Half is known when compiled.

  tile.for_each_line([&](int outer, int column) {
    const offsets line = tile.flat_line_at(outer, column);
    const op_type op = job.op.for_line(line.number);
    const auto elements = batch<bits, Capacity>::of([&](int row) {
      return has_row(row) ? *shared_at<bits>(tile.byte_at(all, outer, column, row)) : op_type::padding;
    });
    const auto formula = sink_type::formula::of(op, op.total_of(elements));

    typename sink_type::output_bits mapped[Capacity];
    AXISFOLD_UNROLL
    for (int row = 0; row < Capacity; ++row) mapped[row] = job.sink.map(formula, elements[row]);
    tile_results<Job>(job, tile, all).write_line(outer, column, line, [&](auto* results, auto step) {
      AXISFOLD_UNROLL
      for (int row = 0; row < Capacity; ++row) {
        if (has_row(row)) results[row * step] = mapped[row];
      }
    });
  });
}

}  // namespace axisfold::detail
