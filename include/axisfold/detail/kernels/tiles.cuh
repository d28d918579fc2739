// The kernel for strided axes and short rows. A block copies a tile of neighbouring lines into shared memory in
// aligned vectors, whatever the lines' own alignment, and its threads follow the lines there.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/register_lines.cuh>
#include <axisfold/detail/kernels/tile_slice.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// One block's work.
template <class Job>
class tile_block {
 public:
  AXISFOLD_DEVICE explicit tile_block(const Job& job) : job_(job), shape_(job.planned.tile), tile_(job) {}

  AXISFOLD_DEVICE void run() {
    if (tile_.is_clustered()) cluster_announce();
    tile_.request(0);
    shape_.whole_lines ? follow_whole_lines() : follow_slices();
  }

 private:
  using op_type = typename Job::op_type;
  using state = typename Job::state;
  using accumulator = typename op_type::accumulator;
  using slice = tile_slice<Job>;

  /// Where lines are short, a thread takes one whole line after another, and has nothing to merge.
  AXISFOLD_DEVICE void follow_whole_lines() {
    const stage all = tile_.await(0, false);
    shape_.in_registers ? follow_in_registers<Job::register_elements>(job_, tile_, all) : loop_over_lines(all);
    if constexpr (Job::maps) outputs_of(all).store();
  }

  AXISFOLD_DEVICE void loop_over_lines(const stage& all) const {
    tile_.for_each_line([&](int outer, int column) {
      const slice whole(job_, tile_, tile_.plain_line_at(outer, column), outer, column, 0, 1);
      const op_type op = job_.op.for_line(whole.line().number());
      accumulator running(op);
      shape_.aligned_lines ? whole.template fold<true>(op, running, all, {}) : whole.fold(op, running, all, {});
      const auto result = op.finish(running.total(op, {}, 0), whole.counted_rows());
      if constexpr (Job::maps) {
        const bool aligned = shape_.aligned_lines && outputs_of(all).start_on_vectors();
        aligned ? whole.template map<true>(op, result, all) : whole.map(op, result, all);
      } else {
        job_.write(result, whole.line());
      }
    });
  }

  /// Where lines are long, a thread keeps one slice through all the stages, and the slices meet in shared memory.
  AXISFOLD_DEVICE void follow_slices() {
    stage last{};
    if (!job_.only_maps()) {
      const auto [rest, column] = shape_.width.divide(threadIdx.x);
      const auto [outer, row] = shape_.slices.divide(static_cast<uint32_t>(rest));
      const bool has_slice = outer < tile_.outers() && column < tile_.columns();
      const int my_outer = has_slice ? outer : 0;
      const int my_column = has_slice ? column : 0;
      const slice mine(job_, tile_, tile_.line_at(my_outer, my_column), my_outer, my_column, row, shape_.slices);
      const op_type op = job_.op.for_line(mine.line().number());
      accumulator running(op);
      tile_.sweep([&](const stage& rows) {
        if (has_slice) mine.fold(op, running, rows, job_.ruler_at(mine.line(), tile_.first_position()));
        last = rows;
      });
      accumulators()[thread_in_block()] = running;
      __syncthreads();
    }
    if (tile_.is_clustered()) cluster_wait();
    merge_slices();

    if constexpr (Job::maps) {
      if (job_.defers()) return;
      if (tile_.is_clustered()) merge_cluster_pieces();
      __syncthreads();
      const auto map_stage = [&](const stage& rows) {
        map_slices(rows);
        outputs_of(rows).store();
      };
      if (Job::source_type::folds || last.end_row - last.first_row == tile_.length()) {
        map_stage(last);  // The whole piece is still in shared memory.
      } else {
        if (!job_.only_maps()) tile_.request(0);
        tile_.sweep(map_stage);
      }
    }
  }

