// The part of a plan that says which lines and rows each thread of the columns kernel takes.
#pragma once

#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A block takes `width` neighbouring lines at each of `outers` outer positions, and `down` rows in each step.
struct column_shape {
  int width = 1;
  int outers = 1;
  divisor down;
  divisor spacing;          ///< Of neighbouring lines.
  bool has_gaps = false;    ///< Whether loads take in elements between lines, or between joined rows.
  bool hangs_over = false;  ///< Whether loads take in elements beyond the ends of rows.

  // A run is what `across` neighbouring threads read in a step: a row, or all the step's rows where they are joined.
  divisor across;
  int run_rows = 1;
  int run_pitch = 0;  ///< The low bits of the distance between runs.
  divisor row_room;   ///< The elements of a run from one row to the next, or all of them.

  divisor outer_threads;  ///< The threads for one outer position, perhaps with spare ones.
  divisor merge_lanes;    ///< The threads that merge one line. It is 1 unless the block has a single outer position.
  int merged_lines = 1;   ///< The lines that the threads of an outer position merge at once.
  bool has_lone_threads = false;  ///< Whether there is nothing to merge, and lines have even steps.
  offsets line_hop;               ///< From a line that a thread then writes to its next.

  // Bytes in shared memory, which starts with the accumulators.
  int results_at = 0;
  int pieces_at = 0;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
