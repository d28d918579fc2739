// A tile of very short lines. Loops over so few elements would cost more than their arithmetic, so a thread keeps a
// whole line in registers. A softmax then takes each exponential once.
#pragma once

#include <axisfold/detail/kernels/tile_results.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Moves lines that fill more than half of `Capacity` registers between those and memory.
template <int Capacity>
struct register_line {
  int length;

  /// The registers that are left over get `padding`.
  template <class Bits>
  AXISFOLD_DEVICE batch<Bits, Capacity> load(const Bits* first, int step, Bits padding) const {
    if (is_vectors(first, step)) return *reinterpret_cast<const batch<Bits, Capacity>*>(first);
    return batch<Bits, Capacity>::of([&](int row) {
      const int offset = row * step;  // Shared memory needs no more than 32 bits.
      return has(row) ? first[offset] : padding;
    });
  }

  template <class Bits, class Step>
  AXISFOLD_DEVICE void store(const batch<Bits, Capacity>& line, Bits* first, Step step) const {
    if (is_vectors(first, step)) {
      *reinterpret_cast<batch<Bits, Capacity>*>(first) = line;
      return;
    }
    AXISFOLD_UNROLL
    for (int row = 0; row < Capacity; ++row) {
      if (has(row)) first[row * step] = line[row];
    }
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE bool has(int row) const { return row <= Capacity / 2 || row < length; }

  /// Moved singly, the elements of such lines would meet in a few banks.
  template <class Bits, class Step>
  AXISFOLD_DEVICE bool is_vectors(const Bits* first, Step step) const {
    return Capacity >= lanes_per_vector<Bits> && length == Capacity && step == 1 && misalignment_of(first) == 0;
  }
};

/// Runs the code of the least capacity that holds the lines. A softmax pads them to a power of two. Elsewhere padding
/// could win a tie, so each length has its own code.
template <int Capacity, class Job>
AXISFOLD_DEVICE void follow_in_registers(const Job& job, const staged_tile<Job>& tile, const stage& all) {
  using op_type = typename Job::op_type;
  using sink_type = typename Job::sink_type;
  using bits = bits_of<typename op_type::format>;
  const tile_shape& shape = job.planned.tile;
  if constexpr (constexpr int smaller = sink_type::maps ? Capacity / 2 : Capacity - 1; smaller > 0) {
    if (shape.rows <= smaller) return follow_in_registers<smaller>(job, tile, all);
  }
  const register_line<Capacity> registers{sink_type::maps ? shape.rows : Capacity};
  const int row_step = shape.row_pitch / int{sizeof(bits)};

  tile.for_each_line([&](int outer, int column) {
    const offsets line = tile.flat_line_at(outer, column);
    const op_type op = job.op.for_line(line.number);
    const bits* first = shared_at<bits>(tile.byte_at(all, outer, column, 0));
    if constexpr (sink_type::maps) {
      const auto elements = registers.load(first, row_step, op_type::padding);
      const auto mapped = job.sink.map(sink_type::formula::of(op, op.total_of(elements)), elements);
      tile_results<Job>(job, tile, all).write_line(outer, column, line, [&](auto* results, auto step) {
        registers.store(mapped, results, step);
      });
    } else {
      typename op_type::template across<1> running;
      running.add(op, registers.load(first, row_step, bits{}), 0, 1);
      job.write(op, line, running.result(op, 0, 0));
    }
  });
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
