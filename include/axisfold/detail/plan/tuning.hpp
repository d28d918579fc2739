// Every tuned number. Those of columns were measured on an H200 and the others on an H100; docs/tuning.md says how to
// measure them on another GPU. Any positive values give right results.
#pragma once

#include <axisfold/detail/config.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline constexpr int kib = 1024;
inline constexpr int mib = 1024 * kib;

inline constexpr int by_estimate = 1 << 30;

struct tuning {
  int candidate = by_estimate;  ///< Another number takes the plan that is proposed in that place, or else the last.
  int tuned_bandwidth = 3352;   ///< In bytes a nanosecond. Faster memory scales the sizes that say so.
  int tuned_multiprocessors = 132;

  // Filling the GPU.
  int filling_blocks = 4;           ///< This many blocks on each multiprocessor fill it,
  int balancing_blocks = 16;        ///< and with this many the last ones keep the others waiting for little.
  int resident_threads = 1024;      ///< A multiprocessor runs this many at once.
  int least_piece_bytes = 8 * kib;  ///< A smaller share of the input is not worth a block.

  // Merging the pieces of a line.
  int finished_partials = 4096;          ///< More make the finishing launch slow.
  int quick_partials = 64 * kib;         ///< In a small input, as many still cost less than clearing atomic words.
  int cluster_blocks = 16;               ///< The largest cluster; 1 for none.
  int quick_input_bytes = 12 * mib;      ///< Up to this size, a launch is a large part of a call.
  int lone_block_bytes = 64 * kib;       ///< The most for one block of a single launch that cannot fill the GPU.
  int piece_line_bytes = 512;            ///< The least for a piece of a strided line,
  int contended_piece_bytes = 16 * kib;  ///< or where all atomics fall on one cache line,
  int piece_per_partial = 512;           ///< or so many times its partial where it leaves one.

  // Rows.
  int shortest_row_bytes = 512;            ///< Shorter rows go to tiles,
  int shortest_aligned_row_bytes = 64;     ///< unless they are made of whole sectors.
  int shortest_held_row_bytes = 128;       ///< A job that maps needs two lanes on those,
  int shortest_split_row_bytes = 8 * kib;  ///< and realigns the others in tiles where that pays.
  int warp_row_bytes = 8 * kib;            ///< Longer rows get a block and shorter ones share one,
  int longest_warp_row_bytes = 14 * kib;   ///< as do very many rows up to this size, unless the job maps.
  int shared_row_threads = 64;             ///< A block that rows share,
  int lone_warp_bytes = 4 * kib;           ///< unless one warp's rows make up this much, scaled.
  int light_row_threads = 128;             ///< A block that streams one whole row, or folds a short piece.
  int row_threads = 256;                   ///< Any other block on one row.
  int lane_vectors = 8;                    ///< A thread's share of a row,
  int least_lane_vectors = 4;              ///< or of a very short one. Fast memory may double them.
  int one_wave_bytes = 160 * mib;          ///< Up to this input, a few long rows run as one wave of large blocks.
  int whole_row_bytes = 320 * kib;         ///< Longer rows are cut even when there are enough to fill the GPU,
  int row_piece_bytes = 32 * kib;          ///< into pieces of this size.
  int held_piece_bytes = 55 * kib;         ///< A block's share of a held row, while the cluster can grow.

  // Columns.
  int column_threads = 128;           ///< A block,
  int column_row_bytes = 512;         ///< which is this wide
  int column_steps = 32;              ///< if that leaves a thread this many rows.
  int column_filling_threads = 2048;  ///< To give a multiprocessor this many threads,
  int most_column_threads = 512;      ///< blocks grow up to this size,
  int least_across = 32;              ///< or narrow down to this many loads,
  int least_column_steps = 8;         ///< or leave a thread as few rows as this.
  int column_thread_bytes = kib;      ///< A thread's share of a piece.

  // The direct geometry.
  int direct_threads = 256;
  int round_steps = 64;  ///< The most elements of a thread, where a block takes several bands.
  int direct_steps = 8;  ///< The fewest elements of a thread, where lines are cut.

  // Tiles that hold whole lines.
  int tile_threads = 128;
  int tile_bytes = 16 * kib;             ///< Shared memory for a tile, scaled,
  int tile_row_bytes = 512;              ///< or more to make it this wide,
  int largest_tile_bytes = 48 * kib;     ///< up to this size. Longer lines pass through in stages.
  int least_held_tile_bytes = 20 * kib;  ///< Shared memory for a held tile,
  int held_tile_row_bytes = 256;         ///< or more to make it this wide,
  int split_tile_row_bytes = kib;        ///< or this wide if its rows split sectors,
  int held_tile_bytes = 90 * kib;        ///< up to this size. Longer lines take a narrower tile, or a cluster.
  int cluster_tile_bytes = 50 * kib;     ///< A block's share of a held tile, while the cluster can grow.
  int direct_store_bytes = 64;           ///< Shorter stores of outputs go by shared memory.

  // Tiles that lines pass through in stages.
  int stage_threads = 256;
  int stage_bytes = 32 * kib;       ///< Shared memory for each of a block's two stages.
  int stage_row_bytes = 1024;       ///< The width of a stage,
  int least_stage_row_bytes = 512;  ///< which narrows down to this to make enough blocks.
  int piece_bytes = 128 * kib;      ///< The input for a piece of a tile, scaled.

  // All tiles.
  int slice_rows = 16;       ///< Threads share a line only if each gets this many elements.
  int long_run_bytes = 320;  ///< Runs from this size on go by bulk copies.

  // Tiles whose source folds, which fuses two passes into one.
  int fused_threads = 256;
  int fused_block_bytes = 128 * kib;   ///< A block's share of the input.
  int fused_cluster_bytes = 24 * kib;  ///< The least share of a tile for a block of a cluster.
  int fused_load_bytes = 4;            ///< The least load that the kernel reads well with.
  int fused_slab_bytes = 128;          ///< Runs under a sector suit it while the runs of one fold stay under this.
  int fused_cluster_rows = 256;        ///< The most for a cluster's blocks times the reduced extent.
  int longest_brief_fold = 40;         ///< Beyond it, two launches are quicker for a small input.
  int longest_fused_fold = 128;        ///< Beyond it, the results are few enough that a second pass costs nothing.

  // Batch-invariant rows.
  int invariant_piece_bytes = 16 * kib;  ///< A block's share of a row, while the cluster can grow.
  int invariant_lane_vectors = 6;        ///< A thread's share of a row.

  // Selection.
  int chunk_balance = 4;           ///< Reading an element again costs about this many looks at a summary.
  int summary_bytes = 160 * kib;   ///< The most shared memory of a multiprocessor. Its L1 cache gets the rest.
  int warp_line_bytes = 8 * kib;   ///< Longer lines get a block,
  int least_group_threads = 128;   ///< of at least this size.
  int lone_line_bytes = 48 * kib;  ///< Where lines are few, longer ones are summarized by a launch of their own,
  int whole_line_bytes = 2 * mib;  ///< and so is any line beyond this size.
  int lane_looks = 8;              ///< The summaries, or the units, that a lane then looks at.
  int thread_line_bytes = kib;     ///< The longest contiguous line for a single thread.
  int group_instructions = 800;    ///< What a warp spends on a line, apart from reading it.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
