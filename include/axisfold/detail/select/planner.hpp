// Plans a selection. This is a pure function of sizes, and quick enough to run for every call.
#pragma once

#include <axisfold/detail/contract/controls.hpp>
#include <axisfold/detail/plan/tuning.hpp>
#include <axisfold/detail/select/plan.hpp>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// What an operation expects of its selection.
struct selection_needs {
  int64_t winners = 1;         ///< About how many elements of a line it will look for,
  bool lists_winners = false;  ///< and whether it writes them all. It then also has the kernel for a few winners.
  bool has_sums = false;
  bool guesses_cut = false;     ///< Whether it may look for a cut that has too many elements above it to list.
  int64_t sweeps = 1;           ///< How often a single thread would read a line.
  int sweep_instructions = 20;  ///< For each element.
};

struct selection_task {
  selection_needs needs;
  int64_t lines = 1;
  int64_t length = 0;
  int64_t longest_segment = 0;  ///< With segments, the length is only a typical one.
  bool is_contiguous = true;
  bool has_close_lines = false;  ///< Neighbouring lines are closer together than a line's elements.
  int element_bytes = 4;
  int unit_elements = 4;
  int turn_units = 4;  ///< A thread has this many in flight.
  int key_bytes = 4;
};

class selection_planner {
 public:
  selection_planner(const selection_task& call, const controls& options, const device_limits& device,
                    int64_t scratch_bytes)
      : call_(call),
        needs_(call.needs),
        options_(options),
        tuned_(options.tuned != nullptr ? *options.tuned : tuning{}),
        device_(device),
        scratch_bytes_(options.strategy == strategy_kind::fastest ? scratch_bytes : 0),
        units_(greater<int64_t>(ceil_div(call.length, call.unit_elements), 1)),
        line_bytes_(call.length * call.element_bytes) {}

  [[nodiscard]] selection_plan make() const {
    if (call_.longest_segment != 0) return guessing();  // It alone suits any length.
    const int64_t team = team_lanes();
    const bool is_threaded = takes_teams(team);
    if (is_threaded && needs_.lists_winners) return with_kind(selection_kind::few, team);
    if (!is_threaded && can_hold_lines()) return holding_lines();

    const int64_t chunk_units = balanced_chunk_units();
    selection_plan planned = with_lanes(is_threaded ? 1 : lanes_for(units_ / call_.turn_units));
    fit_chunks(planned, chunk_units, summary_room(planned));
    const bool are_too_many = needs_.lists_winners && planned.listed_winners < needs_.winners;
    if (are_too_many || prefers_guess(int64_t{1} << planned.chunk_shift, wants_first_launch(chunk_units))) {
      return guessing();
    }
    if (!is_threaded && wants_first_launch(chunk_units)) {
      if (const selection_plan split = summarized_first(planned, chunk_units); split.summarizes_first()) return split;
    }
    place_summaries(planned);
    return planned;
  }

 private:
  static constexpr int shared_block_threads = 128;

  /// Rounding follows the lanes and the chunks. So with batch_invariant, those must not depend on the count of lines.
  [[nodiscard]] bool is_invariant() const { return options_.is_batch_invariant; }

  [[nodiscard]] int64_t resident_threads() const { return int64_t{device_.multiprocessors} * tuned_.resident_threads; }

  [[nodiscard]] int item_bytes() const { return call_.key_bytes + int{sizeof(uint32_t)}; }

  static selection_plan with_kind(selection_kind kind, int64_t lanes) {
    return {kind, floor_log2(lanes), static_cast<int>(lanes),
            static_cast<int>(kind == selection_kind::listed ? lanes : shared_block_threads)};
  }

  /// Each winner ends up in a lane.
  [[nodiscard]] bool can_hold_lines() const {
    return needs_.lists_winners && needs_.winners <= warp_size && options_.strategy == strategy_kind::fastest &&
           units_ <= int64_t{warp_size} * held_units(call_.unit_elements) && line_bytes_ <= tuned_.warp_line_bytes;
  }

  [[nodiscard]] selection_plan holding_lines() const {
    selection_plan planned = with_kind(selection_kind::held_line, warp_size);
    planned.group_bytes = warp_size * (held_units(call_.unit_elements) * call_.unit_elements + 1) * item_bytes();
    return planned;
  }

