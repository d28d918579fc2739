// The part of a plan that describes a tile: its size, how it is copied, and who follows which line.
#pragma once

#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// How the outputs of a tile's elements leave it. Short or misaligned stores are slow, so those go by shared memory.
enum class outputs_by : std::uint8_t {
  storing,
  overwriting,  ///< They replace their inputs, and leave in the runs that those came in.
  gathering,    ///< They get a place of their own, and leave in one run.
};

/// What neighbouring threads differ in when they write: the direction in which the output is contiguous.
enum class written_by : std::uint8_t { columns, rows, outers };

/// A tile is `outers` x `rows` x `width` elements. Longer pieces pass through it in stages.
struct tile_shape {
  divisor outers;
  int rows = 1;
  divisor width;
  /// The bands along the innermost outer axis, where tiles keep to that axis. Otherwise it is 1, and `outer_run` is 0.
  divisor bands_per_run;
  int outer_run = 0;
  bool is_flat = true;  ///< Its lines are `outer_step` and the inner axis's stride apart, in every operand.
  offsets outer_step;

  divisor slices;         ///< Threads down one line,
  divisor output_slices;  ///< and those that write its outputs.
  divisor merge_lanes;
  written_by order = written_by::columns;
  bool whole_lines = false;    ///< A thread takes whole lines, one after another, not one slice.
  bool in_registers = false;   ///< And keeps each, a very short line, in its registers.
  bool aligned_lines = false;  ///< Whole lines are contiguous, and start on vectors.

  // A run of bytes takes in a row's columns, and also the rows and the outer positions where those are close.
  bool joins_rows = true;
  bool joins_outers = true;
  divisor runs_per_outer;
  int run_pitches = 0;   ///< The bits of all the distances between runs.
  bool bulk = false;     ///< Bulk copies (TMA) move the runs in and out.
  int bulk_issuers = 0;  ///< The threads that start bulk copies.
  int load_bytes = 0;    ///< The size of each load, where the source folds.

  outputs_by outputs = outputs_by::storing;
  int output_row_step = 0;  ///< In elements, between outputs in shared memory.
  int output_column_step = 0;
  int output_outer_step = 0;

  // Bytes in shared memory.
  int row_pitch = 0;
  int column_pitch = 0;
  int outer_pitch = 0;
  int accumulators_at = 0;
  int piece_totals_at = 0;
  int results_at = 0;
  int outputs_at = 0;
  int input_at = 0;
  int buffer_pitch = 0;     ///< 0 where a piece is one stage.
  int buffer_elements = 0;  ///< The room for each operand in a buffer, or 0 where the input is alone there.

  [[nodiscard]] int64_t elements() const { return int64_t{outers} * rows * width; }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
