// A plan: every decision about how one reduction runs, as plain values.
#pragma once

#include <axisfold/detail/host/problem.hpp>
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
};

struct launch_shape {
  int64_t blocks;
  int threads;
  int shared_bytes = 0;
  int cluster_blocks = 1;
};

enum class geometry : std::uint8_t { rows, tiles, general };

/// Where the pieces of a line are merged.
enum class meeting : std::uint8_t {
  none,
  cluster,   ///< In shared memory, within the one launch.
  partials,  ///< Each piece stores its own, and a finishing launch merges them in order.
  atomics,   ///< Each piece raises one word per line, and a finishing launch decodes it.
};

/// What a tile is copied in: one run of bytes, a run for each row, or a run for each outer position.
enum class runs_by : std::uint8_t { tile, row, outer };

/// How the outputs of a tile's elements leave it. Short or misaligned stores are slow, so those go by shared memory.
enum class outputs_by : std::uint8_t {
  storing,
  overwriting,  ///< They replace their inputs, and leave in the runs that those came in.
  gathering,    ///< They get a place of their own, and leave in one run.
};

/// A tile is `outers` x `rows` x `width` elements. Longer pieces pass through it in stages.
struct tile_shape {
  int outers = 1;
  int rows = 1;
  divisor width;
  divisor per_row;  ///< Tiles side by side.
  divisor words;    ///< Threads across one row.
  divisor slices;   ///< Threads down one line.
  divisor merge_lanes;
  bool whole_lines = false;    ///< A thread takes whole lines, one after another, not one slice.
  bool in_registers = false;   ///< And keeps each, a very short line, in its registers.
  bool aligned_lines = false;  ///< Whole lines are contiguous, and start on vectors.
  bool packed = false;         ///< A thread follows all the lines of a 32-bit word.
  bool bulk = false;           ///< Bulk copies (TMA) move the runs in and out.
  int bulk_issuers = 0;        ///< The threads that start bulk copies.
  int load_bytes = 0;          ///< The size of each load, where the source folds.
  runs_by runs = runs_by::tile;
  outputs_by outputs = outputs_by::storing;
  int output_row_step = 0;  ///< In elements, between outputs in shared memory.
  int output_outer_step = 0;

  // Bytes in shared memory.
  int row_pitch = 0;
  int outer_pitch = 0;
  int accumulators_at = 0;
  int piece_totals_at = 0;
  int results_at = 0;
  int outputs_at = 0;
  int input_at = 0;
  int buffer_pitch = 0;  ///< 0 where a piece is one stage.

  [[nodiscard]] int64_t elements() const { return int64_t{outers} * rows * width; }
};

struct plan {
  geometry kind = geometry::general;
  int threads = warp_size;
  int shared_bytes = 0;
  int64_t bands = 0;  ///< A band is the lines that share their blocks. Each takes blocks_per_band() consecutive blocks.

  divisor pieces;
  int64_t piece_length = 0;
  meeting meet = meeting::none;
  int64_t scratch_bytes = 0;  ///< 0 with atomics means that the words live in an output.
  int finish_threads = warp_size;
  divisor finish_lanes;

  // Rows and general.
  divisor lanes;  ///< Threads on one line: a power of two up to a warp, or the whole block.
  int lines_per_block = 1;
  int held_vectors = 0;  ///< Shared memory for each line, where it is held there.

  tile_shape tile;

  [[nodiscard]] int64_t blocks_per_band() const { return int64_t{pieces} * tile.per_row; }
  [[nodiscard]] int64_t blocks() const { return bands * blocks_per_band(); }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool needs_finish() const {
    return meet == meeting::partials || meet == meeting::atomics;
  }
};

/// The part of a kernel's argument that has no types, and that the host layer fills in.
struct schedule {
  explicit schedule(const problem& simplified) : layout(simplified) {}

  plan planned;
  const void* lengths = nullptr;
  bool wide_lengths = false;
  bool has_totals = false;  ///< Earlier launches have left each line's total in scratch.
  void* scratch = nullptr;
  int64_t first_band = 0;  ///< This is above 0 only where one grid cannot hold all the blocks.
  problem layout;
};

/// Shared memory for merging across a block and a cluster, at the start of a block's.
AXISFOLD_HOST_DEVICE constexpr int merge_shared_bytes(int state_bytes) {
  return round_up((max_block_size / warp_size + max_cluster_blocks) * state_bytes, 128);
}

inline std::string to_string(const plan& planned) {
  constexpr const char* geometries[] = {"rows", "tiles", "general"};
  constexpr const char* meetings[] = {"", "cluster", "partials", "atomics"};
  std::string text = geometries[static_cast<int>(planned.kind)];
  const auto add = [&](const char* name, int64_t value) { text += ' ' + (name + ('=' + std::to_string(value))); };
  add("threads", planned.threads);
  if (planned.kind == geometry::tiles) {
    add("tile", planned.tile.outers);
    text += 'x' + std::to_string(planned.tile.rows) + 'x' + std::to_string(planned.tile.width);
    if (!planned.tile.whole_lines) add("slices", planned.tile.slices);
    if (planned.tile.in_registers) text += " registers";
    if (planned.tile.aligned_lines) text += " aligned";
    if (planned.tile.packed) text += " packed";
    if (planned.tile.load_bytes != 0) add("fused", planned.tile.load_bytes);
    if (planned.tile.bulk) text += " bulk";
    if (planned.tile.outputs == outputs_by::overwriting) text += " overwritten";
    if (planned.tile.outputs == outputs_by::gathering) text += " gathered";
  } else {
    add("lanes", planned.lanes);
    if (planned.held_vectors != 0) text += " held";
  }
  if (planned.meet != meeting::none) add(meetings[static_cast<int>(planned.meet)], planned.pieces);
  return text;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
