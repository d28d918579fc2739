// A group's view of its line, with the summaries of its chunks if the plan has any.
//
// The k best chunks hold the k best elements, since each has an element that beats all those of the other chunks. So
// for a small k, a selection chooses chunks by their summaries, and reads only those again.
#pragma once

#include <axisfold/detail/select/shortlist.cuh>
#include <axisfold/detail/select/summaries.cuh>
#include <axisfold/detail/select/sweep.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class chunked_line {
 public:
  using key = typename Job::key;
  using real = typename Job::real;
  static constexpr int turn_units = unit_turn<Job>::count;

  AXISFOLD_DEVICE chunked_line(const Job& job, const line_group& group, const line_units<Job>& line, int64_t ordinal)
      : job_(job), group_(group), line_(line), op_(job.exponentials.for_line(line.line().number())) {
    const selection_plan& planned = job.planned;
    summaries_ = {planned.summaries_at != 0 ? group.memory_at<key>(planned.summaries_at) : job.scratch_of(ordinal),
                  planned.chunks};
    if (planned.summarizes_first()) fetch_summaries(ordinal);
    group.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE const line_units<Job>& elements() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE const typename Job::exp_sum_type& exponentials() const { return op_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunks() const { return line_.chunks(); }
  [[nodiscard]] AXISFOLD_DEVICE key key_of(uint32_t chunk) const { return summaries_.keys[chunk]; }

  /// A tile is the consecutive units that the group's lanes in one warp read in a turn.
  [[nodiscard]] AXISFOLD_DEVICE int tile_shift() const { return (group_.is_alone() ? 0 : 5) + highest_one(turn_units); }

  [[nodiscard]] AXISFOLD_DEVICE key greatest_key() const {
    key mine = 0;
    group_.share_out(chunks(), [&](uint32_t chunk) { mine = greater(mine, key_of(chunk)); });
    return group_.greatest(mine);
  }

  /// A chunk's sum of exponentials around another pivot.
  [[nodiscard]] AXISFOLD_DEVICE real sum_of(uint32_t chunk, real half_pivot) const {
    return summaries_.sums()[chunk] * op_.weight(op_.half_pivot_at(job_.real_of_key(key_of(chunk))) - half_pivot);
  }

  [[nodiscard]] AXISFOLD_DEVICE real total_around(real half_pivot) const {
    compensated<real> mine{0, 0};
    group_.share_out(chunks(), [&](uint32_t chunk) { mine = mine.plus(sum_of(chunk, half_pivot)); });
    return group_.total(mine.value());
  }

  /// Chooses chunks that hold the k best elements, and returns a window that has those.
  template <class Weight>
  AXISFOLD_DEVICE window<key> choose_best(shortlist<key, Weight>& list, uint32_t k) {
    const auto listed_chunks = static_cast<uint32_t>(group_.planned().listed_chunks);
    const item<key> bound = quick_bound(k);
    const uint32_t enough =
        greater(bound.precedence() == 0 ? 0 : lesser(with_loose_slack(k), listed_chunks), with_slack(k));
    key top = 0;
    const auto items = [&](const window<key>& wanted, auto visit) {
      for_each_chunk_from(wanted.low, [&](const item<key>& next) {
        top = greater(top, next.key());
        visit(next);
      });
    };
    // Where a mask can empty a chunk, key 0 does not prove that the chunk has an element.
    const key least = greater<key>(job_.least_key, Job::masks ? 1 : 0);
    window<key> range{greater(bound, item<key>{least, 0}), Job::greatest_item()};
    AXISFOLD_NO_UNROLL
    for (quota<Weight> wanted{k};; list.narrow(range, wanted, weigh_alike{})) {
      list.survey(items, range, ~item<key>{}, chunks(), weigh_alike{});
      if (list.count() <= lesser(enough, list.capacity())) break;
    }
    const bool needs_all = list.count() < k && least != job_.least_key;
    if (!needs_all && list.count() <= listed_chunks) {
      chosen_ = list.count();
      group_.share_out(chosen_, [&](uint32_t i) { chosen_chunks()[i] = list.items()[i].place(); });
    }
    const key low = needs_all ? job_.least_key : range.low.key();
    return {{low, 0}, item<key>::at(greater(group_.greatest(top), low), 0)};
  }

  /// Lists the k best items of `outer`, and perhaps some more. The list has room for k, and `low` is a guess at the
  /// last.
  template <class Weight>
  AXISFOLD_DEVICE void list_best(shortlist<key, Weight>& list, uint32_t k, const window<key>& outer,
                                 const item<key>& low) const {
    window<key> range{low, outer.high};
    quota<Weight> wanted{k};
    const auto survey = [&](const window<key>& around) {
      list.survey(*this, around, outer.high, line_.count(), weigh_alike{});
    };
    list.close_in(outer, range, wanted, survey, [] { return Weight{0}; }, weigh_alike{});
  }

  /// This makes the line a source of items, for a shortlist. It reads the chosen chunks, or else each tile that may
  /// have some. The warp then calls `use_above(turn, marks of those above the window, the tile's first unit)`.
  template <class Visit, class UseAbove = std::nullptr_t>
  AXISFOLD_DEVICE void operator()(const window<key>& range, Visit visit, UseAbove&& use_above = {}) const {
    constexpr bool uses_above = !std::is_null_pointer_v<UseAbove>;
    const bool has_chosen = !uses_above && chosen_ != all_chunks;
    const uint32_t end = has_chosen ? chosen_ << group_.planned().chunk_shift : line_.units();
    for_each_tile(end, [&](uint32_t first_unit, unit_numbers number) {
      if (has_chosen ? own_start(first_unit) >= end : !may_reach(first_unit, range.low)) return;
      if (has_chosen) number = chosen_units(own_start(first_unit));
      const unit_turn<Job> turn{number, line_.template read_sparingly<turn_units>(number)};
      [[maybe_unused]] const uint32_t above =
          turn.sweep(job_, line_, range, uses_above && range.high < Job::greatest_item(), visit);
      if constexpr (uses_above) {
        group_.sync_warps();
        use_above(turn, above, first_unit);
      }
    });
  }

  /// Calls `visit(the tile's first unit, the lane's units)` for the warp's tiles of the units below `end`. It goes
  /// backwards, since the end of a line may still be in the cache.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_tile(uint32_t end, Visit visit) const {
    const auto lane = static_cast<uint32_t>(group_.lane());
    const uint32_t first_of_warp = (lane - lane % warp_size) * turn_units;
    if (first_of_warp >= end) return;
    const auto round = static_cast<uint32_t>(group_.lanes() * turn_units);
    AXISFOLD_NO_UNROLL
    for (uint32_t first = first_of_warp + ((end - 1 - first_of_warp) & (0 - round)); first < end; first -= round) {
      visit(first, unit_numbers{first + lane % warp_size, group_.is_alone() ? 1U : warp_size});
      group_.sync_warps();  // Lanes that parted over their items would otherwise stay apart.
    }
  }

  /// Whether a tile may have an element that reaches `low`. Its lanes look at its chunks.
  [[nodiscard]] AXISFOLD_DEVICE bool may_reach(uint32_t first_unit, const item<key>& low) const {
    if (group_.planned().chunks == 0) return true;
    const uint32_t unit = own_start(first_unit);
    return group_.any_in_warp(unit < line_.units() &&
                              key_of(unit >> group_.planned().chunk_shift) >= least_key_from(line_, first_unit, low));
  }

 private:
  static constexpr uint32_t all_chunks = UINT32_MAX;

  /// Where a lane's part of a tile would start, if each took consecutive units.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t own_start(uint32_t first_unit) const {
    return first_unit + static_cast<uint32_t>(group_.lane()) % warp_size * turn_units;
  }

  /// Calls `visit(item)` for the lane's chunks that reach `low`. It marks them first, so that the loads overlap.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_chunk_from(const item<key>& low, Visit visit) const {
    const auto lanes = static_cast<uint32_t>(group_.lanes());
    AXISFOLD_NO_UNROLL
    for (auto first = static_cast<uint32_t>(group_.lane()); first < chunks(); first += 32 * lanes) {
      const uint32_t count = lesser(((chunks() - 1 - first) >> group_.planned().lane_shift) + 1, 32U);
      const auto item_at = [&](uint32_t i) { return item<key>::at(key_of(first + i * lanes), first + i * lanes); };
      uint32_t marks = 0;
      AXISFOLD_UNROLL_BY_EIGHT
      for (uint32_t i = 0; i < count; ++i) marks |= item_at(i) < low ? 0 : 1U << i;
      for_each_one(marks, [&](uint32_t i) { visit(item_at(i)); });
    }
  }

  /// An item that k chunks reach, for much less than a histogram costs, or else the least one. Each warp finds the last
  /// of its share of k among its lanes' best chunks. The warps take turns at short runs of chunks, since sorted data
  /// would otherwise leave most of them with poor ones.
  [[nodiscard]] AXISFOLD_DEVICE item<key> quick_bound(uint32_t k) const {
    constexpr uint32_t few_rounds = 16;
    // More warps would make the bound looser.
    const int warp_shift = lesser(group_.planned().lane_shift - 5, k <= 4 * few_rounds ? 2 : 5);
    // The loosest bound pays only where the chunks are too many for the list.
    const uint32_t most_rounds =
        chunks() > static_cast<uint32_t>(group_.planned().listed_items) ? warp_size : few_rounds;
    if (group_.is_alone() || (k - 1) >> warp_shift >= most_rounds) return {};
    const uint32_t rounds = ((k - 1) >> warp_shift) + 1;
    const int run = rounds > 8 ? 8 : 1;  // Those fill a sector.
    item<key> last = ~item<key>{};
    if (group_.lane() < warp_size << warp_shift) {
      item<key> mine{};
      const int first = ((lane_in_warp() & -run) << warp_shift) + warp_in_block() * run + (lane_in_warp() & (run - 1));
      AXISFOLD_UNROLL_BY_EIGHT
      for (auto chunk = static_cast<uint32_t>(first); chunk < chunks(); chunk += warp_size << warp_shift) {
        mine = greater(mine, item<key>::at(key_of(chunk), chunk));
      }
      AXISFOLD_NO_UNROLL
      for (uint32_t round = 0; round < rounds; ++round) {
        last = item<key>::greatest_in_warp(mine);
        if (mine.precedence() == last.precedence()) mine = {};
      }
    }
    return ~group_.merge_warps(~last, [](const item<key>& some) { return item<key>::greatest_in_warp(some); });
  }

  AXISFOLD_DEVICE void fetch_summaries(int64_t ordinal) const {
    if (group_.planned().summaries_at == 0) return;
    group_.share_out(static_cast<uint32_t>(group_.planned().summary_bytes / vector_bytes), [&](uint32_t i) {
      copy_async(group_.memory_at<vector_of<key>>(group_.planned().summaries_at) + i,
                 job_.scratch_of(ordinal) + i * per_vector<key>);
    });
    await_copies();
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t* chosen_chunks() const {
    return group_.memory_at<uint32_t>(group_.planned().chunks_at);
  }

  /// The units of the lane that starts at that position of the chosen chunks. The lanes on a chunk interleave.
  [[nodiscard]] AXISFOLD_DEVICE unit_numbers chosen_units(uint32_t position) const {
    const int shift = group_.planned().chunk_shift;
    const uint32_t within = position & low_bits(shift);
    return {chosen_chunks()[position >> shift] << shift | within / turn_units, (1U << shift) / turn_units};
  }

  const Job& job_;
  const line_group& group_;
  const line_units<Job>& line_;
  typename Job::exp_sum_type op_;
  summary_array<Job> summaries_;
  uint32_t chosen_ = all_chunks;
};

/// Summarizes each line, if that is still to be done, and hands it to the operation.
template <class Job, bool Alone = false>
__global__ void AXISFOLD_ANY_BLOCK_SIZE select_kernel(const __grid_constant__ Job job) {
  const int64_t ordinal = job.first_line + (Alone ? thread_in_grid() : blockIdx.x);
  if (ordinal >= job.lines.size) return;
  const line_group group(job.planned, Alone);
  const offsets place = job.line_at(ordinal);

  await_earlier_kernels();
  const line_units<Job> elements(job, place);
  if (job.planned.chunks != 0 && !job.planned.summarizes_first()) summarize_line(job, group, elements);
  chunked_line<Job> line(job, group, elements, ordinal);
  job.task.select(job, group, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
