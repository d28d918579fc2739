// Every tuned number. Those of rows and selections were measured on an H100 and the others on an H200. docs/tuning.md
// says how to measure them on another GPU. Any positive values give right results.
#pragma once

#include <axisfold/detail/config.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline constexpr int kib = 1024;
inline constexpr int mib = 1024 * kib;

/// The values of `forced_geometry`. A geometry that cannot take a task leaves it to another.
inline constexpr int by_vectors = 1;  ///< Rows or columns.
inline constexpr int by_slab = 2;
inline constexpr int by_direct = 3;
inline constexpr int by_planner = 4;

struct tuning {
  int forced_geometry = by_planner;
  int tuned_bandwidth = 3352;  ///< In bytes a nanosecond. Faster memory scales the sizes that say so.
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
  int partial_piece_bytes = 4 * kib;     ///< or where it leaves a partial.

  // Rows.
  int shortest_row_bytes = 512;            ///< Shorter rows go to slabs.
  int shortest_held_row_bytes = 128;       ///< The same for a job that maps,
  int shortest_split_row_bytes = 2 * kib;  ///< or where its outputs split sectors,
  int shortest_split_row = 384;            ///< unless a row has this many elements.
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
  int least_column_steps = 8;         ///< or leave a thread this few rows, in a small input or joined rows.
  int column_thread_bytes = kib;      ///< What a thread reads and writes of a piece.
  int held_patch_bytes = 40 * kib;    ///< A block's share of held lines, while the cluster can grow.
  int held_row_bytes = 128;           ///< Such a patch is at least this wide,
  int split_row_bytes = 512;          ///< or this, where the output's rows split sectors.
  int held_thread_bytes = 192;        ///< A thread's share of it. Direct threads hold no more either.

  // Slabs.
  int least_column_bytes = 96;        ///< A thread of columns with less to read leaves its lines to a slab,
  int misaligned_column_steps = 16;   ///< as does one with fewer rows than this, where they are misaligned.
  int slab_threads = 64;              ///< A block,
  int slab_bytes = 9 * kib;           ///< which copies about this much, scaled,
  int largest_slab_bytes = 56 * kib;  ///< and never more than this.
  int slab_line_bytes = 512;          ///< Longer lines get several lanes.
  int slab_row_bytes = 256;           ///< The shortest run that is cut out of a row.

  // The direct geometry.
  int small_input_steps = 8;      ///< It takes any input with no more elements than this for each resident thread.
  int direct_threads = 128;       ///< A block.
  int direct_steps = 32;          ///< A thread's share of a line,
  int least_direct_steps = 4;     ///< or where the GPU would otherwise be idle.
  int least_lanes = 8;            ///< Of a line that neighbouring threads follow.
  int lone_block_sectors = 3000;  ///< Where blocks are few, one with more to load shares it with others.
  int part_per_partial = 8;       ///< A part is worth its partial where it is so many times as large.

  // Fusing two passes into one.
  int fused_block_bytes = 320 * kib;  ///< What a block of columns reads.
  int longest_brief_fold = 48;        ///< The most loads for a thread of a small call.
  int longest_fused_fold = 128;       ///< The most elements to fold into one, times the blocks of a cluster.

  // Batch-invariant rows.
  int invariant_piece_bytes = 16 * kib;  ///< A block's share of a row, while the cluster can grow.
  int invariant_lane_vectors = 6;        ///< A thread's share of a row.

  // Segments.
  int segment_steps = 31;  ///< A thread's share of the elements and segments.

  // Selection.
  int chunk_balance = 4;           ///< Reading an element again costs about this many looks at a summary.
  int summary_bytes = 160 * kib;   ///< The most shared memory of a multiprocessor. Its L1 cache gets the rest.
  int warp_line_bytes = 8 * kib;   ///< Longer lines get a block,
  int least_group_threads = 128;   ///< of at least this size.
  int lone_line_bytes = 48 * kib;  ///< Where lines are few, longer ones are summarized by a launch of their own,
  int whole_line_bytes = 2 * mib;  ///< and so is any line beyond this size.
  int lane_looks = 8;              ///< The summaries, or the units, that a lane then looks at.
  int thread_line_bytes = kib;     ///< The longest contiguous line that a single thread filters.
  int reread_share = 12;           ///< A top-k guesses, where summaries would leave over one such part of a line.
  int lane_window_items = 14;      ///< The list around the cut of a filter has this many for each lane.
  int group_instructions = 800;    ///< What a warp spends on a line, apart from reading it.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
