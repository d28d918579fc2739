// The launches around pieces that meet in global memory.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_DEVICE int64_t thread_in_grid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

template <class Word>
struct word_array {
  Word* words;
  int64_t count;
};

/// Unlike a memset, this can overlap the launches on either side of it.
template <class Word>
__global__ void clear_kernel(const word_array<Word> array) {
  admit_next_kernel();  // This one is too short to hide the next one's launch otherwise.
  await_earlier_kernels();
  if (thread_in_grid() < array.count) array.words[thread_in_grid()] = 0;
}

/// Merges each line's pieces in a fixed order, so that sums repeat bit for bit.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE finish_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const int lanes = planned.finish_lanes;
  const auto [slot, lane] = planned.finish_lanes.divide(threadIdx.x);
  const int64_t ordinal = int64_t{blockIdx.x} * planned.finish_lanes.divide(blockDim.x).quotient + slot;
  const bool has_line = ordinal < job.layout.lines;
  const offsets line = job.line_at(has_line ? ordinal : 0);

  await_earlier_kernels();
  const auto op = job.op.for_line(line.number);
  auto total = op.identity();
  if (has_line && planned.meet == meeting::partials) {
    constexpr int loads_in_flight = 4;
    AXISFOLD_NO_UNROLL
    for (int first = lane; first < planned.pieces; first += loads_in_flight * lanes) {
      typename Job::partial batch[loads_in_flight];
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        const int piece = first + i * lanes;
        batch[i] = piece < planned.pieces ? job.stored_partial(line, piece) : op.identity();
      }
      total = op.merge(total, op.merge(op.merge(batch[0], batch[1]), op.merge(batch[2], batch[3])));
    }
  } else if constexpr (Job::op_type::merges_atomically) {
    if (has_line) total = op.from_atomic(job.atomic_word(line));
  }
  total = merge_group(op, total, lanes, audience::first_warp);

  if (!has_line || lane != 0) return;
  if constexpr (Job::sink_type::maps) {
    job.stored_partial(line, 0) = total;
  } else {
    job.write(op, line, total);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
