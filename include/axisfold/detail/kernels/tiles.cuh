// The kernel for strided axes and short rows. A block copies a tile of neighbouring lines into shared memory in
// aligned vectors, whatever the lines' own alignment, and its threads follow the lines there.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/register_lines.cuh>
#include <axisfold/detail/kernels/tile_slice.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// One block's work. A thread follows `Lanes` neighbouring lines at once.
template <class Job, int Lanes>
class tile_block {
 public:
  AXISFOLD_DEVICE explicit tile_block(const Job& job) : job_(job), shape_(job.planned.tile), tile_(job) {}

  AXISFOLD_DEVICE void run() {
    if (tile_.is_clustered()) cluster_announce();
    tile_.request(0);
    if constexpr (Lanes == 1) {
      if (shape_.whole_lines) return follow_whole_lines();
    }
    follow_slices();
  }

 private:
  using op_type = typename Job::op_type;
  using sink_type = typename Job::sink_type;
  using partial = typename Job::partial;
  using bits = bits_of<typename op_type::format>;
  using accumulator = typename op_type::template across<Lanes>;
  using slice = tile_slice<Job, Lanes>;

  /// For short lines: a thread takes one whole line after another, and has nothing to merge.
  AXISFOLD_DEVICE void follow_whole_lines() {
    const stage all = tile_.await(0, false);
    constexpr int capacity = longest_register_line(sink_type::maps, sizeof(bits));
    shape_.in_registers ? follow_in_registers<capacity>(job_, tile_, all) : loop_over_lines(all);
    if constexpr (sink_type::maps) results_of(all).store();
  }

  AXISFOLD_DEVICE void loop_over_lines(const stage& all) const {
    tile_.for_each_line([&](int outer, int column) {
      const slice it(job_, tile_, outer, column, 0, 1);
      const op_type op = job_.op.for_line(it.line().number);
      accumulator running;
      shape_.aligned_lines ? it.template fold<true>(op, running, all) : it.fold(op, running, all);
      if constexpr (sink_type::maps) {
        const auto formula = sink_type::formula::of(op, running.result(op, 0, 0));
        const bool aligned = shape_.aligned_lines && results_of(all).start_on_vectors();
        aligned ? it.template map<true>(formula, all) : it.map(formula, all);
      } else {
        job_.write(op, it.line(), running.result(op, 0, 0));
      }
    });
  }

  /// For long lines: a thread keeps one slice through all the stages, and the slices meet in shared memory.
  AXISFOLD_DEVICE void follow_slices() {
    const auto [rest, word] = shape_.words.divide(threadIdx.x);
    const auto [outer, row] = shape_.slices.divide(static_cast<uint32_t>(rest));
    const bool has_slice = outer < tile_.outers() && word * Lanes < tile_.columns();
    const int my_outer = has_slice ? outer : 0;
    const int my_column = has_slice ? word * Lanes : 0;
    const slice mine(job_, tile_, my_outer, my_column, row, shape_.slices);

    stage last{};
    if (!job_.only_maps()) {
      const op_type op = job_.op.for_line(mine.line().number);
      accumulator running;
      tile_.sweep([&](const stage& rows) {
        if (has_slice) mine.fold(op, running, rows);
        last = rows;
      });
      accumulators()[thread_in_block()] = running;
      __syncthreads();
    }
    if (tile_.is_clustered()) cluster_wait();
    merge_slices();

    if constexpr (sink_type::maps) {
      if (job_.defers()) return;
      if (tile_.is_clustered()) merge_cluster_pieces();
      __syncthreads();
      const auto formula = formulas()[my_outer * shape_.width + my_column];
      const auto map_stage = [&](const stage& rows) {
        if (has_slice) mine.map(formula, rows);
        results_of(rows).store();
      };
      if (Job::source_type::is_staged_whole || last.end_row - last.first_row == tile_.length()) {
        map_stage(last);
      } else {
        if (!job_.only_maps()) tile_.request(0);
        tile_.sweep(map_stage);
      }
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE accumulator* accumulators() const {
    return shared_at<accumulator>(shape_.accumulators_at);
  }
  [[nodiscard]] AXISFOLD_DEVICE partial& piece_total(int piece, int column) const {
    return shared_at<partial>(shape_.piece_totals_at)[piece * shape_.width + column];
  }
  AXISFOLD_DEVICE auto* formulas() const { return shared_at<typename sink_type::formula>(shape_.formulas_at); }

  /// Gives each line's total to the cluster, to the next launch, to the sink, or to the line's formula.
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
      const op_type op = job_.op.for_line(line.number);

      const partial total =
          job_.only_maps() ? job_.stored_partial(line, 0)
                           : merge_lanes(op, has_line ? merge_share(op, outer, column, lane) : op.identity(), lanes);

      if (has_line && tile_.is_clustered()) send_to_cluster(total, column, lane);
      if (!has_line || lane != 0 || tile_.is_clustered()) continue;
      if (job_.defers()) {
        job_.defer(line, tile_.piece(), total);
      } else if constexpr (sink_type::maps) {
        formulas()[turn + first] = sink_type::formula::of(op, total);
      } else {
        job_.write(op, line, total);
      }
    }
  }

  /// One lane's share of a line's slices.
  [[nodiscard]] AXISFOLD_DEVICE partial merge_share(const op_type& op, int outer, int column, int lane) const {
    const int top = outer * shape_.slices * shape_.words + static_cast<int>(static_cast<unsigned>(column) / Lanes);
    auto total = op.identity();
    AXISFOLD_NO_UNROLL
    for (int row = lane; row < shape_.slices; row += shape_.merge_lanes) {
      const accumulator& of_slice = accumulators()[top + row * shape_.words];
      total = op.merge(total, of_slice.result(op, column & (Lanes - 1), tile_.first_index()));
    }
    return total;
  }

  /// Every block gets a copy, so none reads the memory of one that may have left.
  AXISFOLD_DEVICE void send_to_cluster(const partial& of_piece, int column, int lane) const {
    partial* place = &piece_total(tile_.piece(), column);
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
      const op_type op = job_.op.for_line(tile_.line_at(0, column).number);
      auto total = op.identity();
      for (int piece = 0; piece < job_.planned.pieces; ++piece) {
        total = op.merge(total, piece_total(piece, column));
      }
      formulas()[column] = sink_type::formula::of(op, total);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE tile_results<Job> results_of(const stage& rows) const { return {job_, tile_, rows}; }

  const Job& job_;
  const tile_shape& shape_;
  staged_tile<Job> tile_;
};

template <class Job, int Lanes>
__global__ void AXISFOLD_ANY_BLOCK_SIZE tiles_kernel(const __grid_constant__ Job job) {
  tile_block<Job, Lanes> block(job);
  await_earlier_kernels();
  block.run();
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
