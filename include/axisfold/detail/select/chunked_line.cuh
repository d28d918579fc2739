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

  AXISFOLD_DEVICE chunked_line(const Job& job, const line_group& group, const line_units<Job>& line)
      : job_(job), group_(group), line_(line), op_(job.exponentials.for_line(line.line().number())) {
    const selection_plan& planned = job.planned;
    summaries_ = {planned.summaries_at != 0 ? group.memory_at<key>(planned.summaries_at)
                                            : job.scratch_of(job.ordinal_of_thread()),
                  planned.chunks};
    if (planned.summarizes_first()) fetch_summaries();
    group.sync();
  }

  [[nodiscard]] AXISFOLD_DEVICE const line_units<Job>& elements() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE const typename Job::exp_sum_type& exponentials() const { return op_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunks() const { return line_.chunks(); }
  [[nodiscard]] AXISFOLD_DEVICE key key_of(uint32_t chunk) const { return summaries_.keys[chunk]; }

  /// A tile is the consecutive units that the group's lanes in one warp read in a turn.
  [[nodiscard]] AXISFOLD_DEVICE int tile_shift() const {
    return lesser(group_.planned().lane_shift, 5) + highest_one(turn_units);
  }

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

  /// Lists the k best elements, and perhaps some more, from the chunks that hold them. The list has room for k.
  template <class Weight>
  AXISFOLD_DEVICE void list_best(shortlist<key, Weight>& list, uint32_t k) {
    window<key> range = choose_best(list, k);
    const auto items = [&](const window<key>& wanted, auto visit) { read_chosen(wanted, visit); };
    AXISFOLD_NO_UNROLL
    for (quota<Weight> wanted{k};; list.narrow(range, wanted, weigh_alike{})) {
      list.survey(items, range, ~item<key>{}, line_.count(), weigh_alike{});
      if (list.count() <= list.capacity()) return;
    }
  }

  /// This makes the whole line a source of items, for a shortlist. It reads each tile that may have some. The warp then
  /// calls `use_above(turn, marks of those above the window, the tile's first unit)`.
  template <class Visit, class UseAbove = std::nullptr_t>
  AXISFOLD_DEVICE void operator()(const window<key>& range, Visit visit, UseAbove&& use_above = {}) const {
    constexpr bool uses_above = !std::is_null_pointer_v<UseAbove>;
    for_each_tile(line_.units(), [&](uint32_t first_unit, const unit_numbers& number) {
      if (!may_reach(first_unit, range.low)) return;
      const unit_turn<Job> turn{number, line_.template read_sparingly<turn_units>(number)};
      [[maybe_unused]] const uint32_t above =
          turn.sweep(job_, line_, range, uses_above && range.high < Job::greatest_item(), visit);
      group_.sync_warps();  // Lanes that parted over their items would otherwise stay apart.
      if constexpr (uses_above) use_above(turn, above, first_unit);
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
      visit(first, unit_numbers{first + lane % warp_size, group_.lanes() == 1 ? 1U : warp_size});
    }
  }

  /// Whether a tile may have an element that reaches `low`. Its lanes look at its chunks.
  [[nodiscard]] AXISFOLD_DEVICE bool may_reach(uint32_t first_unit, const item<key>& low) const {
    if (group_.planned().chunks == 0) return true;
    const uint32_t unit = first_unit + static_cast<uint32_t>(group_.lane() % warp_size * turn_units);
    return group_.any_in_warp(unit < line_.units() &&
                              key_of(unit >> group_.planned().chunk_shift) >= least_key_from(line_, first_unit, low));
  }

 private:
  static constexpr uint32_t all_chunks = UINT32_MAX;

  /// Chooses chunks that hold the k best elements, and returns a window that has those.
  template <class Weight>
  AXISFOLD_DEVICE window<key> choose_best(shortlist<key, Weight>& list, uint32_t k) {
    const auto listed_chunks = static_cast<uint32_t>(group_.planned().listed_chunks);
    const item<key> bound = quick_bound(k);
    const uint32_t enough =
        greater(bound.precedence() == 0 ? 0 : lesser(with_loose_slack(k), listed_chunks), with_slack(k));
    key top = 0;
    const auto items = [&](const window<key>& wanted, auto visit) {
      group_.share_out(chunks(), [&](uint32_t chunk) {
        const auto next = item<key>::at(key_of(chunk), chunk);
        if (next < wanted.low) return;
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

  template <class Visit>
  AXISFOLD_DEVICE void read_chosen(const window<key>& range, Visit visit) const {
    const auto lanes = static_cast<uint32_t>(group_.lanes());
    const uint32_t end = chosen_ == all_chunks ? line_.units() : chosen_ << group_.planned().chunk_shift;
    const window<key> listed{range.low, Job::greatest_item()};
    AXISFOLD_NO_UNROLL
    for (auto next = static_cast<uint32_t>(group_.lane()); next < end; next += 2 * lanes) {
      // A second unit is read in the shadow of the first, and a loop keeps the visitor's code from being there twice.
      const bool has_second = next + lanes < end;
      uint32_t number = chosen_unit(next);
      const uint32_t second = chosen_unit(has_second ? next + lanes : next);
      auto units = line_.template read<2>({number, second - number});
      AXISFOLD_NO_UNROLL
      for (int left = has_second ? 2 : 1; left > 0; --left, number = second, units.at[0] = units.at[1]) {
        line_.for_each_item(units.at[0], number, listed, visit);
      }
    }
  }

  /// An item that k chunks reach, for much less than a histogram costs, or else the least one. Each warp finds the last
  /// of its share of k among its lanes' best chunks. Neighbouring chunks go to different warps, since sorted data would
  /// otherwise leave most warps with poor ones.
  [[nodiscard]] AXISFOLD_DEVICE item<key> quick_bound(uint32_t k) const {
    constexpr uint32_t few_rounds = 16;
    // More warps would make the bound looser.
    const int warp_shift = lesser(group_.planned().lane_shift - 5, k <= 4 * few_rounds ? 2 : 5);
    // The loosest bound pays only where the chunks are too many for the list.
    const uint32_t most_rounds =
        chunks() > static_cast<uint32_t>(group_.planned().listed_items) ? warp_size : few_rounds;
    if (warp_shift < 0 || (k - 1) >> warp_shift >= most_rounds) return {};
    item<key> last = ~item<key>{};
    if (group_.lane() < warp_size << warp_shift) {
      item<key> mine{};
      AXISFOLD_NO_UNROLL
      for (auto chunk = static_cast<uint32_t>(lane_in_warp() << warp_shift | group_.lane() / warp_size);
           chunk < chunks(); chunk += warp_size << warp_shift) {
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

  AXISFOLD_DEVICE void fetch_summaries() const {
    if (group_.planned().summaries_at == 0) return;
    group_.share_out(static_cast<uint32_t>(group_.planned().summary_bytes / vector_bytes), [&](uint32_t i) {
      copy_async(group_.memory_at<vector_of<key>>(group_.planned().summaries_at) + i,
                 job_.scratch_of(job_.ordinal_of_thread()) + i * per_vector<key>);
    });
    await_copies();
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t* chosen_chunks() const {
    return group_.memory_at<uint32_t>(group_.planned().chunks_at);
  }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t chosen_unit(uint32_t position) const {
    const int shift = group_.planned().chunk_shift;
    return chosen_ == all_chunks ? position
                                 : chosen_chunks()[position >> shift] << shift | (position & low_bits(shift));
  }

  const Job& job_;
  const line_group& group_;
  const line_units<Job>& line_;
  typename Job::exp_sum_type op_;
  summary_array<Job> summaries_;
  uint32_t chosen_ = all_chunks;
};

/// Summarizes each line, if that is still to be done, and hands it to the operation.
template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE select_kernel(const __grid_constant__ Job job) {
  if (job.ordinal_of_thread() >= job.lines.size) return;
  const line_group group(job.planned);
  const offsets place = job.line_of_thread();

  await_earlier_kernels();
  if (job.planned.chunks != 0 && !job.planned.summarizes_first()) {
    summarize_line(job, group, line_units<Job>(job, place));
  }
  const line_units<Job> elements(job, job.line_of_thread());
  chunked_line<Job> line(job, group, elements);
  job.task.select(job, group, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
