// A plan: every decision about how one reduction runs, as plain values.
#pragma once

#include <axisfold/detail/failure.hpp>
#include <axisfold/detail/layout/problem.hpp>
#include <axisfold/detail/plan/column_shape.hpp>
#include <axisfold/detail/plan/seating.hpp>
#include <axisfold/detail/plan/segment_shape.hpp>
#include <axisfold/detail/plan/slab_shape.hpp>
#include <axisfold/options.hpp>
#include <optional>
#include <string>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline constexpr int64_t sector_bytes = 32;  ///< The least that the caches move.
inline constexpr int64_t cache_line_bytes = 128;
inline constexpr int portable_shared_bytes = 48 * 1024;
inline constexpr int reserved_shared_bytes = 1024;  ///< CUDA adds this to each block's.
inline constexpr int portable_cluster_blocks = 8;
inline constexpr int max_cluster_blocks = 16;
inline constexpr int64_t max_grid_blocks = INT32_MAX;
inline constexpr int max_state_alignment = 32;

struct device_limits {
  int multiprocessors = 1;
  int block_shared_bytes = portable_shared_bytes;
  int cluster_blocks = 1;
  bool has_pools = false;
  bool overlaps_launches = false;
  int bytes_per_nanosecond = 1000;  ///< The peak of its memory.
};

struct launch_shape {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int cluster_blocks = 1;
};

enum class geometry : std::uint8_t { rows, columns, slab, direct, segments };

/// Where the pieces of a line are merged.
enum class meeting : std::uint8_t {
  none,
  cluster,   ///< In shared memory, within the one launch.
  partials,  ///< Each piece stores its own, and a finishing launch merges them in order.
  atomics,   ///< Each piece raises one word per line, and a finishing launch decodes it.
};

/// Where a job that maps keeps its fragments, so as to read them only once.
struct held_shape {
  int hop = 0;  ///< The slots from a thread's fragment to its next, or in rows from a line to the next. It is 0 where
                ///< nothing is held.
  int elements_at = 0;  ///< In bytes of shared memory.
  int kept_at = 0;
};

struct plan {
  geometry kind = geometry::direct;
  int threads = warp_size;
  int shared_bytes = 0;
  int64_t bands = 0;  ///< A band is the lines that share their blocks. Each takes blocks_per_band() consecutive blocks.
  divisor patches;    ///< The blocks of a band that lie side by side, each on its own lines.
  held_shape held;
  bool is_fused = false;

  divisor pieces;
  int64_t piece_length = 0;
  meeting meet = meeting::none;
  int64_t scratch_bytes = 0;    ///< 0 with atomics means that the words live in an output.
  bool transposes = false;      ///< Whether one kept axis is inner, and the others are in the order of the output.
  bool runs_backwards = false;  ///< Whether it walks the lines against the order of memory.
  int main_axis = -1;           ///< Where lines are split, the one reduced axis that the geometry follows.

  // The finishing launch. Partial k of line n is at n * line_step + k * partial_step in scratch.
  int partials = 0;
  int64_t line_step = 0;
  int64_t partial_step = 0;
  seating finishing;

  // Direct.
  bool is_far = false;  ///< Whether offsets or steps need 64 bits.

  // Rows.
  bool prefetches = true;  ///< Broadcast lines do not: all their requests would queue at one slice of the L2 cache.
  divisor lanes;           ///< Threads on one line: a power of two up to a warp, or the whole block.
  int lines_per_block = 1;

  // A kernel's argument has room only for the shape of its own geometry.
  union {
    seating seats;
    column_shape columns;
    slab_shape slab;
    segment_shape segments;
  };

  plan() : seats() {}
  explicit plan(const column_shape& shape) : kind(geometry::columns), columns(shape) {}
  explicit plan(const slab_shape& shape) : kind(geometry::slab), slab(shape) {}
  explicit plan(const segment_shape& shape) : kind(geometry::segments), segments(shape) {}

  [[nodiscard]] bool holds() const { return held.hop != 0; }
  [[nodiscard]] int lanes_on_a_line() const {
    return kind == geometry::rows ? lanes : kind == geometry::columns ? columns.down : seats.lanes;
  }
  [[nodiscard]] int64_t blocks_per_band() const { return int64_t{pieces} * patches; }
  [[nodiscard]] int64_t blocks() const { return bands * blocks_per_band(); }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool needs_finish() const {
    return meet == meeting::partials || meet == meeting::atomics;
  }
};

