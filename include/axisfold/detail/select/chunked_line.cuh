// A group's view of its line, once that has been summarized.
//
// The k best chunks hold the k best elements, since each has an element that beats all those of the other chunks. So
// a selection chooses chunks by their summaries, and reads only those again.
#pragma once

#include <axisfold/detail/select/shortlist.cuh>
#include <axisfold/detail/select/summaries.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class chunked_line {
 public:
  using key = typename Job::key;
  using real = typename Job::real;

  AXISFOLD_DEVICE chunked_line(const Job& job, const line_group& group, const line_units<Job>& line, int64_t ordinal)
      : job_(job),
        planned_(job.planned),
        group_(group),
        line_(line),
        op_(job.exponentials.for_line(line.line().number())),
        summaries_{planned_.summaries_at != 0 ? group.memory_at<key>(planned_.summaries_at) : job.scratch_of(ordinal),
                   planned_.chunks},
        chunks_(line.chunks()),
        chosen_(chunks_),
        least_chunk_(job.least_key, 0) {
    if (planned_.summarizes_first()) fetch_summaries(ordinal);
    group.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE const line_units<Job>& elements() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE const typename Job::exp_sum_type& exponentials() const { return op_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunks() const { return chunks_; }
  [[nodiscard]] AXISFOLD_DEVICE key key_of(uint32_t chunk) const { return summaries_.keys[chunk]; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunk_at(uint32_t index) const {
    return line_.unit_at(index) >> planned_.chunk_shift;
  }

  [[nodiscard]] AXISFOLD_DEVICE segment indices_of(int64_t first_chunk, int64_t end_chunk) const {
    return line_.indices_of(first_chunk << planned_.chunk_shift, end_chunk << planned_.chunk_shift);
  }

  /// A chunk's sum of exponentials around another pivot.
  [[nodiscard]] AXISFOLD_DEVICE real sum_of(uint32_t chunk, real half_pivot) const {
    return summaries_.sums()[chunk] * op_.weight(op_.half_pivot_at(job_.real_of_key(key_of(chunk))) - half_pivot);
  }

  [[nodiscard]] AXISFOLD_DEVICE real total_around(real half_pivot) const {
    compensated<real> mine{0, 0};
    group_.share_out(chunks_, [&](uint32_t chunk) { mine = mine.plus(sum_of(chunk, half_pivot)); });
    return group_.total(mine.value());
  }

  /// Chooses chunks among those from `low` up, and returns their count. While they are more than `enough`, it narrows
  /// them down, up to `passes` times, to those that it takes for their weights to reach the quota.
  template <class Weight, class Weigh>
  AXISFOLD_DEVICE uint32_t choose(shortlist<key>& list, const item<key>& low, quota<Weight> wanted, Weigh weigh,
                                  uint32_t enough, int passes) {
    const auto summaries = [&](const key_range<key>& keys, auto visit) {
      group_.share_out(chunks_, [&](uint32_t chunk) {
        if (keys.has(key_of(chunk))) visit(item<key>::at(key_of(chunk), chunk));
      });
    };
    auto range = window<key>::from(low, chunks_);
    uint32_t count = 0;
    while ((count = list.survey(summaries, range, listing::window_and_above)) > enough && passes-- > 0) {
      list.narrow(summaries, range, wanted, weigh);
    }
    least_chunk_ = range.low;
    take(list, count);
    return count;
  }

  /// Chooses chunks that hold the k best elements.
  template <class Weight>
  AXISFOLD_DEVICE void choose_best(shortlist<key>& list, uint32_t k) {
    // Where a mask can empty a chunk, key 0 does not prove that the chunk has an element.
    const key least = greater<key>(job_.least_key, Job::masks ? 1 : 0);
    const item<key> bound = quick_bound(k);
    const uint32_t enough =
        bound.precedence() == 0 ? 0 : lesser(with_loose_slack(k), static_cast<uint32_t>(planned_.listed_chunks));
    const uint32_t count = choose(
        list, greater(bound, item<key>{least, 0}), quota<Weight>{k}, [](item<key> /*any*/) { return Weight{1}; },
        greater(enough, with_slack(k)), INT32_MAX);
    if (count < k && least != job_.least_key) {
      least_chunk_ = {job_.least_key, 0};
      take(list, UINT32_MAX);
    }
  }

  /// A window on the elements that the choice has left, from `low` up.
  [[nodiscard]] AXISFOLD_DEVICE window<key> candidates(const item<key>& low = {}) const {
    return window<key>::from(greater(low, item<key>{least_chunk_.key(), 0}), line_.count());
  }

  /// Whether the chosen chunks are sure to hold every element that is better than this one.
  [[nodiscard]] AXISFOLD_DEVICE bool holds_all_above(const item<key>& some) const {
    return !(item<key>::at(some.key(), chunk_at(some.place())) < least_chunk_);
  }

  /// This makes the line a source of items, for a shortlist. It reads the chosen chunks.
  template <class Visit>
  AXISFOLD_DEVICE void operator()(const key_range<key>& keys, Visit visit) const {
    const auto lanes = static_cast<uint32_t>(group_.lanes());
    const uint32_t end = chosen_ << planned_.chunk_shift;
    AXISFOLD_NO_UNROLL
    for (auto next = static_cast<uint32_t>(group_.lane()); next < end; next += 2 * lanes) {
      // A second unit is read in the shadow of the first, and a loop keeps the visitor's code from being there twice.
      const bool has_second = next + lanes < end;
      uint32_t number = chosen_unit(next);
      const uint32_t second = chosen_unit(has_second ? next + lanes : next);
      auto units = line_.template read<2>([&](int i) { return i == 0 ? number : second; });
      AXISFOLD_NO_UNROLL
      for (int left = has_second ? 2 : 1; left > 0; --left, number = second, units.at[0] = units.at[1]) {
        line_.for_each_item(units.at[0], number, keys, visit);
      }
    }
  }

 private:
  /// An item that k chunks reach, for much less than a histogram costs, or else the least one. Each warp finds the last
  /// of its share of k among its lanes' best chunks. Neighbouring chunks go to different warps, since sorted data would
  /// otherwise leave most warps with poor ones.
  [[nodiscard]] AXISFOLD_DEVICE item<key> quick_bound(uint32_t k) const {
    constexpr uint32_t most_rounds = 16;
    // More warps would make the bound looser.
    const int warp_shift = lesser(planned_.lane_shift - 5, k <= 4 * most_rounds ? 2 : 5);
    if (warp_shift < 0 || (k - 1) >> warp_shift >= most_rounds) return {};
    const auto lanes = static_cast<uint32_t>(warp_size << warp_shift);
    item<key> last = ~item<key>{};
    if (static_cast<uint32_t>(group_.lane()) < lanes) {
      item<key> mine{};
      AXISFOLD_NO_UNROLL
      for (auto chunk = static_cast<uint32_t>(lane_in_warp() << warp_shift | group_.lane() / warp_size);
           chunk < chunks_; chunk += lanes) {
        mine = greater(mine, item<key>::at(key_of(chunk), chunk));
      }
      AXISFOLD_NO_UNROLL
      for (uint32_t round = 0; round <= (k - 1) >> warp_shift; ++round) {
        last = item<key>::greatest_in_warp(mine);
        if (mine.precedence() == last.precedence()) mine = {};
      }
    }
    return ~group_.merge_warps(~last, [](const item<key>& some) { return item<key>::greatest_in_warp(some); });
  }

  AXISFOLD_DEVICE void fetch_summaries(int64_t ordinal) const {
    if (planned_.summaries_at == 0) return;
    group_.share_out(static_cast<uint32_t>(planned_.summary_bytes / vector_bytes), [&](uint32_t i) {
      copy_async(group_.memory_at<vector_of<key>>(planned_.summaries_at) + i,
                 job_.scratch_of(ordinal) + i * per_vector<key>);
    });
    await_copies();
  }

  /// Chooses the first chunks of the list, or all of the line's if there is no room for that many.
  AXISFOLD_DEVICE void take(const shortlist<key>& list, uint32_t count) {
    is_listed_ = count <= static_cast<uint32_t>(planned_.listed_chunks);
    chosen_ = is_listed_ ? count : chunks_;
    if (is_listed_) group_.share_out(count, [&](uint32_t i) { listed_chunks()[i] = list[i].place(); });
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t* listed_chunks() const {
    return group_.memory_at<uint32_t>(planned_.chunks_at);
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t chosen_unit(uint32_t position) const {
    if (!is_listed_) return position;
    const uint32_t within = position & ((1U << planned_.chunk_shift) - 1);
    return listed_chunks()[position >> planned_.chunk_shift] << planned_.chunk_shift | within;
  }

  const Job& job_;
  const selection_plan& planned_;
  const line_group& group_;
  const line_units<Job>& line_;
  typename Job::exp_sum_type op_;
  summary_array<Job> summaries_;
  uint32_t chunks_;
  uint32_t chosen_;
  bool is_listed_ = false;
  item<key> least_chunk_;  ///< Those below it were not chosen.
};

/// Summarizes each line, unless an earlier launch has, and hands it to the operation.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE select_kernel(const __grid_constant__ Job job) {
  const int64_t ordinal = job.ordinal_of_thread();
  if (ordinal >= job.lines.size) return;
  const line_group group(job.planned);
  const offsets place = job.line_at(ordinal);

  await_earlier_kernels();
  if (!job.planned.summarizes_first()) summarize_line(job, group, line_units<Job>(job, place));
  // The exponentials need most of the registers. Finding the line again is cheaper than fetching spills that the pass
  // has pushed out of the cache.
  const line_units<Job> elements(job, Job::has_exp_sum ? job.line_at(opaque(ordinal)) : place);
  chunked_line<Job> line(job, group, elements, ordinal);
  job.task.select(job, group, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
