// The kernel for strided axes and short rows. A block copies a tile of neighbouring lines into shared memory in
// aligned vectors, whatever the lines' own alignment, and its threads follow the lines there.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/sources.cuh>

namespace axisfold::detail {

/// One block's work. A thread follows `Lanes` neighbouring lines at once.
template <class Job, int Lanes>
class tile_block {
 public:
  using op_type = typename Job::op_type;
  using sink_type = typename Job::sink_type;
  using bits = bits_of<typename op_type::format>;
  using accumulator = typename op_type::template across<Lanes>;

  AXISFOLD_DEVICE explicit tile_block(const Job& job) : job_(job), shape_(job.planned.tile) {
    const auto [rest, tile] = shape_.per_row.divide(blockIdx.x);
    const auto [group, piece] = job.planned.pieces.divide(static_cast<uint32_t>(rest));
    piece_ = piece;
    indices_ = job.piece_at(piece);
    first_outer_ = (job.first_group + group) * shape_.outers;
    first_column_ = int64_t{tile} * shape_.width;
    outers_ = static_cast<int>(lesser<int64_t>(shape_.outers, job.layout.outer.size - first_outer_));
    columns_ = static_cast<int>(lesser<int64_t>(shape_.width, job.layout.inner.size - first_column_));
  }

  /// Leaves an accumulator in shared memory for each slice of each line.
  AXISFOLD_DEVICE void fold() {
    for (int first = 0; first < piece_length(); first += shape_.rows) {
      stage(first);
      for_each_slice([&](const slice& it, int number) {
        accumulator& stored = accumulators()[number];
        accumulator running = first == 0 ? accumulator{} : stored;
        const offsets line = line_at(it.outer, it.column);
        fold_slice(job_.op.for_line(line.number), running, it, unmasked_end(line));
        stored = running;
      });
      __syncthreads();
    }
  }

  /// Calls `conclude(op, line, total, number in the tile)` once for each line.
  template <class Conclude>
  AXISFOLD_DEVICE void merge_slices(Conclude conclude) const {
    const int lanes = shape_.merge_lanes;
    const auto [first, lane] = shape_.merge_lanes.divide(threadIdx.x);
    const int lines_per_turn = shape_.merge_lanes.divide(blockDim.x).quotient;
    for (int turn = 0; turn < outers_ * shape_.width; turn += lines_per_turn) {
      const auto [outer, column] = shape_.width.divide(static_cast<uint32_t>(turn + first));
      const bool has_line = outer < outers_ && column < columns_;
      const offsets line = has_line ? line_at(outer, column) : job_.layout.origin;
      const op_type op = job_.op.for_line(line.number);

      auto total = op.identity();
      if (sink_type::maps && job_.has_totals) {
        total = job_.stored_partial(line, 0);
      } else {
        const auto result = [&, outer = outer, column = column](int slice) {
          const int number = (outer * shape_.slices + slice) * shape_.words + column / Lanes;
          return accumulators()[number].result(op, column % Lanes, indices_.begin);
        };
        if (has_line) {
          total = result(lane);
          AXISFOLD_NO_UNROLL
          for (int slice = lane + lanes; slice < shape_.slices; slice += lanes) total = op.merge(total, result(slice));
        }
        total = merge_lanes(op, total, lanes);
      }
      if (has_line && lane == 0) conclude(op, line, total, turn + first);
    }
  }

