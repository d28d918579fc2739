// The part of a plan that says which lines a block of the slab kernel takes, and where they are in shared memory.
#pragma once

#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// One tensor's slab, counted in elements. It is one run of memory, or a run for each outer position or each of their
/// rows.
struct slab_layout {
  int first_byte = 0;
  int room = 0;
  int outer_pitch = 0;
  int row_pitch = 0;
  int column_pitch = 0;

  divisor row_runs;        ///< The runs of an outer position.
  int64_t last_row = 0;    ///< Where the last of them starts.
  int64_t outer_step = 0;  ///< In global memory. It is 0 where a run takes in all the outer positions.
  int line_length = 1;     ///< What one line spans of a run,
  int outer_length = 0;    ///< and what each further outer position adds.
  /// A spare vector follows each so many in shared memory, so that the threads of a warp read different banks.
  divisor padded_vectors{1 << 30};
  divisor lanes;         ///< The threads that copy a run,
  int teams = 1;         ///< and the runs that a block copies at once.
  int padded_lanes = 1;  ///< The vectors from one of a thread's to its next, in shared memory.

  [[nodiscard]] AXISFOLD_HOST_DEVICE int offset_of(int outer, int column) const {
    return outer * outer_pitch + column * column_pitch;
  }
};

/// A slab has `width` lines at each of `outers` outer positions. Those keep to one axis, so that lines have even steps.
struct slab_shape {
  int outers = 1;
  divisor width;
  int axis_outers = 1;  ///< The extent of that axis.
  divisor slabs_on_axis;

  int lane_shift = 0;             ///< A line has 2^lane_shift threads.
  bool has_lone_threads = false;  ///< A thread follows whole lines, all of whose elements count.
  int unrolled_length = 0;        ///< Their length, where that is so short that it has code of its own.
  // Neighbouring threads then differ in their columns, or where outputs are contiguous that way, in their outer
  // positions.
  bool lies_along_outers = false;
  divisor side_by_side;
  int hop = 1;       ///< Each goes on in the other direction, by so many positions,
  offsets line_hop;  ///< which are this far. In a staged tensor, that is in shared memory.
  bool stages_outputs = false;
  bool has_aligned_lines = false;  ///< They are contiguous and start on vectors, as do their outputs.
  slab_layout input;
  slab_layout output;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