  /// Each further few winners take another read of the line. So a top-k keeps to thread_per_output only where that is
  /// no slower than a warp.
  [[nodiscard]] bool takes_teams(int64_t team) const {
    if (options_.strategy == strategy_kind::block_per_output) return false;
    if (!needs_.lists_winners) return options_.strategy == strategy_kind::thread_per_output || prefers_teams(team);
    return needs_.winners <= warp_size && call_.length <= longest_few_line && prefers_teams(team);
  }

  /// The lanes on a line whose winners stay in registers. Two read a whole sector, and more have more to merge.
  [[nodiscard]] int64_t team_lanes() const {
    if (!needs_.lists_winners || options_.strategy != strategy_kind::fastest) return 1;
    const int64_t filling = is_invariant() ? 1 : resident_threads() / 2 / call_.lines;
    const int64_t coalescing =
        call_.has_close_lines ? 1 : greater<int64_t>(lesser<int64_t>(units_ / 4, 2), units_ / 24);
    return floor_power_of_two(lesser<int64_t>(greater(coalescing, lesser(filling, units_ / 2)), warp_size));
  }

  /// Compares the clock cycles of a team of that size for each line with those of a warp.
  [[nodiscard]] bool prefers_teams(int64_t team) const {
    const int longest = needs_.lists_winners ? tuned_.warp_line_bytes : tuned_.thread_line_bytes;
    if (line_bytes_ > longest && !call_.has_close_lines) return false;
    constexpr double load_latency = 700;
    constexpr double warp_latency = 5000;
    const double warp_share = can_hold_lines() ? 0.3 : 1;
    const double lines = is_invariant() ? 1e9 : static_cast<double>(call_.lines);
    const double lines_per_scheduler = lines / (4.0 * device_.multiprocessors);
    const auto sweeps = static_cast<double>(needs_.sweeps);
    const auto lane_units = static_cast<double>(ceil_div(units_, team));
    // A step of the merge costs about as much as a few elements.
    const double of_lane =
        sweeps * (lane_units * call_.unit_elements + 4 * floor_log2(team)) * needs_.sweep_instructions;
    const double of_warp = warp_share * tuned_.group_instructions * (needs_.guesses_cut ? 4 : 1) +
                           8 * static_cast<double>(needs_.winners) +
                           static_cast<double>(units_) * (call_.is_contiguous ? 1.5 : call_.unit_elements);
    return greater(of_lane * lines_per_scheduler * static_cast<double>(team) / warp_size,
                   sweeps * lane_units / 2 * load_latency + 2 * of_lane) <
           greater(of_warp * lines_per_scheduler, warp_share * warp_latency);
  }

  /// Where summaries would leave much of a line to read again, a top-k lists what reaches a guess, in a single read.
  /// But one block reads a line slowly, so a few long ones are still summarized by all the GPU. And a short line stays
  /// in the cache.
  [[nodiscard]] bool prefers_guess(int64_t chunk_units, bool has_first_launch) const {
    const int64_t reread = needs_.winners * chunk_units * (call_.is_contiguous ? 1 : 2);
    if (!needs_.lists_winners || needs_.has_sums) return false;
    if (line_bytes_ <= tuned_.warp_line_bytes) return needs_.winners * chunk_units >= units_;
    return reread * (has_first_launch || line_bytes_ <= tuned_.lone_line_bytes ? 2 : tuned_.reread_share) > units_;
  }

  /// More lanes take more samples, which tightens the guess, and can sort a longer list.
  [[nodiscard]] selection_plan guessing() const {
    int64_t lanes = lanes_for(units_ / call_.turn_units);
    while (lanes < max_block_size && guessed_items(lanes) > lanes * lane_items) lanes *= 2;
    selection_plan planned = with_lanes(lanes, guessed_items(lanes));
    planned.kind = selection_kind::guessed;
    if (needs_.has_sums) {
      fit_chunks(planned, int64_t{warp_size} * call_.turn_units, summary_room(planned));
      place_summaries(planned);
    }
    return planned;
  }

  /// A list that seldom overflows with what reaches a guess at the winners. A short line needs no guess, and is listed
  /// whole.
  [[nodiscard]] int64_t guessed_items(int64_t lanes) const {
    if (call_.length <= clamp<int64_t>(2 * needs_.winners, 512, int64_t{max_block_size} * lane_items)) {
      return greater(call_.length, needs_.winners);
    }
    const float spacing = static_cast<float>(call_.length) / static_cast<float>(lanes * lane_samples);
    const auto winners = static_cast<float>(needs_.winners);
    return needs_.winners + static_cast<int64_t>(3 * guess_margin(winners, greater(spacing, 1.0F)));
  }

