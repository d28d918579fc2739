// Decides how many pieces a line is cut into, and where they meet. Every geometry cuts lines this way.
#pragma once

#include <axisfold/detail/host/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Finishing is bound by latency, so lanes are added until each has a few partials, or the GPU is full. A whole warp
/// merges in fewer steps than a part of one.
inline void plan_finish(plan& planned, const task& call) {
  const int64_t lines = call.layout.lines;
  const int64_t wanted = planned.meet == meeting::atomics ? 1 : greater(ceil_div(int{planned.pieces}, 4), warp_size);
  const int64_t lanes = lesser(wanted, int64_t{call.device.multiprocessors} * call.tuned.resident_threads / lines);
  const bool whole_block = lanes > 2 * int64_t{warp_size};
  planned.finish_threads = call.threads(whole_block ? lanes : lesser<int64_t>(lines, 4) * warp_size);
  planned.finish_lanes =
      divisor(whole_block ? planned.finish_threads : lesser<int64_t>(floor_power_of_two(lanes), warp_size));
}

/// Cuts lines into at most `pieces`, each a multiple of `granule` elements long.
inline void cut_lines(plan& planned, const task& call, int64_t pieces, int64_t granule, meeting meet) {
  const int64_t length = greater<int64_t>(call.layout.length(), 1);
  planned.piece_length = pieces <= 1 ? length : lesser(length, round_up(ceil_div(length, pieces), granule));
  planned.pieces = divisor(ceil_div(length, planned.piece_length));
  planned.meet = planned.pieces == 1 ? meeting::none : meet;
  planned.scratch_bytes = 0;
  if (planned.meet == meeting::partials)
    planned.scratch_bytes = call.layout.lines * planned.pieces * call.traits.state_bytes;
  if (planned.meet == meeting::atomics && !call.has_spare_words) {
    planned.scratch_bytes = call.layout.lines * int64_t{sizeof(uint64_t)};
  }
  if (planned.needs_finish()) plan_finish(planned, call);
}

/// Cuts lines into about `wanted` pieces that meet in global memory, or into as many as the scratch allows.
/// `planned.tile` is already set.
inline void cut_lines_in_memory(plan& planned, const task& call, int64_t wanted, int64_t granule) {
  constexpr int64_t most_pieces = 1 << 14;
  wanted = lesser(wanted, lesser(most_pieces, max_grid_blocks / planned.tile.per_row));
  const int64_t lines = call.layout.lines;
  const int64_t fitting = call.scratch_bytes / call.traits.state_bytes / lines;
  const bool words_fit = call.has_spare_words || call.scratch_bytes / int64_t{sizeof(uint64_t)} >= lines;
  const bool atomics_work = call.traits.combines_atomically && call.layout.length() < UINT32_MAX && words_fit;

  if (atomics_work && wanted > lesser(fitting, call.tuned.finished_partials / lines)) {
    cut_lines(planned, call, wanted, granule, meeting::atomics);
  } else {
    cut_lines(planned, call, lesser(wanted, lesser<int64_t>(fitting, call.tuned.finished_partials)), granule,
              meeting::partials);
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
