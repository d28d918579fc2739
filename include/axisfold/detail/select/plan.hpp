// Every decision about how one selection runs, as plain values.
#pragma once

#include <axisfold/detail/plan/plan.hpp>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The start of a group's shared memory holds a counter and a result. In a block, a slot for each warp follows.
inline constexpr int group_header_bytes = 32;
inline constexpr int warp_slot_bytes = 24;

/// How many winners a thread can keep in its registers.
AXISFOLD_HOST_DEVICE constexpr int few_winners(int element_bytes) { return element_bytes > 2 ? 4 : 8; }
/// Its indices, with those of a turn that hangs over its end, fit 16 bits.
inline constexpr int longest_few_line = 60'000;

/// Up to this many items are sorted by counting.
inline constexpr int longest_short_list = 160;

/// The elements that each lane samples for a guess.
inline constexpr int lane_samples = 16;

/// How far a sample's estimate of a weight may be off, where each sample adds at most `each` to it.
AXISFOLD_HOST_DEVICE float guess_margin(float weight, float each) { return 3.5F * std::sqrt(weight * each) + 3 * each; }

/// The items that a lane keeps in its registers while a list is rearranged.
inline constexpr int lane_items = 8;

/// How many units a lane has, where a warp holds a whole line.
AXISFOLD_HOST_DEVICE constexpr int held_units(int unit_elements) { return unit_elements > 8 ? 1 : 2; }

/// A list of `k` may hold this many before it is worth making it shorter.
AXISFOLD_HOST_DEVICE constexpr uint32_t with_slack(uint32_t k) { return k + lesser(k / 8 + 2, ~k); }

/// The same where it comes from a quick bound, which is looser.
AXISFOLD_HOST_DEVICE constexpr uint32_t with_loose_slack(uint32_t k) { return k <= 256 ? 3 * k + 8 : with_slack(k); }

/// Each has a kernel of its own, so that none pays for the registers of another.
enum class selection_kind : std::uint8_t {
  listed,     ///< A block lists candidates in shared memory.
  guessed,    ///< The same, for a top-k that lists what reaches a guess rather than choose chunks.
  alone,      ///< A single thread finds a filter's cuts by bisection.
  few,        ///< A team keeps the winners in its registers.
  held_line,  ///< A warp for each line sorts it.
};

/// A histogram in a group's shared memory, with 2^shift bins.
struct bins_shape {
  int shift = 0;
  int first_byte = 0;
};

struct selection_plan {
  selection_kind kind = selection_kind::listed;
  int lane_shift = 0;  ///< A line has 2^lane_shift lanes: one or a block, or where registers hold it, a team.
  int lanes = 1;
  int threads = warp_size;

  int chunk_shift = 0;  ///< A chunk has 2^chunk_shift units,
  int team_shift = 0;   ///< and 2^team_shift lanes summarize it.
  int chunks = 0;       ///< The most in a line, rounded up to whole vectors of summaries; or 0 for no summaries.
  int summary_bytes = 0;
  bool has_sums = false;

  // Where the summaries are made by a launch of their own.
  int64_t scratch_bytes = 0;
  bool reads_across = false;    ///< Neighbouring threads take neighbouring lines, rather than neighbouring chunks.
  divisor fastest_extent = {};  ///< The count of whichever of those they take.

  // A group's shared memory.
  bins_shape bins = {};
  bins_shape runs = {};  ///< The masses of equal parts of the line, for a filter.
  int listed_items = 0;
  int listed_winners = 0;  ///< The most to look for in one list. The spare items take their ties and runners-up.
  int listed_chunks = 0;
  int items_at = 0;
  int chunks_at = 0;
  int summaries_at = 0;  ///< It is 0 where they stay in scratch.
  int group_bytes = 0;

  [[nodiscard]] AXISFOLD_HOST_DEVICE int lines_per_block() const { return threads >> lane_shift; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool summarizes_first() const { return scratch_bytes > 0; }
};

/// The part of a selection kernel's argument that has no types.
struct selection_schedule {
  selection_plan planned;
  void* scratch = nullptr;
  int64_t first_line = 0;  ///< This is above 0 only where one grid cannot hold all the blocks.
  uint32_t length = 0;
  bool aligns_units = true;  ///< Units start on vectors of memory, rather than at the line's first element.
  line_lengths lengths;
  offsets origin;
  offsets step;  ///< Along a line in the input, and from one result to the next in the outputs.
  kept_group lines;
};

inline std::string to_string(const selection_plan& planned) {
  if (planned.kind == selection_kind::held_line) return "held";
  if (planned.kind == selection_kind::few) {
    return planned.lanes == 1 ? "few alone" : joined({"few team=", planned.lanes});
  }
  if (planned.kind == selection_kind::guessed) {
    return joined({"lanes=", planned.lanes, " guessed shared=", planned.group_bytes});
  }
  return joined({"lanes=", planned.lanes, " chunk=", 1 << planned.chunk_shift, " shared=", planned.group_bytes,
                 planned.summarizes_first() ? planned.reads_across ? " first across" : " first along" : "",
                 planned.summaries_at == 0 ? " in scratch" : ""});
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
