// Combines the states of the threads that a seating puts on one line. Every thread of the block takes part.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Takes the state of a thread in the seat that it read in, and returns the total of the line of the seat that it
/// writes in. `op_at(seat)` is the operator for any seat's line.
template <class Op, class State, class OpAt>
AXISFOLD_DEVICE State merge_seats(const Op& op, const State& mine, const seating& seats, const seat& reader,
                                  OpAt op_at) {
  const State of_warp = merge_lanes(op, mine, seats.warp_lanes, seats.spacing());
  if (seats.merges_in_warps()) return of_warp;

  const auto states_of = [&](const seat& place) {
    return shared_at<State>(0) + (place.outer * seats.columns + place.column) * seats.warps;
  };
  const auto [warp, lane] = seats.warp_lanes.divide(static_cast<uint32_t>(reader.lane));
  if (lane == 0) states_of(reader)[warp] = of_warp;
  __syncthreads();

  if (seats.warps > 1) {
    // Each line now gets a team of neighbouring threads, with one for each of the warps that read it.
    AXISFOLD_NO_UNROLL
    for (int first = warp_in_block() * warp_size; first < seats.lines() * seats.merge_lanes;
         first += threads_in_block()) {
      const auto [line, member] = seats.merge_lanes.divide(static_cast<uint32_t>(first + lane_in_warp()));
      const auto [outer, column] = seats.columns.divide(static_cast<uint32_t>(line));
      const seat place{member, column, outer};
      const bool has_state = line < seats.lines() && member < seats.warps;
      const Op line_op = op_at(place);
      const State total =
          merge_lanes(line_op, has_state ? states_of(place)[member] : line_op.identity(), seats.merge_lanes);
      if (has_state && member == 0) *states_of(place) = total;
    }
    __syncthreads();
  }
  return *states_of(seats.writer(threadIdx.x));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
