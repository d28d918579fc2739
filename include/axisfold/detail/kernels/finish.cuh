// The launches before and after pieces that meet in global memory.
#pragma once

#include <axisfold/detail/kernels/job.cuh>
#include <axisfold/detail/kernels/seats.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Sets words to zero, a vector for each thread. Unlike a memset, a kernel can overlap the launches on either side of
/// it.
template <class Words>
__global__ void clear_kernel(const Words array) {
  admit_next_kernel();  // Otherwise this kernel is too short to hide the next one's launch.
  await_earlier_kernels();
  constexpr int size = per_vector<uint32_t>;
  const int64_t first = thread_in_grid() * size - misalignment_of(array.words) / size;
  if (first >= 0 && first + size <= array.count) return store_batch(array.words + first, vector_of<uint32_t>{});
  for (int64_t i = greater<int64_t>(first, 0); i < lesser(first + size, array.count); ++i) array.words[i] = 0;
}

/// Combines each line's partials in a fixed order, so that results repeat bit for bit. The layout is flattened.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE finish_kernel(const __grid_constant__ Job job) {
  using state = typename Job::state;
  const plan& planned = job.planned;
  const seating& seats = planned.finishing;
  const auto ordinal_at = [&](const seat& place) { return int64_t{blockIdx.x} * seats.outers + place.outer; };
  const auto line_at = [&](const seat& place) {
    return job.layout.outer.locate(job.layout.origin, lesser(ordinal_at(place), job.layout.lines - 1));
  };
  const seat mine = seats.reader(threadIdx.x);
  const bool has_line = ordinal_at(mine) < job.layout.lines;
  const offsets line = line_at(mine);

  await_earlier_kernels();
  const auto op = job.op.for_line(line.number());
  state total = op.identity();
  if (has_line && planned.meet == meeting::partials) {
    constexpr int loads_in_flight = sizeof(state) <= 24 ? 4 : 2;
    AXISFOLD_NO_UNROLL
    for (int first = mine.lane; first < planned.partials; first += loads_in_flight * seats.lanes) {
      const auto partials = plain_batch<state, loads_in_flight>::of([&](int i) {
        return first + i * seats.lanes < planned.partials ? job.partial(line, first + i * seats.lanes) : op.identity();
      });
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; i += 2) total = op.combine(total, op.combine(partials[i], partials[i + 1]));
    }
  } else if constexpr (Job::op_type::combines_atomically) {
    if (has_line) total = op.from_atomic(job.atomic_word(line));
  }
  total =
      merge_seats(op, total, seats, mine, [&](const seat& place) { return job.op.for_line(line_at(place).number()); });

  if (!has_line || mine.lane != 0) return;
  if constexpr (Job::maps) {
    job.total_of(line) = total;
  } else {
    job.template write<true>(op.finish(total, job.count(line)), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
