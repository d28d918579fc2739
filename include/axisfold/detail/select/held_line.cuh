// The selection of a warp that holds a whole short line. Each lane sorts its own elements, and the warp then merges
// those lists as far as it has to. No step depends on the data.
#pragma once

#include <axisfold/detail/select/few.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class held_line {
 public:
  using key = typename Job::key;
  using real = typename Job::real;

  AXISFOLD_DEVICE held_line(const Job& job, const line_units<Job>& line)
      : job_(job), line_(line), units_(line.template read<unit_count>(own_units())) {}

  [[nodiscard]] AXISFOLD_DEVICE const line_units<Job>& elements() const { return line_; }

  [[nodiscard]] AXISFOLD_DEVICE real total_around(const typename Job::exp_sum_type& op, real half_pivot) const {
    real mine = -real{0};
    AXISFOLD_UNROLL
    for (const auto& next : units_.at) mine = op.add_weights(mine, next.elements, half_pivot);
    return team<true>{}.total(mine);
  }

  /// Gives each of the first `k` lanes the item that has its rank.
  [[nodiscard]] AXISFOLD_DEVICE item<key> rank(uint32_t k) const {
    // A lane's list is a column of shared memory, since registers cannot be indexed.
    auto* next = shared_at<entry>(warp_in_block() * job_.planned.group_bytes) + lane_in_warp();
    write_sorted(next);
    entry mine = *next;
    entry ranked{};
    AXISFOLD_NO_UNROLL
    for (uint32_t place = 0; place < k; ++place) {
      const entry best = entries::greatest_in_warp(mine);
      if (Job::masks && !(entry{} < best)) break;  // Many lanes would then have it.
      if (place == static_cast<uint32_t>(lane_in_warp())) ranked = best;
      if (entries::as_item(mine).place() == entries::as_item(best).place()) mine = *(next += warp_size);
    }
    return entries::as_item(ranked);
  }

 private:
  using entries = entries_of<typename Job::format>;
  using entry = typename entries::entry;
  static constexpr int size = Job::unit_elements;
  static constexpr int unit_count = held_units(size);

  AXISFOLD_DEVICE static unit_numbers own_units() { return {static_cast<uint32_t>(lane_in_warp()), warp_size}; }

  /// The list ends with an entry that loses to all others.
  AXISFOLD_DEVICE void write_sorted(entry* column) const {
    entry sorted[unit_count * size + 1] = {};
    const auto take = [&](int u) {
      AXISFOLD_UNROLL
      for (int i = 0; i < size; ++i) sorted[u * size + i] = entry_of(line_, units_[u], own_units()(u), i);
    };
    take(0);
    sort_entries<0, size>(sorted);
    if constexpr (unit_count == 2) {
      if (job_.length > warp_size * size) {
        take(1);
        sort_entries<size, 2 * size>(sorted);
        merge_halves<0, 2 * size>(sorted);
      }
    }
    AXISFOLD_UNROLL
    for (const entry& next : sorted) {
      *column = next;
      column += warp_size;
    }
  }

  const Job& job_;
  const line_units<Job>& line_;
  plain_batch<typename line_units<Job>::unit, unit_count> units_;
};

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE held_line_kernel(const __grid_constant__ Job job) {
  const int64_t ordinal = job.ordinal_of_thread();
  if (ordinal >= job.lines.size) return;
  const offsets place = job.line_at(ordinal);

  await_earlier_kernels();
  const line_units<Job> elements(job, place);
  job.task.select(job, held_line<Job>(job, elements));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