  /// Small chunks make many summaries to look through, and large ones many elements to read again.
  [[nodiscard]] int64_t balanced_chunk_units() const {
    const double waste = call_.is_contiguous ? 1 : 4;
    const double square = 2 * static_cast<double>(units_) / static_cast<double>(needs_.winners) / waste;
    const int64_t units = floor_power_of_two(std::llround(std::sqrt(square / tuned_.chunk_balance)));
    // A whole warp merges much faster than half of one.
    return greater<int64_t>(
        call_.is_contiguous && units == int64_t{warp_size} / 2 * call_.turn_units ? 2 * units : units,
        call_.turn_units);
  }

  /// `busy` lanes would each have something to read. Where few lines leave the GPU idle, they also get those that a
  /// sort or a gather of single elements can use.
  [[nodiscard]] int64_t lanes_for(int64_t busy) const {
    const bool is_short = busy * call_.turn_units * vector_bytes <= tuned_.warp_line_bytes;
    const int64_t sorting = lesser(call_.length, 2 * needs_.winners);
    int64_t lanes = is_short ? warp_size : lesser<int64_t>(busy / 4, tuned_.least_group_threads);
    lanes = greater(lanes, is_invariant() ? lesser<int64_t>(busy / 4, 512) : resident_threads() / call_.lines);
    const int64_t useful = greater(call_.is_contiguous ? busy : 2 * busy, sorting);
    lanes = greater(lesser(floor_power_of_two(lanes), ceil_power_of_two(useful)),
                    floor_power_of_two(lesser<int64_t>(needs_.winners / 2, 256)));
    // With fewer lanes, a long list would get the slowest sort.
    lanes = greater(lanes, ceil_power_of_two(lesser(call_.length, needs_.winners / 2 * 3) / lane_items));
    // With fewer samples, the window around a cut would not fit the list.
    if (needs_.guesses_cut) lanes = greater(lanes, floor_power_of_two(lesser<int64_t>(call_.length / 192, 512)));
    return clamp<int64_t>(lanes, options_.strategy == strategy_kind::block_per_output ? 64 : warp_size, max_block_size);
  }

  /// Lays out all of a group's shared memory but the summaries.
  [[nodiscard]] selection_plan with_lanes(int64_t lanes, int64_t least_items = 0) const {
    selection_plan planned = with_kind(lanes == 1 ? selection_kind::alone : selection_kind::listed, lanes);
    planned.has_sums = needs_.has_sums;
    if (lanes == 1) {  // It has only runs.
      planned.runs = {3, group_header_bytes};
      planned.group_bytes = group_header_bytes + (int{sizeof(uint64_t)} << planned.runs.shift);
      return planned;
    }
    const int bin_shift = lanes == warp_size ? 6 : lesser(planned.lane_shift + 2, 10);
    const int weight_bytes = needs_.lists_winners ? sizeof(uint32_t) : sizeof(uint64_t);
    planned.bins = {bin_shift, group_header_bytes + (lanes > warp_size ? warp_size * warp_slot_bytes : 0)};
    planned.runs = {lesser(bin_shift, 9), planned.bins.first_byte + (weight_bytes << bin_shift)};
    planned.items_at = planned.runs.first_byte + (needs_.lists_winners ? 0 : weight_bytes << planned.runs.shift);

    const int64_t for_winners = greater(least_items, needs_.winners / 2 * 3 + (lanes > warp_size ? 192 : 40));
    const int64_t wanted =
        needs_.guesses_cut ? lanes * tuned_.lane_window_items : lesser(for_winners, lanes * lane_items);
    const int64_t fitting =
        free_bytes(planned, planned.items_at) / 8 * 7 / item_bytes();  // The rest is for the chunks.
    const int64_t items = clamp(wanted, int64_t{1}, greater<int64_t>(lesser(call_.length, fitting), 1));
    const int64_t most_winners =
        items >= call_.length ? items : greater(items / 3 * 2 + 1, lesser(needs_.winners, items - items / 4));
    planned.listed_items = static_cast<int>(items);
    planned.listed_winners = static_cast<int>(
        needs_.lists_winners ? ceil_div(needs_.winners, ceil_div(needs_.winners, most_winners)) : most_winners);
    planned.chunks_at = planned.items_at + round_up(planned.listed_items * item_bytes(), vector_bytes);

    const int64_t chunks =
        least_items != 0 ? 0 : with_loose_slack(static_cast<uint32_t>(needs_.guesses_cut ? 256 : needs_.winners));
    planned.listed_chunks = static_cast<int>(lesser(lesser(chunks, items), free_bytes(planned, planned.chunks_at) / 8));
    planned.group_bytes = planned.chunks_at + round_up(planned.listed_chunks * int{sizeof(uint32_t)}, vector_bytes);
    return planned;
  }

