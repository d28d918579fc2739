// A block's tile of neighbouring lines, on its way through shared memory.
#pragma once

#include <axisfold/detail/kernels/cursor.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The rows of a tile that are in shared memory. Rows are counted from the start of the piece.
struct stage {
  int first_row;
  int end_row;
  int row_zero;  ///< The byte at which row 0 would start.
  operand_buffer operands;
};

template <class Job>
class staged_tile {
 public:
  static constexpr int element_bytes = sizeof(typename Job::element);

  /// Touches no global memory, so it need not wait for earlier kernels.
  AXISFOLD_DEVICE explicit staged_tile(const Job& job) : job_(job), shape_(job.planned.tile) {
    const place mine = find_place();
    piece_ = mine.piece;
    length_ = static_cast<int>(job.piece_at(piece_).end - first_position());
    outers_ = static_cast<int>(lesser<int64_t>(shape_.outers, mine.outers_left));
    columns_ = static_cast<int>(lesser<int64_t>(shape_.width, job.layout.inner.size - mine.column));
    corner_ = job.layout.template line_at<true>(mine.outer, mine.column);
    job.source.prepare(shape_);
  }

  /// Only a job that maps shares a tile across a cluster, so as to read it once.
  [[nodiscard]] AXISFOLD_DEVICE bool is_clustered() const { return Job::maps && job_.planned.meet == meeting::cluster; }

  [[nodiscard]] AXISFOLD_DEVICE int piece() const { return piece_; }
  [[nodiscard]] AXISFOLD_DEVICE int64_t first_position() const { return piece_ * job_.planned.piece_length; }
  [[nodiscard]] AXISFOLD_DEVICE int length() const { return length_; }
  [[nodiscard]] AXISFOLD_DEVICE int outers() const { return outers_; }
  [[nodiscard]] AXISFOLD_DEVICE int columns() const { return columns_; }
  [[nodiscard]] AXISFOLD_DEVICE const offsets& corner() const { return corner_; }

