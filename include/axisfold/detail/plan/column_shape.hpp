// The part of a plan that says which lines and rows each thread of the columns kernel takes.
#pragma once

#include <axisfold/detail/arithmetic.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A block takes `width` neighbouring lines at each of `outers` outer positions.
struct column_shape {
  int load_bytes = 0;
  bool is_wide = false;     ///< Whether a load is more than a word.
  bool hangs_over = false;  ///< Whether loads take in elements beyond the ends of rows.
  int width = 1;
  int outers = 1;
  /// The threads for one outer position. They are `down` rows of `across`, and perhaps spare ones.
  divisor outer_threads;
  divisor across;
  divisor down;
  int64_t hop_bytes = 0;  ///< From one load of a thread to its next.
  divisor merge_lanes;    ///< The threads that merge one line. It is 1 unless the block has a single outer position.
  int merged_lines = 1;   ///< The lines that the threads of an outer position merge at once.
};

/// The loads that a thread has in flight.
AXISFOLD_HOST_DEVICE constexpr int column_depth(int load_bytes) { return load_bytes == vector_bytes ? 4 : 8; }

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
