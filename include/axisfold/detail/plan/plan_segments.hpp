// Plans a call with segments. The host never sees the offsets, so this depends only on how many there are.
#pragma once

#include <axisfold/detail/plan/plan.hpp>
#include <axisfold/detail/plan/tuning.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// `layout` has only outer axes. Without scratch, one block takes all of a column.
inline plan plan_segments(const problem& layout, segment_shape shape, int state_bytes, const device_limits& device,
                          const tuning& tuned, int64_t scratch_bytes) {
  const int64_t steps = path_steps(layout.length(), shape.count);
  const int64_t filling = steps / ceil_div(int64_t{device.multiprocessors} * tuned.resident_threads, layout.lines);
  const int64_t share = lesser<int64_t>(greater<int64_t>(filling, tuned.least_direct_steps), tuned.segment_steps);
  const bool has_close_columns = layout.outer.step().input() < std::abs(layout.pitch());
  const int64_t least_across =
      has_close_columns ? ceil_power_of_two(lesser<int64_t>(layout.lines, 2 * int64_t{warp_size})) : 1;
  const int64_t down = ceil_power_of_two(lesser(ceil_div(steps, share), segment_threads / least_across));
  shape.across_shift = floor_log2(segment_threads / down);

  // Each piece leaves the number of its first segment, and two partials for each column.
  const int64_t piece_bytes = 2 * lesser(layout.lines, scratch_bytes) * state_bytes + int64_t{sizeof(int64_t)};
  const int64_t fitting = (scratch_bytes - max_state_alignment) / piece_bytes;
  // The second launch has a warp for each piece of each column.
  const int64_t merged = lesser<int64_t>(tuned.finished_partials, tuned.quick_partials / layout.lines);
  const int64_t bands = ceil_div(layout.lines, segment_threads / down);
  const int64_t two_waves = 2 * int64_t{tuned.filling_blocks} * device.multiprocessors / bands;
  const int64_t most = greater<int64_t>(lesser(fitting, greater(merged, two_waves)), 1);
  // An odd count puts neighbouring threads in different banks of the cache.
  shape.steps = greater(share, ceil_div(steps, most * down)) | 1;

  plan planned(shape);
  planned.threads = segment_threads;
  planned.shared_bytes = segment_threads * (state_bytes + int{sizeof(int64_t)});
  planned.bands = bands;
  planned.pieces = divisor(ceil_div(steps, shape.block_steps()));
  if (planned.pieces > 1) {
    planned.meet = meeting::partials;
    planned.scratch_bytes = planned.pieces * piece_bytes + max_state_alignment;
  }
  return planned;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
