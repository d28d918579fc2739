// Every decision about how one selection runs, as plain values.
#pragma once

#include <axisfold/detail/plan/plan.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The start of a group's shared memory holds a counter and a result. In a block, a slot for each warp follows.
inline constexpr int group_header_bytes = 32;
inline constexpr int warp_slot_bytes = 12;

/// How many winners a thread can keep in its registers.
inline constexpr int few_winners = 4;

/// The items that a lane keeps in its registers while a list is rearranged.
inline constexpr int lane_items = 8;

/// How many units a lane has, where a warp holds a whole line.
AXISFOLD_HOST_DEVICE constexpr int held_units(int unit_elements) { return unit_elements > 8 ? 1 : 2; }

/// A list of `k` may hold this many before it is worth making it shorter.
AXISFOLD_HOST_DEVICE constexpr uint32_t with_slack(uint32_t k) { return k + lesser(k / 8 + 2, ~k); }

/// The same where it comes from a quick bound, which is looser.
AXISFOLD_HOST_DEVICE constexpr uint32_t with_loose_slack(uint32_t k) { return k <= 256 ? 3 * k + 8 : with_slack(k); }

enum class selection_kind : std::uint8_t {
  chunked,
  few,        ///< A thread for each line keeps the winners in its registers.
  held_line,  ///< A warp for each line sorts it.
};

struct selection_plan {
  selection_kind kind = selection_kind::chunked;
  int lane_shift = 0;  ///< A line has 2^lane_shift lanes: one, a warp or a block.
  int threads = warp_size;

  int chunk_shift = 0;  ///< A chunk has 2^chunk_shift units,
  int team_shift = 0;   ///< and 2^team_shift lanes summarize it.
  int chunks = 0;       ///< The most in a line, rounded up so that its summaries are whole vectors.
  int summary_bytes = 0;
  bool has_sums = false;

  // Where the summaries are made by a launch of their own.
  int64_t scratch_bytes = 0;
  bool reads_across = false;    ///< Neighbouring threads take neighbouring lines, rather than neighbouring chunks.
  divisor fastest_extent = {};  ///< The count of whichever of those they take.

  // A group's shared memory.
  int bin_shift = 0;
  int listed_items = 0;
  int listed_chunks = 0;
  int bins_at = 0;
  int items_at = 0;
  int chunks_at = 0;
  int summaries_at = 0;  ///< It is 0 where they stay in scratch.
  int group_bytes = 0;

  [[nodiscard]] AXISFOLD_HOST_DEVICE int lanes() const { return 1 << lane_shift; }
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
  axis_group lines;
};

inline std::string to_string(const selection_plan& planned) {
  if (planned.kind != selection_kind::chunked) return planned.kind == selection_kind::few ? "few" : "held";
  return joined({"lanes=", planned.lanes(), " chunk=", 1 << planned.chunk_shift, " shared=", planned.group_bytes,
                 planned.summarizes_first() ? planned.reads_across ? " first across" : " first along" : "",
                 planned.summaries_at == 0 ? " in scratch" : ""});
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
