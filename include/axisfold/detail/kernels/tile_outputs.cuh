// Takes the outputs of a tile's elements to global memory, either directly or by way of shared memory.
#pragma once

#include <axisfold/detail/kernels/staged_tile.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class tile_outputs {
 public:
  using output = typename Job::store_type::output;

  /// For the lines of one stage.
  AXISFOLD_DEVICE tile_outputs(const Job& job, const staged_tile<Job>& tile, const stage& rows)
      : job_(job), shape_(job.planned.tile), tile_(tile), rows_(rows) {}

  /// Calls `write(outputs, step)`, which puts the output for a row of that line in `outputs[row * step]`.
  template <class Write>
  AXISFOLD_DEVICE void write_line(int outer, int column, const offsets& line, Write write) const {
    if (shape_.outputs == outputs_by::storing) {
      const int64_t step = job_.layout.reduced.axes[0].stride.output();
      write(job_.store.data + line.output() + tile_.first_position() * step, step);
    } else {
      write(in_shared_memory(outer, column), shape_.output_row_step);
    }
  }

  /// The place for row 0 of a line, where outputs go by shared memory.
  [[nodiscard]] AXISFOLD_DEVICE output* in_shared_memory(int outer, int column) const {
    return shared_at<output>(first_byte()) + outer * shape_.output_outer_step + column * shape_.output_column_step;
  }

  /// Whether each outer position's outputs start on a vector of shared memory.
  [[nodiscard]] AXISFOLD_DEVICE bool start_on_vectors() const {
    return shape_.outputs != outputs_by::storing &&
           (first_byte() | shape_.output_outer_step * output_bytes) % vector_bytes == 0;
  }

  /// Moves the outputs that are in shared memory to the output. The whole block calls it.
  AXISFOLD_DEVICE void store() const {
    if constexpr (fits_words<output>) {  // Any other output is stored directly.
      if (shape_.outputs == outputs_by::storing) return;
      if (shape_.bulk) bulk_fence();
      __syncthreads();
      const auto in_place = tile_.runs_of(rows_);
      const bool gathers = shape_.outputs == outputs_by::gathering;
      const int gathered_bytes = tile_.outers() * shape_.rows * tile_.columns() * output_bytes;
      const auto start_of = [&](int run) { return gathers ? gathered_start() : in_place.start_of(run); };
      store_runs(make_runs(gathers ? 1 : in_place.count, gathers ? gathered_bytes : in_place.bytes,
                           gathers ? 0 : in_place.pitches, start_of),
                 reinterpret_cast<bits_of<output>*>(job_.store.data), shape_.bulk);
    }
  }

 private:
  static constexpr int output_bytes = sizeof(output);

  [[nodiscard]] AXISFOLD_DEVICE int first_byte() const {
    return shape_.outputs == outputs_by::overwriting ? rows_.row_zero : gathered_start().to;
  }

  [[nodiscard]] AXISFOLD_DEVICE run_start gathered_start() const {
    const int64_t first = tile_.corner().output();
    return {first * output_bytes, shape_.outputs_at + misalignment_of(job_.store.data + first)};
  }

  const Job& job_;
  const tile_shape& shape_;
  const staged_tile<Job>& tile_;
  const stage& rows_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