  [[nodiscard]] int64_t free_bytes(const selection_plan& planned, int used) const {
    return device_.block_shared_bytes / planned.lines_per_block() - used - vector_bytes;
  }

  /// What a group can spend on summaries, and still leave room for the other groups of its multiprocessor.
  [[nodiscard]] int64_t summary_room(const selection_plan& planned) const {
    int64_t groups = ceil_div(tuned_.resident_threads, planned.lanes);
    if (!is_invariant()) groups = lesser(groups, ceil_div(call_.lines, device_.multiprocessors));
    const int64_t share = lesser(tuned_.summary_bytes, device_.block_shared_bytes) / groups - planned.group_bytes;
    return lesser(greater<int64_t>(share, planned.group_bytes / 2), free_bytes(planned, planned.group_bytes));
  }

  /// Doubles the chunks until a line's summaries fit, or are one vector.
  void fit_chunks(selection_plan& planned, int64_t chunk_units, int64_t room) const {
    const int64_t units = greater(units_, ceil_div(call_.longest_segment, call_.unit_elements)) +
                          1;  // A line that starts within a unit has one more.
    const int per_vector = vector_bytes / call_.key_bytes;
    const int bytes_each = call_.key_bytes * (needs_.has_sums ? 2 : 1);
    const auto chunks = [&] { return round_up(ceil_div(units, chunk_units), per_vector); };
    while (chunks() > per_vector && chunks() * bytes_each > room) chunk_units *= 2;
    planned.chunks = static_cast<int>(chunks());
    planned.summary_bytes = planned.chunks * bytes_each;
    planned.chunk_shift = floor_log2(chunk_units);
    planned.team_shift = floor_log2(lesser<int64_t>(chunk_units / call_.turn_units, lesser(planned.lanes, warp_size)));
  }

  static void place_summaries(selection_plan& planned) {
    planned.summaries_at = planned.group_bytes;
    planned.group_bytes += planned.summary_bytes;
    if (planned.lanes == 1) {
      planned.group_bytes |= vector_bytes;  // An odd count of vectors spreads a warp over the banks.
    }
  }

  [[nodiscard]] bool wants_first_launch(int64_t chunk_units) const {
    if (call_.has_close_lines && 2 * needs_.winners * chunk_units < units_) return true;
    const bool are_few = 2 * call_.lines <= device_.multiprocessors;
    return line_bytes_ > (are_few ? tuned_.lone_line_bytes : tuned_.whole_line_bytes);
  }

  /// The result has no first launch if the scratch is too small to be of use. `whole` is the plan without one.
  [[nodiscard]] selection_plan summarized_first(const selection_plan& whole, int64_t chunk_units) const {
    selection_plan planned = whole;
    if (!is_invariant()) {
      // Every warp pays for each step of a selection, so even a lone line does best with a block of middling size.
      const int64_t looks =
          needs_.guesses_cut ? 2 * units_ : greater(units_ / chunk_units, 2 * needs_.winners * chunk_units);
      const int64_t middling = needs_.guesses_cut && needs_.winners == 1 ? max_block_size
                               : needs_.winners > 4                      ? 512
                                                                         : 256;
      planned =
          with_lanes(lanes_for(greater<int64_t>(looks / tuned_.lane_looks, call_.has_close_lines ? 1 : middling)));
      fit_chunks(planned, chunk_units, scratch_bytes_ / call_.lines);
      planned.reads_across = call_.has_close_lines;
      if (planned.reads_across) planned.team_shift = 0;
    }
    if (planned.summary_bytes > scratch_bytes_ / call_.lines || planned.chunk_shift > whole.chunk_shift + 1) {
      return whole;
    }
    planned.scratch_bytes = planned.summary_bytes * call_.lines;
    planned.fastest_extent = divisor(planned.reads_across ? call_.lines : planned.chunks);
    if (planned.summary_bytes <= summary_room(planned)) place_summaries(planned);
    return planned;
  }

  const selection_task& call_;
  const selection_needs& needs_;
  const controls& options_;
  tuning tuned_;
  const device_limits& device_;
  int64_t scratch_bytes_;
  int64_t units_;
  int64_t line_bytes_;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
