// Every tuned number. They were measured on an H100; docs/tuning.md says how to measure them on another GPU.
// Any positive values give right results.
#pragma once

namespace axisfold::detail {

struct tuning {
  // Cutting lines into pieces.
  int blocks_per_multiprocessor = 4;  ///< A grid of this many fills the GPU.
  int least_piece_bytes = 8192;       ///< A smaller share of the input is not worth a block.
  int input_per_partial = 256;        ///< Partials are cheap while the input is this many times their size.
  int cluster_blocks = 16;            ///< The largest cluster; 1 for none.

  // Contiguous lines.
  int shortest_row_bytes = 512;         ///< Shorter rows go to tiles,
  int shortest_aligned_row_bytes = 64;  ///< unless they are made of whole vectors.
  int warp_row_bytes = 4096;            ///< Longer rows get a block; shorter ones share one.
  int shared_row_threads = 128;         ///< The size of a block that rows share.
  int row_threads = 256;                ///< The most threads for one row.
  int warp_lane_vectors = 4;            ///< A thread's share of a short row.
  int block_lane_vectors = 8;           ///< A thread's share of a long row.
  int whole_row_bytes = 262144;         ///< Longer rows are cut even when there are enough to fill the GPU.
  int row_piece_bytes = 65536;
  int merged_cluster_blocks = 1;   ///< A reduction's pieces meet in a cluster up to this many.
  int held_piece_bytes = 32768;    ///< A block's share of a softmax row, while the cluster can grow.
  int lone_cluster_bytes = 65536;  ///< Its most where the clusters are too few to fill the GPU.

  // Tiles.
  int tile_threads = 256;
  int tile_bytes = 32768;         ///< Shared memory for a tile that holds whole lines.
  int stage_bytes = 65536;        ///< Shared memory for each stage of longer ones.
  int tile_row_bytes = 1024;      ///< The width of such a stage.
  int held_tile_row_bytes = 128;  ///< The least width of a softmax tile, where its lines still fit.
  int held_tile_bytes = 106496;   ///< The size up to which they do.
  int slice_rows = 8;             ///< Threads share a line only if each gets this many elements.
  int piece_column_bytes = 256;   ///< The least of one line that is worth merging as a piece.
  int bulk_copy_bytes = 512;      ///< Runs from this size on are staged by the copy engine.
  int direct_store_bytes = 64;    ///< Shorter runs of softmax results are gathered in shared memory first.

  // The fused calls.
  int fused_tile_bytes = 12288;
  int fused_run_bytes = 64;     ///< The least contiguous run that the single kernel reads well.
  int longest_fused_fold = 64;  ///< Beyond it, the extremes are few enough that a second pass costs nothing.
};

}  // namespace axisfold::detail
