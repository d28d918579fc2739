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
      : job_(job),
        group_(group),
        line_(line),
        op_(job.exponentials_of(line.line())),
        summaries_(job.planned.summaries_at != 0 ? group.memory_at<key>(job.planned.summaries_at)
                                                 : job.scratch_of(ordinal)) {
    if (job.planned.summarizes_first()) fetch_summaries(ordinal);
    group.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE const line_units<Job>& elements() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE const typename Job::exp_sum_type& exponentials() const { return op_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunks() const { return line_.chunks(); }
  [[nodiscard]] AXISFOLD_DEVICE key key_of(uint32_t chunk) const { return summaries_[chunk]; }

  /// A tile is the consecutive units that the group's lanes in one warp read in a turn.
  [[nodiscard]] AXISFOLD_DEVICE int tile_shift() const { return (group_.is_alone() ? 0 : 5) + highest_one(turn_units); }

  [[nodiscard]] AXISFOLD_DEVICE key greatest_key() const {
    key mine = 0;
    group_.share_out(chunks(), [&](uint32_t chunk) { mine = greater(mine, key_of(chunk)); });
    return group_.greatest(mine);
  }

  /// A chunk's sum of exponentials around another pivot.
  [[nodiscard]] AXISFOLD_DEVICE real sum_of(uint32_t chunk, real half_pivot) const {
    return bit_cast<real>(summaries_[static_cast<uint32_t>(job_.planned.chunks) + chunk]) *
           op_.weight(op_.half_pivot_at(job_.real_of_key(key_of(chunk))) - half_pivot);
  }

  [[nodiscard]] AXISFOLD_DEVICE real total_around(real half_pivot) const {
    compensated<real> mine{0, 0};
    group_.share_out(chunks(), [&](uint32_t chunk) { mine = mine.plus(sum_of(chunk, half_pivot)); });
    return group_.total(mine.value());
  }

  /// Lists the k best elements, and perhaps some more, from the chunks that hold them. The list has room for k.
  template <class Weight>
  AXISFOLD_DEVICE void list_best(shortlist<key, Weight>& list, uint32_t k) {
    const window<key> candidates = choose_best(list, k);
    list_best(list, k, candidates, [&](float /*caution*/) { return candidates; });
  }

  /// The same among the items of `outer`. `guess` is that of close_in.
  template <class Weight, class Guess>
  AXISFOLD_DEVICE void list_best(shortlist<key, Weight>& list, uint32_t k, const window<key>& outer,
                                 Guess guess) const {
    quota<Weight> wanted{k};
    const auto survey = [&](const window<key>& around) {
      list.survey(*this, around, outer.high, line_.count(), weigh_alike{});
      return Weight{0};
    };
    list.close_in(outer, wanted, guess, survey, weigh_alike{});
  }

  /// This makes the line a source of items, for a shortlist. Without a guess, it reads the chosen chunks.
  template <class Visit>
  AXISFOLD_DEVICE void operator()(const window<key>& range, Visit visit) const {
    const auto take = [&](const auto& turn) {
      turn.for_each_item(job_, line_, turn.compare(job_, line_, range, false).doubtful,
                         [&](const item<key>& next, uint32_t /*bit*/) {
                           if (range.has(next)) visit(next);
                         });
    };
    if (group_.is_guessed() && line_.count() <= static_cast<uint32_t>(group_.planned().listed_items)) {
      // A line that is listed whole is quickest to take element by element.
      return group_.share_out(line_.count(), [&](uint32_t index) {
        const auto one = line_.read_one(index);
        const auto next = item<key>::at(job_.key_of(one.elements[0]), index);
        if (one.kept != 0 && range.has(next)) visit(next);
      });
    }
    if (group_.is_guessed()) {
      return for_each_turn(range.low, [&](const auto& turn, uint32_t /*first_unit*/) { take(turn); });
    }
    // Short turns spread the chunks over more lanes, since all of a chunk's elements may tie.
    const int shift = group_.planned().chunk_shift - 1;
    group_.share_out((chosen_ == all_chunks ? chunks() : chosen_) << shift, [&](uint32_t pair) {
      const uint32_t chunk = chosen_ == all_chunks ? pair >> shift : chosen_chunks()[pair >> shift];
      if (chosen_ == all_chunks && key_of(chunk) < range.low.key()) return;
      const unit_numbers number{2 * chunk << shift | (pair & low_bits(shift)), 1U << shift};
      take(unit_turn<Job, 2>(number, line_.template read_sparingly<2>(number)));
    });
  }

  /// Calls `visit(turn, the tile's first unit)` for the warp's tiles that may have an element that reaches `low`.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_turn(const item<key>& low, Visit visit) const {
    for_each_tile(line_.units(), [&](uint32_t first_unit, const unit_numbers& number) {
      if (!may_reach(first_unit, low)) return;
      visit(unit_turn<Job>(number, line_.template read_sparingly<turn_units>(number)), first_unit);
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
    const uint32_t unit = first_unit + static_cast<uint32_t>(group_.lane()) % warp_size * turn_units;
    return group_.any_in_warp(unit < line_.units() &&
                              key_of(unit >> group_.planned().chunk_shift) >= least_key_from(line_, first_unit, low));
  }

 private:
  static constexpr uint32_t all_chunks = UINT32_MAX;

  /// Chooses chunks that hold the k best elements, and returns a window that has those.
  template <class Weight>
  AXISFOLD_DEVICE window<key> choose_best(shortlist<key, Weight>& list, uint32_t k) {
    const auto listed_chunks = static_cast<uint32_t>(group_.planned().listed_chunks);
    // Where a mask can empty a chunk, key 0 does not prove that the chunk has an element.
    const key least = greater<key>(job_.least_key, Job::masks ? 1 : 0);
    window<key> range = quick_window(k);
    range.low = greater(range.low, item<key>{least, 0});
    const item<key> top = greater(range.high, item<key>::at(least, 0));

    // Without a bound, even chunks that fit their list would leave too many elements for theirs.
    const uint32_t enough = greater(range.low.precedence() == 0 ? 0 : listed_chunks, with_slack(k));
    const auto items = [&](const window<key>& wanted, auto visit) { for_each_chunk_from(wanted.low, visit); };
    uint32_t count = 0;
    AXISFOLD_NO_UNROLL
    for (quota<Weight> wanted{k}; (count = choose_from(range.low)) > enough;) {
      list.survey(items, range, top, chunks(), weigh_alike{});
      list.narrow(range, wanted, weigh_alike{});
    }
    const bool needs_all = count < k && least != job_.least_key;
    if (!needs_all && count <= listed_chunks) chosen_ = count;
    return {{needs_all ? job_.least_key : range.low.key(), 0}, top};
  }

  /// Lists the chunks that reach `low`, as far as they fit, and returns their count.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t choose_from(const item<key>& low) const {
    if (group_.lane() == 0) *group_.counter() = 0;
    group_.sync();
    for_each_chunk_from(low, [&](const item<key>& next) {
      const uint32_t slot = atomic_increment(group_.counter());
      if (slot < static_cast<uint32_t>(group_.planned().listed_chunks)) chosen_chunks()[slot] = next.place();
    });
    group_.sync();
    return *group_.counter();
  }

  /// Calls `visit(item)` for the lane's chunks that reach `low`. It marks them first, so that the loads overlap.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_chunk_from(const item<key>& low, Visit visit) const {
    constexpr int size = per_vector<key>;
    const auto hop = static_cast<uint32_t>(group_.lanes() * size);
    AXISFOLD_NO_UNROLL
    for (auto first = static_cast<uint32_t>(group_.lane() * size); first < chunks(); first += 8 * hop) {
      const uint32_t count = lesser(((chunks() - 1 - first) / size >> group_.planned().lane_shift) + 1, 8U);
      const key least = low.key() + (first > low.place() && low.key() < Job::greatest_key ? 1 : 0);
      uint32_t marks = 0;
      AXISFOLD_UNROLL_BY_FOUR
      for (uint32_t v = 0; v < count; ++v) {
        const auto keys = load_batch<size>(summaries_ + (first + v * hop));
        uint32_t reaching = 0;
        AXISFOLD_UNROLL
        for (int i = 0; i < size; ++i) reaching |= keys[i] < least ? 0 : 1U << i;
        marks |= reaching << v * size;
      }
      for_each_one(marks, [&](uint32_t bit) {
        const uint32_t chunk = first + bit / size * hop + bit % size;
        if (const auto found = item<key>::at(key_of(chunk), chunk); chunk < chunks() && !(found < low)) visit(found);
      });
    }
  }

  /// A window that has the k best chunks, for much less than a histogram costs. Each warp finds the last of its share
  /// of k among its lanes' best chunks. The warps take turns at short runs of chunks, since sorted data would otherwise
  /// leave most of them with poor ones.
  [[nodiscard]] AXISFOLD_DEVICE window<key> quick_window(uint32_t k) const {
    constexpr uint32_t few_rounds = 16;
    // More warps would make the bound looser.
    const int warp_shift = lesser(group_.planned().lane_shift - 5, k <= 4 * few_rounds ? 2 : 5);
    const uint32_t rounds = ((k - 1) >> warp_shift) + 1;
    // The loosest bound pays only where the chunks are too many for the list.
    const uint32_t most_rounds =
        chunks() > static_cast<uint32_t>(group_.planned().listed_items) ? warp_size : few_rounds;
    if (rounds > most_rounds) return {{}, item<key>::at(greatest_key(), 0)};

    // The first is reversed, so that a merge keeps the greatest of both.
    using ends = pair_of<item<key>, key>;
    ends found{};
    if (group_.lane() < warp_size << warp_shift) {
      const int run = rounds > 8 ? 8 : 1;  // Those fill a sector.
      const auto first = static_cast<uint32_t>(((lane_in_warp() & -run) << warp_shift) + warp_in_block() * run +
                                               (lane_in_warp() & (run - 1)));
      const uint32_t count = first < chunks() ? ((chunks() - 1 - first) >> (warp_shift + 5)) + 1 : 0;
      auto mine = count != 0 ? item<key>::at(0, first) : item<key>{};
      AXISFOLD_UNROLL_BY_FOUR
      for (uint32_t i = 0, chunk = first; i < count; ++i, chunk += warp_size << warp_shift) {
        if (const key next = key_of(chunk); next > mine.key()) mine = item<key>::at(next, chunk);
      }
      found.second = team<true>{}.greatest(mine.key());
      AXISFOLD_NO_UNROLL
      for (uint32_t round = 0; round < rounds; ++round) {
        const item<key> best = item<key>::greatest_in_warp(mine);
        if (mine.precedence() == best.precedence()) mine = {};
        found.first = ~best;
      }
    }
    found = group_.merge_warps(found, [](const ends& some) {
      return ends{item<key>::greatest_in_warp(some.first), team<true>{}.greatest(some.second)};
    });
    return {~found.first, item<key>::at(found.second, 0)};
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

  const Job& job_;
  const line_group& group_;
  const line_units<Job>& line_;
  typename Job::exp_sum_type op_;
  const key* summaries_;
  uint32_t chosen_ = all_chunks;
};

/// Summarizes each line, if that is still to be done, and hands it to the operation.
template <class Job, selection_kind Kind>
__global__ void AXISFOLD_ANY_BLOCK_SIZE select_kernel(const __grid_constant__ Job job) {
  const int64_t ordinal = job.first_line + (Kind == selection_kind::alone ? thread_in_grid() : blockIdx.x);
  if (ordinal >= job.lines.size) return;
  const line_group group(job.planned, Kind);
  const offsets place = job.line_at(ordinal);

  await_earlier_kernels();
  const line_units<Job> elements(job, place);
  if (job.planned.chunks != 0 && !job.planned.summarizes_first()) summarize_line(job, group, elements);
  chunked_line<Job> line(job, group, elements, ordinal);
  job.task.select(job, group, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
