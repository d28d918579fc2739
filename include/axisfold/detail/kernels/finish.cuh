// The launches before and after pieces that meet in global memory.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_DEVICE int64_t thread_in_grid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Clears the atomic words. Unlike a memset, a kernel can overlap the launches on either side of it.
template <class Words>
__global__ void clear_kernel(const Words array) {
  admit_next_kernel();  // Otherwise this kernel is too short to hide the next one's launch.
  await_earlier_kernels();
  if (thread_in_grid() < array.count) array.words[thread_in_grid()] = 0;
}

/// Combines each line's pieces in a fixed order, so that results repeat bit for bit.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE finish_kernel(const __grid_constant__ Job job) {
  using state = typename Job::state;
  const plan& planned = job.planned;
  const int lanes = planned.finish_lanes;
  const division place = planned.finish_lanes.divide(threadIdx.x);
  const int lane = place.remainder;
  const int64_t ordinal = int64_t{blockIdx.x} * planned.finish_lanes.divide(blockDim.x).quotient + place.quotient;
  const bool has_line = ordinal < job.layout.lines;
  const offsets line = job.layout.line_at(has_line ? ordinal : 0);

  await_earlier_kernels();
  const auto op = job.op.for_line(line.number());
  state total = op.identity();
  if (has_line && planned.meet == meeting::partials) {
    constexpr int loads_in_flight = sizeof(state) <= 24 ? 4 : 2;
    AXISFOLD_NO_UNROLL
    for (int first = lane; first < planned.pieces; first += loads_in_flight * lanes) {
      const auto partials = plain_batch<state, loads_in_flight>::of([&](int i) {
        return first + i * lanes < planned.pieces ? job.partial(line, first + i * lanes) : op.identity();
      });
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; i += 2) total = op.combine(total, op.combine(partials[i], partials[i + 1]));
    }
  } else if constexpr (Job::op_type::combines_atomically) {
    if (has_line) total = op.from_atomic(job.atomic_word(line));
  }
  total = merge_group(op, total, lanes, audience::first_warp);

  if (!has_line || lane != 0) return;
  if constexpr (Job::maps) {
    job.partial(line, 0) = total;
  } else {
    job.write(job.finish(op, total, line), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