  /// Writes a result for every element. It starts with the last stage, which fold() has left in shared memory.
  template <class Formula>
  AXISFOLD_DEVICE void map(const Formula* formulas) {
    using output_bits = typename sink_type::output_bits;
    const int64_t step = job_.layout.reduced.axes[0].stride.output;
    const int last = shape_.rows >= piece_length() ? 0 : (piece_length() - 1) / shape_.rows * shape_.rows;
    for (int first = last; first >= 0; first -= shape_.rows) {
      __syncthreads();
      if (first != last || job_.has_totals) stage(first);
      for_each_slice([&](const slice& it, int /*number*/) {
        const offsets line = line_at(it.outer, it.column);
        const Formula formula = formulas[it.outer * shape_.width + it.column];
        if (shape_.results_at != 0) {
          auto* gathered = shared_at<output_bits>(shape_.results_at) + it.outer * shape_.rows * columns_ + it.column;
          map_slice(formula, it, unmasked_end(line), gathered, columns_);
        } else {
          map_slice(formula, it, unmasked_end(line), job_.sink.output + line.output + indices_.begin * step, step);
        }
      });
    }
    if (shape_.results_at == 0) return;

    __syncthreads();
    output_bits* output = job_.sink.output + line_at(0, 0).output;
    for (int i = thread_in_block(); i < outers_ * shape_.rows * columns_; i += threads_in_block()) {
      output[i] = shared_at<output_bits>(shape_.results_at)[i];
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE int piece() const { return piece_; }

 private:
  static constexpr int element_bytes = sizeof(bits);

  /// Every shape_.slices-th row of a line, within the stage. Rows are counted from the start of the piece.
  struct slice {
    int outer;
    int column;
    int first_row;
    int start;  ///< Where in shared memory the line's part of the stage starts.
  };

  [[nodiscard]] AXISFOLD_DEVICE int piece_length() const { return static_cast<int>(indices_.end - indices_.begin); }
  [[nodiscard]] AXISFOLD_DEVICE accumulator* accumulators() const {
    return shared_at<accumulator>(shape_.accumulators_at);
  }

  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int outer, int column) const {
    return job_.line_at(first_outer_ + outer, first_column_ + column);
  }

  [[nodiscard]] AXISFOLD_DEVICE int unmasked_end(const offsets& line) const {
    return lesser(stage_end_, static_cast<int>(job_.unmasked(indices_, line).end - indices_.begin));
  }

  AXISFOLD_DEVICE void stage(int first_row) {
    const int rows = lesser(shape_.rows, piece_length() - first_row);
    const int64_t pitch = job_.layout.pitch();
    const int64_t from = (line_at(0, 0).input + (indices_.begin + first_row) * pitch) * element_bytes;
    stage_begin_ = first_row;
    stage_end_ = first_row + rows;
    staged_at_ = shape_.input_at + job_.source.misalignment(from);

    runs tile{from, pitch * element_bytes, staged_at_, shape_.row_pitch, rows, columns_ * element_bytes};
    if (shape_.runs != runs_by::row)
      tile = tile.joined(job_.layout.outer.step().input * element_bytes, shape_.outer_pitch, outers_);
    if (shape_.runs == runs_by::tile) tile = tile.joined(0, 0, 1);
    job_.source.stage(tile, shape_.bulk, stages_++);
  }

  template <class Visit>
  AXISFOLD_DEVICE void for_each_slice(Visit visit) const {
    for (int number = thread_in_block(); number < outers_ * shape_.slices * shape_.words;
         number += threads_in_block()) {
      const auto [rest, word] = shape_.words.divide(static_cast<uint32_t>(number));
      const auto [outer, row] = shape_.slices.divide(static_cast<uint32_t>(rest));
      const int column = word * Lanes;
      const int start = staged_at_ + outer * shape_.outer_pitch + column * element_bytes;
      if (column < columns_) visit(slice{outer, column, stage_begin_ + row, start}, number);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE int byte_of(const slice& it, int row) const {
    return it.start + (row - stage_begin_) * shape_.row_pitch;
  }

  AXISFOLD_DEVICE void fold_slice(const op_type& op, accumulator& running, const slice& it, int end) const {
    using unit = std::conditional_t<Lanes == 1, bits, uint32_t>;
    if (Lanes == 1 || (it.start | shape_.row_pitch) % 4 == 0) {
      fold_steps(op, running, it.first_row, end, shape_.slices,
                 [&](int row) { return *shared_at<unit>(byte_of(it, row)); });
    } else {
      fold_steps(op, running, it.first_row, end, shape_.slices, [&](int row) {
        const int byte = byte_of(it, row);
        const uint32_t* words = shared_at<uint32_t>(byte & ~3);
        return static_cast<uint32_t>((uint64_t{words[1]} << 32 | words[0]) >> (byte * 8 & 31));
      });
    }
  }

  template <class Formula, class Result, class Step>
  AXISFOLD_DEVICE void map_slice(const Formula& formula, const slice& it, int end, Result* results, Step step) const {
    int row = it.first_row;
    for (; row < end; row += shape_.slices) {
      results[row * step] = job_.sink.map(formula, *shared_at<bits>(byte_of(it, row)));
    }
    AXISFOLD_NO_UNROLL
    for (; row < stage_end_; row += shape_.slices) results[row * step] = job_.sink.masked();
  }

  const Job& job_;
  const tile_shape& shape_;
  int piece_;
  segment indices_;
  int64_t first_outer_;
  int64_t first_column_;
  int outers_;
  int columns_;
  int stages_ = 0;
  int stage_begin_ = 0;
  int stage_end_ = 0;
  int staged_at_ = 0;
};

inline namespace AXISFOLD_THIS_BUILD {

template <class Job, int Lanes>
__global__ void __launch_bounds__(max_block_size) tiles_kernel(const __grid_constant__ Job job) {
  using sink_type = typename Job::sink_type;
  tile_block<Job, Lanes> block(job);
  await_earlier_kernels();
  if (!(sink_type::maps && job.has_totals)) block.fold();

  block.merge_slices([&](const auto& op, const offsets& line, const auto& total, [[maybe_unused]] int number) {
    if (job.defers()) {
      job.defer(line, block.piece(), total);
    } else if constexpr (sink_type::maps) {
      shared_at<typename sink_type::formula>(job.planned.tile.formulas_at)[number] = sink_type::formula::of(op, total);
    } else {
      job.write(op, line, total);
    }
  });

  if constexpr (sink_type::maps) {
    if (!job.defers()) block.map(shared_at<typename sink_type::formula>(job.planned.tile.formulas_at));
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
