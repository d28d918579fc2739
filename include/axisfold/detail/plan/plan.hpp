// A plan: every decision about how one reduction runs, as plain values.
#pragma once

#include <axisfold/detail/failure.hpp>
#include <axisfold/detail/layout/problem.hpp>
#include <axisfold/detail/plan/column_shape.hpp>
#include <axisfold/detail/plan/seating.hpp>
#include <axisfold/detail/plan/tile_shape.hpp>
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
  bool has_bulk_copies = false;
  bool overlaps_launches = false;
  int bytes_per_nanosecond = 1000;  ///< The peak of its memory.
  int cache_bytes = 4 << 20;
};

struct launch_shape {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int cluster_blocks = 1;
};

enum class geometry : std::uint8_t { rows, columns, tiles, direct };

/// Where the pieces of a line are merged.
enum class meeting : std::uint8_t {
  none,
  cluster,   ///< In shared memory, within the one launch.
  partials,  ///< Each piece stores its own, and a finishing launch merges them in order.
  atomics,   ///< Each piece raises one word per line, and a finishing launch decodes it.
};

struct plan {
  geometry kind = geometry::direct;
  int threads = warp_size;
  int shared_bytes = 0;
  int64_t bands = 0;  ///< A band is the lines that share their blocks. Each takes blocks_per_band() consecutive blocks.
  divisor per_row;    ///< The blocks of a band that lie side by side, each on its own lines.

  divisor pieces;
  int64_t piece_length = 0;
  meeting meet = meeting::none;
  int64_t scratch_bytes = 0;    ///< 0 with atomics means that the words live in an output.
  double nanoseconds = 0;       ///< The estimate, where there was a choice.
  bool transposes = false;      ///< Whether the geometry walks the kept axes in the order of the output.
  bool runs_backwards = false;  ///< Whether it walks the lines against the order of memory.
  int main_axis = -1;           ///< Where lines are split, the one reduced axis that the geometry follows.

  // The finishing launch. Partial k of line n is at n * line_step + k * partial_step in scratch.
  int partials = 0;
  int64_t line_step = 0;
  int64_t partial_step = 0;
  seating finishing;

  // Direct.
  seating seats;
  bool walks_near = false;
  int rounds = 1;  ///< A block takes this many bands in turn, which spreads its start over them.

  // Rows.
  divisor lanes;  ///< Threads on one line: a power of two up to a warp, or the whole block.
  int lines_per_block = 1;
  int held_vectors = 0;  ///< Shared memory for each line, where it is held there.

  column_shape columns;
  tile_shape tile;

  [[nodiscard]] int64_t blocks_per_band() const { return int64_t{pieces} * per_row; }
  [[nodiscard]] int64_t blocks() const { return bands * blocks_per_band(); }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool needs_finish() const {
    return meet == meeting::partials || meet == meeting::atomics;
  }
};

/// The caller's lengths, if there are any.
struct line_lengths {
  const void* data = nullptr;
  bool is_wide = false;

  line_lengths() = default;
  explicit line_lengths(const std::optional<lengths>& given)
      : data(given ? given->per_line : nullptr), is_wide(given && given->element_bytes == sizeof(int64_t)) {}

  AXISFOLD_HOST_DEVICE int64_t operator[](int64_t line_number) const {
    return is_wide ? static_cast<const int64_t*>(data)[line_number]
                   : static_cast<const std::int32_t*>(data)[line_number];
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

/// The loads that a thread has in flight on a near walk.
AXISFOLD_HOST_DEVICE constexpr int direct_depth(int element_bytes, int state_bytes) {
  return element_bytes == 8 || state_bytes > 16 ? 4 : 8;
}

/// Shared memory for merging across a block and a cluster, at the start of a block's.
AXISFOLD_HOST_DEVICE constexpr int merge_shared_bytes(int state_bytes) {
  return round_up((max_block_size / warp_size + max_cluster_blocks) * state_bytes, 128);
}

inline std::string to_string(const tile_shape& tile) {
  std::string text = joined({" tile=", int{tile.outers}, "x", tile.rows, "x", int{tile.width}});
  if (!tile.whole_lines) text += " slices=" + to_text(int{tile.slices});
  if (tile.in_registers) text += " registers";
  if (tile.aligned_lines) text += " aligned";
  if (tile.load_bytes != 0) text += " fused=" + to_text(tile.load_bytes);
  if (tile.order != written_by::columns) text += tile.order == written_by::rows ? " /rows" : " /outers";
  if (tile.buffer_elements != 0) text += " staged";
  if (tile.bulk) text += " bulk";
  if (tile.outputs == outputs_by::overwriting) text += " overwritten";
  if (tile.outputs == outputs_by::gathering) text += " gathered";
  return text;
}

inline std::string to_string(const plan& planned) {
  constexpr const char* geometries[] = {"rows", "columns", "tiles", "direct"};
  constexpr const char* meetings[] = {"", "cluster", "partials", "atomics"};
  std::string text = geometries[static_cast<int>(planned.kind)];
  const auto add = [&](const char* name, int64_t value) { text += ' ' + (name + ('=' + std::to_string(value))); };
  add("threads", planned.threads);
  if (planned.kind == geometry::tiles) {
    text += to_string(planned.tile);
  } else if (planned.kind == geometry::columns) {
    const column_shape& shape = planned.columns;
    text += joined({" patch=", shape.outers, "x", int{shape.down}, "x", shape.width});
    text += shape.is_wide ? " wide" : " words";
    if (planned.runs_backwards) text += " backwards";
  } else if (planned.kind == geometry::direct) {
    constexpr const char* sides[] = {"along", "across", "outers"};
    add("lanes", planned.seats.lanes);
    if (planned.rounds > 1) add("rounds", planned.rounds);
    if (!planned.walks_near) text += " far";
    text += joined({" ", sides[static_cast<int>(planned.seats.reads)]});
    if (planned.seats.writes != planned.seats.reads) {
      text += joined({"/", sides[static_cast<int>(planned.seats.writes)]});
    }
  } else {
    add("lanes", planned.lanes);
    if (planned.held_vectors != 0) text += " held";
  }
  if (planned.transposes) text += " transposed";
  if (planned.main_axis >= 0) add("split", planned.main_axis);
  if (planned.meet != meeting::none) add(meetings[static_cast<int>(planned.meet)], planned.pieces);
  return text;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
