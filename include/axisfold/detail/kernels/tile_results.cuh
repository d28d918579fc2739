// Takes a softmax tile's results to the output: directly, or by way of shared memory.
#pragma once

#include <axisfold/detail/kernels/staged_tile.cuh>

namespace axisfold::detail {

template <class Job>
class tile_results {
 public:
  /// For the lines of one stage.
  AXISFOLD_DEVICE tile_results(const Job& job, const staged_tile<Job>& tile, const stage& rows)
      : job_(job), shape_(job.planned.tile), tile_(tile), rows_(rows) {}

  /// Calls `write(results, step)`, which puts the result for a row of that line in `results[row * step]`.
  template <class Write>
  AXISFOLD_DEVICE void write_line(int outer, int column, const offsets& line, Write write) const {
    if (shape_.results == results_by::overwriting) {
      write(shared_at<result>(tile_.byte_at(rows_, outer, column, 0)), shape_.row_pitch / result_bytes);
    } else if (shape_.results == results_by::gathering) {
      write(shared_at<result>(gathered_run().to) + outer * shape_.rows * shape_.width + column, int{shape_.width});
    } else {
      const int64_t step = job_.layout.reduced.axes[0].stride.output;
      write(job_.sink.output + line.output + tile_.first_index() * step, step);
    }
  }

  /// Moves the results that are in shared memory to the output. The whole block calls it.
  AXISFOLD_DEVICE void store() const {
    if (shape_.results == results_by::storing) return;
    if (shape_.bulk && shape_.buffer_pitch != 0) bulk_fence();
    __syncthreads();
    store_runs(shape_.results == results_by::overwriting ? tile_.runs_of(rows_) : gathered_run(), job_.sink.output);
  }

 private:
  using result = typename Job::sink_type::output_bits;
  static constexpr int result_bytes = sizeof(result);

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

}  // namespace axisfold::detail
