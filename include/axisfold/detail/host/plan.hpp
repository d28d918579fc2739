// A plan: every decision about how one reduction runs, as plain values.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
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

/// The most elements of a line that a kernel can keep in registers.
AXISFOLD_HOST_DEVICE constexpr int longest_register_line(bool maps, int element_bytes) {
  return maps ? 32 / element_bytes : lesser(4, 16 / element_bytes);
}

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

/// How a softmax tile's results reach the output. Short or misaligned stores are slow, so those go by shared memory.
enum class results_by : std::uint8_t {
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
  bool bulk = false;           ///< The copy engine moves runs in and out.
  int bulk_issuers = 0;        ///< The threads that start bulk copies.
  int load_bytes = 0;          ///< Of each load in the fused kernel.
  runs_by runs = runs_by::tile;
  results_by results = results_by::storing;
  int result_row_step = 0;  ///< In elements, between results in shared memory.
  int result_outer_step = 0;

  // Bytes in shared memory.
  int row_pitch = 0;
  int outer_pitch = 0;
  int accumulators_at = 0;
  int piece_totals_at = 0;
  int formulas_at = 0;
  int results_at = 0;
  int input_at = 0;
  int buffer_pitch = 0;  ///< 0 where a piece is one stage.

  [[nodiscard]] int64_t elements() const { return int64_t{outers} * rows * width; }
};

struct plan {
  geometry kind = geometry::general;
  int threads = warp_size;
  int shared_bytes = 0;
  int64_t groups = 0;  ///< Groups of lines. Each takes blocks_per_group() consecutive blocks.

  divisor pieces;
  int64_t piece_length = 0;
  meeting meet = meeting::none;
  int64_t scratch_bytes = 0;  ///< 0 with atomics means that the words live in an output.
  int finish_threads = warp_size;
  divisor finish_lanes;

  // Rows and general.
  divisor lanes;  ///< Threads on one line: a power of two up to a warp, or the whole block.
  int lines_per_block = 1;
  int held_vectors = 0;  ///< Shared memory for each line, where softmax keeps it there.

  tile_shape tile;

  [[nodiscard]] int64_t blocks_per_group() const { return int64_t{pieces} * tile.per_row; }
  [[nodiscard]] int64_t blocks() const { return groups * blocks_per_group(); }
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool needs_finish() const {
    return meet == meeting::partials || meet == meeting::atomics;
  }
};

/// Shared memory for merging across a block and a cluster, at the start of a block's.
AXISFOLD_HOST_DEVICE constexpr int merge_shared_bytes(int partial_bytes) {
  return round_up((max_block_size / warp_size + max_cluster_blocks) * partial_bytes, 128);
}

inline std::string to_string(const plan& it) {
  constexpr const char* geometries[] = {"rows", "tiles", "general"};
  constexpr const char* meetings[] = {"", "cluster", "partials", "atomics"};
  std::string text = geometries[static_cast<int>(it.kind)];
  const auto add = [&](const char* name, int64_t value) { text += ' ' + (name + ('=' + std::to_string(value))); };
  add("threads", it.threads);
  if (it.kind == geometry::tiles) {
    add("tile", it.tile.outers);
    text += 'x' + std::to_string(it.tile.rows) + 'x' + std::to_string(it.tile.width);
    if (!it.tile.whole_lines) add("slices", it.tile.slices);
    if (it.tile.in_registers) text += " registers";
    if (it.tile.aligned_lines) text += " aligned";
    if (it.tile.packed) text += " packed";
    if (it.tile.load_bytes != 0) add("fused", it.tile.load_bytes);
    if (it.tile.bulk) text += " bulk";
    if (it.tile.results == results_by::overwriting) text += " overwritten";
    if (it.tile.results == results_by::gathering) text += " gathered";
  } else {
    add("lanes", it.lanes);
    if (it.held_vectors != 0) text += " held";
  }
  if (it.meet != meeting::none) add(meetings[static_cast<int>(it.meet)], it.pieces);
  return text;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