/// The positions from `begin` up to `end`.
struct segment {
  int64_t begin;
  int64_t end;
};

/// The caller's lengths if there are any, or else the offsets of its segments.
struct line_lengths {
  const void* data = nullptr;
  bool is_wide = false;

  line_lengths() = default;
  explicit line_lengths(const std::optional<lengths>& given)
      : data(given ? given->per_line : nullptr), is_wide(given && given->element_bytes == sizeof(int64_t)) {}
  explicit line_lengths(const segments& given) : data(given.offsets), is_wide(given.element_bytes == sizeof(int64_t)) {}

  AXISFOLD_HOST_DEVICE int64_t operator[](int64_t line_number) const {
    return is_wide ? static_cast<const int64_t*>(data)[line_number]
                   : static_cast<const std::int32_t*>(data)[line_number];
  }

  /// Where the caller's segment of that number is. Offsets that fall make it empty.
  [[nodiscard]] AXISFOLD_HOST_DEVICE segment segment_within(int64_t length, int64_t number) const {
    const int64_t begin = clamp<int64_t>((*this)[number], 0, length);
    return {begin, clamp((*this)[number + 1], begin, length)};
  }
};

/// The part of a kernel's argument that has no types, and that the launcher fills in.
struct schedule {
  plan planned;
  line_lengths lengths;
  bool has_totals = false;  ///< Earlier launches have left each line's total in scratch.
  void* scratch = nullptr;
  int64_t first_band = 0;  ///< This is above 0 only where one grid cannot hold all the blocks.
  problem layout;
};

/// Shared memory for the states that a block gets from its cluster, each in whole words.
AXISFOLD_HOST_DEVICE constexpr int mailbox_bytes(int states, int state_bytes) {
  return max_state_alignment + states * round_up(state_bytes, 4);
}

/// Shared memory for merging across a block and a cluster, at the start of a block's.
AXISFOLD_HOST_DEVICE constexpr int merge_shared_bytes(int state_bytes) {
  return round_up(max_block_size / warp_size * state_bytes + mailbox_bytes(max_cluster_blocks, state_bytes), 128);
}

inline std::string to_string(const plan& planned) {
  constexpr const char* geometries[] = {"rows", "columns", "slab", "direct", "segments"};
  constexpr const char* meetings[] = {"", "cluster", "partials", "atomics"};
  std::string text = geometries[static_cast<int>(planned.kind)];
  const auto add = [&](const char* name, int64_t value) { text += ' ' + (name + ('=' + std::to_string(value))); };
  add("threads", planned.threads);
  if (planned.kind == geometry::slab) {
    const slab_shape& shape = planned.slab;
    text += joined({" lines=", shape.outers, "x", int{shape.width}, " lanes=", 1 << shape.lane_shift,
                    shape.input.row_runs > 1 || shape.input.outer_step != 0 ? " runs" : "",
                    shape.has_aligned_lines ? " aligned" : "", shape.has_lone_threads ? " alone" : "",
                    shape.stages_outputs ? " staged" : ""});
  } else if (planned.kind == geometry::columns) {
    const column_shape& shape = planned.columns;
    text += joined({" patch=", shape.outers, "x", int{shape.down}, "x", shape.width,
                    shape.run_rows > 1 ? " joined" : "", planned.runs_backwards ? " backwards" : ""});
  } else if (planned.kind == geometry::direct) {
    constexpr const char* sides[] = {"along", "across", "outers"};
    const seating& seats = planned.seats;
    text += joined({" lanes=", int{seats.lanes}, " ", sides[static_cast<int>(seats.reads)]});
    if (seats.writes != seats.reads) text += joined({"/", sides[static_cast<int>(seats.writes)]});
    if (planned.is_far) text += " far";
  } else if (planned.kind == geometry::segments) {
    add("down", planned.segments.down());
    add("steps", planned.segments.steps);
  } else {
    add("lanes", planned.lanes);
  }
  if (planned.holds()) text += " held";
  if (planned.is_fused) text += " fused";
  if (planned.transposes) text += " transposed";
  if (planned.main_axis >= 0) add("split", planned.main_axis);
  if (planned.meet != meeting::none) add(meetings[static_cast<int>(planned.meet)], planned.pieces);
  return text;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
