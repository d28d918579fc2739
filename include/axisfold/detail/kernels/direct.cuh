// The kernel whose threads read their elements straight from global memory. It takes any view, and with no staging to
// wait for, it is also the quickest for small inputs. A walk, from near_walk.cuh or far_walk.cuh, moves a thread along
// its line.
#pragma once

#include <axisfold/detail/kernels/far_walk.cuh>
#include <axisfold/detail/kernels/near_walk.cuh>
#include <axisfold/detail/kernels/seats.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Walk, class Job>
AXISFOLD_DEVICE void follow_band(const Job& job, const block_place& block, seat mine, Walk walk) {
  const seating& seats = job.planned.seats;
  const auto op = job.op.for_line(walk.line().number());
  auto total = op.identity();
  if (!job.only_maps()) {
    const auto op_at = [&](const seat& other) { return job.op.for_line(Walk(job, block, other).line().number()); };
    total = merge_seats(op, walk.fold(op), seats, mine, op_at);
  }
  if (seats.reads != seats.writes) {
    mine = seats.writer(threadIdx.x);
    walk = Walk(job, block, mine);
  }

  if (!walk.has_line()) return;
  const offsets line = walk.line();
  const auto finish = [&](const auto& of_line) { return job.op.for_line(line.number()).finish(of_line, walk.count()); };
  if (job.defers()) {
    if (mine.lane == 0) job.defer(line, block.piece, total);
  } else if constexpr (Job::maps) {
    if (job.only_maps()) total = job.total_of(line);
    walk.map(finish(total));
  } else {
    if (mine.lane == 0) job.write(finish(total), line);
  }
}

template <template <class> class Walk, class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE direct_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const auto [rest, patch] = planned.per_row.divide(job.block_number());
  const auto [band, piece] = planned.pieces.divide(static_cast<uint32_t>(rest));
  const int rounds = Walk<Job>::takes_rounds ? planned.rounds : 1;
  const seat mine = planned.seats.reader(threadIdx.x);
  block_place block{band * rounds, piece, patch};
  Walk<Job> walk(job, block, mine);  // NOLINT(misc-const-correctness): a near walk changes.
  walk.start();
  AXISFOLD_NO_UNROLL
  for (;; walk.move_to(block, mine)) {
    follow_band(job, block, mine, walk);
    if (!Walk<Job>::takes_rounds || ++block.band == (band + 1) * rounds) return;
    if (!planned.seats.merges_in_warps()) __syncthreads();
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