  /// Threads take slices anew, in the order of the output.
  AXISFOLD_DEVICE void map_slices(const stage& rows) const {
    const written_by order = shape_.order;
    const divisor first = order == written_by::columns ? shape_.width
                          : order == written_by::rows  ? shape_.output_slices
                                                       : shape_.outers;
    const divisor second = order == written_by::rows ? shape_.width : shape_.output_slices;
    AXISFOLD_NO_UNROLL
    for (int item = thread_in_block(); item < shape_.outers * shape_.width * shape_.output_slices;
         item += threads_in_block()) {
      const auto [rest, fast] = first.divide(static_cast<uint32_t>(item));
      const auto [slow, middle] = second.divide(static_cast<uint32_t>(rest));
      const int outer = order == written_by::outers ? fast : slow;
      const int column = order == written_by::columns ? fast : order == written_by::rows ? middle : slow;
      if (outer >= tile_.outers() || column >= tile_.columns()) continue;
      const auto result = results()[outer * shape_.width + column];
      const int row = order == written_by::rows ? fast : middle;
      const bool needs_index = op_type::has_load_step && !job_.layout.is_in_order();
      const offsets line = needs_index ? tile_.line_at(outer, column) : tile_.plain_line_at(outer, column);
      slice(job_, tile_, line, outer, column, row, shape_.output_slices)
          .map(job_.op.for_line(line.number()), result, rows);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE accumulator* accumulators() const {
    return shared_at<accumulator>(shape_.accumulators_at);
  }
  [[nodiscard]] AXISFOLD_DEVICE state& piece_total(int piece, int column) const {
    return shared_at<state>(shape_.piece_totals_at)[piece * shape_.width + column];
  }
  AXISFOLD_DEVICE auto* results() const { return shared_at<typename Job::result>(shape_.results_at); }

  /// Combines each line's slices, and hands the total on: to the cluster, to the next launch, or as the line's result.
  AXISFOLD_DEVICE void merge_slices() const {
    const int lanes = shape_.merge_lanes;
    const auto [first, lane] = shape_.merge_lanes.divide(threadIdx.x);
    const int first_of_warp = shape_.merge_lanes.divide(threadIdx.x / warp_size * warp_size).quotient;
    const int lines_per_turn = shape_.merge_lanes.divide(blockDim.x).quotient;
    AXISFOLD_NO_UNROLL
    for (int turn = 0; turn + first_of_warp < tile_.outers() * shape_.width; turn += lines_per_turn) {
      const auto [outer, column] = shape_.width.divide(static_cast<uint32_t>(turn + first));
      const bool has_line = outer < tile_.outers() && column < tile_.columns();
      const offsets line = tile_.line_at(has_line ? outer : 0, has_line ? column : 0);
      const op_type op = job_.op.for_line(line.number());

      const state total =
          job_.only_maps()
              ? job_.total_of(line)
              : merge_lanes(op, has_line ? merge_share(op, line, outer, column, lane) : op.identity(), lanes);

      if (has_line && tile_.is_clustered()) send_to_cluster(total, column, lane);
      if (!has_line || lane != 0 || tile_.is_clustered()) continue;
      if (job_.defers()) {
        job_.defer(line, tile_.piece(), total);
      } else if constexpr (Job::maps) {
        results()[turn + first] = job_.finish(op, total, line);
      } else {
        job_.write(job_.finish(op, total, line), line);
      }
    }
  }

  /// Combines one lane's share of a line's slices.
  [[nodiscard]] AXISFOLD_DEVICE state merge_share(const op_type& op, const offsets& line, int outer, int column,
                                                  int lane) const {
    const int top = outer * shape_.slices * shape_.width + column;
    state total = op.identity();
    AXISFOLD_NO_UNROLL
    for (int row = lane; row < shape_.slices; row += shape_.merge_lanes) {
      const accumulator& of_slice = accumulators()[top + row * shape_.width];
      total = op.combine(total, of_slice.total(op, job_.ruler_at(line, tile_.first_position()), 0));
    }
    return total;
  }

  /// Every block gets a copy, so that none reads the memory of a block that may have left.
  AXISFOLD_DEVICE void send_to_cluster(const state& of_piece, int column, int lane) const {
    state* place = &piece_total(tile_.piece(), column);
    AXISFOLD_NO_UNROLL
    for (int block = lane; block < job_.planned.pieces; block += shape_.merge_lanes) {
      *in_cluster_block(place, block) = of_piece;
    }
  }

  AXISFOLD_DEVICE void merge_cluster_pieces() const {
    cluster_arrive();
    cluster_wait();
    AXISFOLD_NO_UNROLL
    for (int column = thread_in_block(); column < tile_.columns(); column += threads_in_block()) {
      const offsets line = tile_.line_at(0, column);
      const op_type op = job_.op.for_line(line.number());
      state total = op.identity();
      for (int piece = 0; piece < job_.planned.pieces; ++piece) total = op.combine(total, piece_total(piece, column));
      results()[column] = job_.finish(op, total, line);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE tile_outputs<Job> outputs_of(const stage& rows) const { return {job_, tile_, rows}; }

  const Job& job_;
  const tile_shape& shape_;
  staged_tile<Job> tile_;
};

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE tiles_kernel(const __grid_constant__ Job job) {
  tile_block<Job> block(job);
  if constexpr (!Job::source_type::folds) await_earlier_kernels();  // A source that folds waits by itself.
  block.run();
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
