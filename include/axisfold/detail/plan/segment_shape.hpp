// How a block takes its share of segments.
#pragma once

#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline constexpr int segment_threads = 256;

/// A block has 2^across_shift columns. Its threads go down each in turn, for so many steps: one for each element, and
/// one for the end of each segment.
struct segment_shape {
  int64_t count;
  int64_t steps;
  int across_shift;
  offsets hop;  ///< From the results of a segment to those of the next.

  [[nodiscard]] AXISFOLD_HOST_DEVICE int down() const { return segment_threads >> across_shift; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t block_steps() const { return steps * down(); }
};

/// A segment comes before the first and one after the last, for the elements outside.
AXISFOLD_HOST_DEVICE int64_t path_steps(int64_t length, int64_t count) { return length + count + 2; }

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