  /// This starts afresh, so that the corner need not stay in registers.
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int outer, int column) const {
    const place mine = find_place();
    return job_.layout.template line_at<true>(mine.outer + outer, mine.column + column);
  }

  /// The same in fewer instructions, where the tile is flat. With `Near`, its line numbers differ by less than 2^31.
  template <bool Near>
  [[nodiscard]] AXISFOLD_DEVICE offsets flat_line_at(int outer, int column) const {
    const offsets& down = shape_.outer_step;
    const offsets& across = job_.layout.inner.axes[0].stride;
    offsets line = corner_.plus(down, static_cast<uint32_t>(outer)).plus(across, static_cast<uint32_t>(column));
    if (Near) {
      line.of[line_operand] =
          corner_.number() + (outer * static_cast<int>(down.number()) + column * static_cast<int>(across.number()));
    }
    line.of[index_operand] = 0;
    return line;
  }

  /// For a line whose elements' indices are their positions, or do not matter.
  [[nodiscard]] AXISFOLD_DEVICE offsets plain_line_at(int outer, int column) const {
    return shape_.is_flat ? flat_line_at<false>(outer, column) : line_at(outer, column);
  }

  /// Calls `visit(outer, column)` for each line, spread over the block so that neighbours write side by side.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_line(Visit visit) const {
    const bool by_outers = shape_.order == written_by::outers;
    const divisor extent = by_outers ? shape_.outers : shape_.width;
    const int present = by_outers ? outers_ : columns_;
    const int end = ((by_outers ? columns_ : outers_) - 1) * extent + present;
    AXISFOLD_NO_UNROLL
    for (int number = thread_in_block(); number < end; number += threads_in_block()) {
      const auto [slow, fast] = extent.divide(static_cast<uint32_t>(number));
      if (fast < present) visit(by_outers ? fast : slow, by_outers ? slow : fast);
    }
  }

  /// Where an element of the stage is in shared memory.
  [[nodiscard]] AXISFOLD_DEVICE int byte_at(const stage& rows, int outer, int column, int row) const {
    return rows.row_zero + outer * shape_.outer_pitch + column * shape_.column_pitch + row * shape_.row_pitch;
  }

  /// For a walk that starts at those places, and at that byte. The result takes each batch of the input in turn, and
  /// adds the other operands of a load step to it.
  template <class Op>
  AXISFOLD_DEVICE auto fetcher([[maybe_unused]] const Op& op, [[maybe_unused]] const places& from,
                               [[maybe_unused]] const stage& rows, [[maybe_unused]] int byte) const {
    if constexpr (Op::has_load_step) {
      return op.fetcher({from, rows.operands, elements_up_to(rows, byte), from.stride * elements_in(shape_.row_pitch)});
    } else {
      return [](const auto& stored, const places& /*at*/) { return stored; };
    }
  }

  /// How many of the piece's rows count, where the caller gave lengths.
  [[nodiscard]] AXISFOLD_DEVICE int counted_rows(const offsets& line) const {
    if (job_.lengths.data == nullptr) return length_;
    return static_cast<int>(job_.counted({first_position(), first_position() + length_}, line).end - first_position());
  }

  /// Starts copying the stage that begins with `first_row`, into the buffer that was used longest ago.
  AXISFOLD_DEVICE void request(int first_row) {
    if (turn_ > 1) __syncthreads();  // Every thread has to leave that buffer first.
    const stage rows = stage_at(first_row, turn_);
    if constexpr (Job::op_type::has_load_step) {
      job_.op.step.for_each_staged([&](const auto& operand, int bytes_before) { copy(operand, bytes_before, rows); });
    }
    job_.source.request(runs_of(rows), shape_, turn_);
    ++turn_;
  }

  /// Waits for the latest request, or for the one before it.
  AXISFOLD_DEVICE stage await(int first_row, bool next_is_requested) const {
    const int turn = turn_ - (next_is_requested ? 2 : 1);
    job_.source.await(shape_, turn, next_is_requested);
    return stage_at(first_row, turn);
  }

  AXISFOLD_DEVICE auto runs_of(const stage& rows) const {
    const int row_count = rows.end_row - rows.first_row;
    const int bytes = element_bytes + (columns_ - 1) * shape_.column_pitch +
                      (shape_.joins_rows ? (row_count - 1) * shape_.row_pitch : 0) +
                      (shape_.joins_outers ? (outers_ - 1) * shape_.outer_pitch : 0);
    const int count = (shape_.joins_rows ? 1 : row_count) * (shape_.joins_outers ? 1 : outers_);
    return make_runs(count, bytes, shape_.run_pitches, [this, rows](int run) {
      const auto [outer, row] = shape_.runs_per_outer.divide(static_cast<uint32_t>(run));
      const int64_t further = static_cast<uint32_t>(outer) * shape_.outer_step.input() * element_bytes;
      return run_start{source_byte(rows.first_row + row) + further, byte_at(rows, outer, 0, rows.first_row + row)};
    });
  }

  /// Calls `visit(stage)` for each stage while the next is on its way. The first has been requested, and the last
  /// stays in shared memory.
  template <class Visit>
  AXISFOLD_DEVICE void sweep(Visit visit) {
    if constexpr (Job::source_type::folds) {
      visit(await(0, false));
    } else {
      AXISFOLD_NO_UNROLL
      for (int first = 0; first < length_; first += shape_.rows) {
        const bool has_next = first + shape_.rows < length_;
        if (has_next) request(first + shape_.rows);
        visit(await(first, has_next));
      }
    }
  }

 private:
  struct place {
    int64_t outer;
    int64_t outers_left;
    int64_t column;
    int piece;
  };

  AXISFOLD_DEVICE static int elements_in(int bytes) {
    return static_cast<int>(static_cast<unsigned>(bytes) / element_bytes);
  }

  /// The elements from a stage's first up to that byte.
  [[nodiscard]] AXISFOLD_DEVICE int elements_up_to(const stage& rows, int byte) const {
    return elements_in(byte - byte_at(rows, 0, 0, rows.first_row));
  }

  /// Starts copying a staged operand, whose runs are the input's in elements of another size.
  template <class T>
  AXISFOLD_DEVICE void copy(const tensor_source<T>& operand, int bytes_before, const stage& rows) const {
    constexpr int size = sizeof(T);
    const auto input = runs_of(rows);
    const int first_byte = rows.operands.first_byte(operand, bytes_before);
    const auto start_of = [&](int run) {
      const run_start start = input.start_of(run);
      return run_start{start.from / element_bytes * size, first_byte + elements_up_to(rows, start.to) * size};
    };
    operand.copy(make_runs(input.count, elements_in(input.bytes) * size, elements_in(input.pitches) * size, start_of),
                 shape_, turn_);
  }

  [[nodiscard]] AXISFOLD_DEVICE place find_place() const {
    // Blocks go through memory in order, but the pieces of a cluster have to be neighbours.
    const bool clustered = is_clustered();
    const auto [rest, fast] = (clustered ? job_.planned.pieces : job_.planned.per_row).divide(job_.block_number());
    const auto [band, slow] =
        (clustered ? job_.planned.per_row : job_.planned.pieces).divide(static_cast<uint32_t>(rest));
    const int64_t column = int64_t{clustered ? slow : fast} * shape_.width;
    const int piece = clustered ? fast : slow;
    if (shape_.outer_run == 0) {
      const int64_t outer = (job_.first_band + band) * shape_.outers;
      return {outer, job_.layout.outer.size - outer, column, piece};
    }
    const auto [run, in_run] = shape_.bands_per_run.divide(static_cast<uint32_t>(job_.first_band + band));
    return {run * shape_.outer_run + in_run * shape_.outers, shape_.outer_run - in_run * shape_.outers, column, piece};
  }

  [[nodiscard]] AXISFOLD_DEVICE int64_t source_byte(int row) const {
    const axis_group& reduced = job_.layout.reduced;
    const int64_t position = first_position() + row;
    const bool has_axes = !Job::maps && reduced.rank > 1;
    return (corner_.input() + (has_axes ? reduced.locate<true>(position).input() : position * job_.layout.pitch())) *
           element_bytes;
  }

  [[nodiscard]] AXISFOLD_DEVICE stage stage_at(int first_row, int turn) const {
    const int64_t corner = source_byte(first_row);
    const int input_at = shape_.input_at + (turn & 1) * shape_.buffer_pitch;
    const operand_buffer operands{input_at + shape_.buffer_elements * element_bytes, shape_.buffer_elements,
                                  static_cast<uint32_t>(corner) / element_bytes};
    const int start = input_at + job_.source.misalignment(corner);
    return {first_row, lesser(first_row + shape_.rows, length_), start - first_row * shape_.row_pitch, operands};
  }

  const Job& job_;
  const tile_shape& shape_;
  int piece_;
  int length_;
  int outers_;
  int columns_;
  offsets corner_;
  int turn_ = 0;  ///< How many stages have been requested.
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
