// Takes a softmax tile's results to the output: directly, or by way of shared memory.
#pragma once

#include <axisfold/detail/kernels/staged_tile.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class tile_results {
 public:
  using result = typename Job::sink_type::output_bits;

  /// For the lines of one stage.
  AXISFOLD_DEVICE tile_results(const Job& job, const staged_tile<Job>& tile, const stage& rows)
      : job_(job), shape_(job.planned.tile), tile_(tile), rows_(rows) {}

  /// Calls `write(results, step)`, which puts the result for a row of that line in `results[row * step]`.
  template <class Write>
  AXISFOLD_DEVICE void write_line(int outer, int column, const offsets& line, Write write) const {
    if (shape_.results == results_by::storing) {
      const int64_t step = job_.layout.reduced.axes[0].stride.output;
      write(job_.sink.output + line.output + tile_.first_index() * step, step);
    } else {
      write(in_shared_memory(outer, column), shape_.result_row_step);
    }
  }

  /// The place for row 0 of a line, where results go by shared memory.
  [[nodiscard]] AXISFOLD_DEVICE result* in_shared_memory(int outer, int column) const {
    return shared_at<result>(first_byte()) + outer * shape_.result_outer_step + column;
  }

  /// Whether each outer position's results start on a vector of shared memory.
  [[nodiscard]] AXISFOLD_DEVICE bool start_on_vectors() const {
    return shape_.results != results_by::storing &&
           (first_byte() | shape_.result_outer_step * result_bytes) % vector_bytes == 0;
  }

  /// Moves the results that are in shared memory to the output. The whole block calls it.
  AXISFOLD_DEVICE void store() const {
    if (shape_.results == results_by::storing) return;
    if (shape_.bulk) bulk_fence();
    __syncthreads();
    store_runs(shape_.results == results_by::overwriting ? tile_.runs_of(rows_) : gathered_run(), job_.sink.output,
               shape_.bulk);
  }

 private:
  static constexpr int result_bytes = sizeof(result);

  [[nodiscard]] AXISFOLD_DEVICE int first_byte() const {
    return shape_.results == results_by::overwriting ? rows_.row_zero : gathered_run().to;
  }

  [[nodiscard]] AXISFOLD_DEVICE runs gathered_run() const {
    const int phase = misalignment_of(job_.sink.output + tile_.corner().output);
    return {tile_.corner().output * result_bytes,
            0,
            shape_.results_at + phase,
            0,
            1,
            tile_.outers() * shape_.rows * shape_.width * result_bytes};
  }

  const Job& job_;
  const tile_shape& shape_;
  const staged_tile<Job>& tile_;
  const stage& rows_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
