// The one pass over memory. It cuts a line into chunks, and keeps a summary of each: its greatest key, and where the
// operation needs it, its sum of exponentials around that key's element. A line's keys come first, and then its sums.
#pragma once

#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/select/line_units.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A team of neighbouring lanes summarizes a chunk. The whole warp calls this, and teams without a chunk store nothing.
template <class Job>
AXISFOLD_DEVICE void summarize(const Job& job, const line_units<Job>& line,
                               [[maybe_unused]] const typename Job::exp_sum_type& op, [[maybe_unused]] bool needs_sum,
                               uint32_t chunk, bool has_chunk, typename Job::key* summaries) {
  using real = typename Job::real;
  const selection_plan& planned = job.planned;
  const team<false> lanes{1 << planned.team_shift};
  const bool is_warp = lanes.lanes == warp_size;
  const auto member = static_cast<uint32_t>(thread_in_block() & (lanes.lanes - 1));
  typename Job::key top = 0;
  // NOLINTBEGIN(misc-const-correctness): a sum changes them.
  [[maybe_unused]] real half_pivot = -largest_of<real> / 2;
  [[maybe_unused]] compensated<real> sum{0, 0};
  // NOLINTEND(misc-const-correctness)

  AXISFOLD_NO_UNROLL
  for (uint32_t done = 0; done >> planned.chunk_shift == 0; done += Job::turn_units << planned.team_shift) {
    const unit_numbers own{(chunk << planned.chunk_shift) + done + member, 1U << planned.team_shift};
    // Chunks are made for the longest segment that there could be. Their teams are warps, so all lanes leave together.
    if (Job::has_segments && own.first - member >= line.units()) break;
    const auto units = line.template read<Job::turn_units>(own);
    top = greater(top, line.greatest_key(units));
    top = is_warp ? team<true>{}.greatest(top) : lanes.greatest(top);

    if constexpr (Job::has_exp_sum) {
      if (!needs_sum) continue;
      const real earlier = half_pivot;
      half_pivot = op.half_pivot_at(job.real_of_key(top));
      real term = -real{0};
      AXISFOLD_UNROLL
      for (const auto& next : units.at) term = op.add_weights(term, next.elements, half_pivot);
      const real shrink = op.weight(earlier - half_pivot);
      sum = compensated<real>{sum.high * shrink, sum.low * shrink}.plus(term);
    }
  }

  const bool stores = has_chunk && member == 0;
  if (stores) summaries[chunk] = top;
  if constexpr (Job::has_exp_sum) {
    if (!planned.has_sums) return;
    const real total = !needs_sum ? 0 : is_warp ? team<true>{}.total(sum.value()) : lanes.total(sum.value());
    if (stores) summaries[static_cast<uint32_t>(planned.chunks) + chunk] = bit_cast<typename Job::key>(total);
  }
}

/// Summarizes a group's own line into its shared memory.
template <class Job>
AXISFOLD_DEVICE void summarize_line(const Job& job, const line_group& group, const line_units<Job>& line) {
  const selection_plan& planned = job.planned;
  const auto op = job.exponentials_of(line.line());
  const bool needs_sum = job.needs_sums(line);
  const auto teams = static_cast<uint32_t>(group.lanes() >> planned.team_shift);
  const auto mine = static_cast<uint32_t>(group.lane() >> planned.team_shift);
  const auto first_of_warp = static_cast<uint32_t>((group.lane() & -warp_size) >> planned.team_shift);
  AXISFOLD_NO_UNROLL
  for (uint32_t first = 0; first + first_of_warp < line.chunks(); first += teams) {
    summarize(job, line, op, needs_sum, lesser(first + mine, line.chunks()), first + mine < line.chunks(),
              group.memory_at<typename Job::key>(planned.summaries_at));
  }
}

/// Summarizes all the lines into scratch, where a group for each would leave the GPU idle or waste sectors.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE summarize_kernel(const __grid_constant__ Job job) {
  const selection_plan& planned = job.planned;
  const auto [slow, fast] =
      planned.fastest_extent.divide(static_cast<uint32_t>(thread_in_grid() >> planned.team_shift));
  const int ordinal = planned.reads_across ? fast : slow;
  const int chunk = planned.reads_across ? slow : fast;
  const bool has_chunk = ordinal < job.lines.size && chunk < planned.chunks;
  const offsets place = job.line_at(has_chunk ? ordinal : 0);

  await_earlier_kernels();
  const line_units<Job> line(job, place);
  summarize(job, line, job.exponentials_of(place), job.needs_sums(line), static_cast<uint32_t>(has_chunk ? chunk : 0),
            has_chunk, job.scratch_of(has_chunk ? ordinal : 0));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
