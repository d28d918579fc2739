// Every tuned number. They were measured on an H100; docs/tuning.md says how to measure them on another GPU.
// Any positive values give right results.
#pragma once

namespace axisfold::detail {

struct tuning {
  // Cutting lines into pieces.
  int blocks_per_multiprocessor = 4;             ///< A grid of this many fills the GPU.
  int balancing_blocks_per_multiprocessor = 16;  ///< One of this many ends evenly.
  int quick_input_bytes = 16 << 20;  ///< Up to this size, a second launch costs the host more than it saves the device.
  int least_piece_bytes = 8192;      ///< A smaller share of the input is not worth a block.
  int input_per_partial = 1024;      ///< Partials are cheap while the input is this many times their size.
  int finished_partials = 4096;      ///< More pieces of one line make the finishing launch slow.
  int cluster_blocks = 16;           ///< The largest cluster; 1 for none.

  // Contiguous lines.
  int shortest_row_bytes = 512;          ///< Shorter rows go to tiles,
  int shortest_aligned_row_bytes = 128;  ///< unless they are made of whole vectors.
  int warp_row_bytes = 16384;            ///< Longer rows get a block; shorter ones share one.
  int shared_row_threads = 64;           ///< The size of a block that rows share.
  int row_threads = 256;                 ///< The most threads for one row.
  int streamed_row_threads = 128;
  int resident_threads = 1024;
  int one_wave_bytes = 256 << 20;
  int lane_vectors = 8;
  int least_lane_vectors = 4;
  int least_pieces = 4;
  int whole_stage_row_bytes = 1536;
  int whole_row_bytes = 262144;  ///< Longer rows are cut even when there are enough to fill the GPU.
  int row_piece_bytes = 131072;
  int merged_cluster_blocks = 1;   ///< A reduction's pieces meet in a cluster up to this many.
  int held_piece_bytes = 56320;    ///< A block's share of a softmax row, while the cluster can grow.
  int lone_cluster_bytes = 65536;  ///< Its most where the clusters are too few to fill the GPU.

  // Tiles.
  int tile_threads = 128;
  int tile_bytes = 20480;  ///< Shared memory for a tile that holds whole lines,
  int softmax_tile_bytes = 20480;
  int thread_elements = 32;
  int cluster_tile_bytes = 32768;
  int tile_row_bytes = 512;        ///< or more to make it this wide,
  int largest_tile_bytes = 49152;  ///< up to this size. Longer lines pass through in stages.
  int stage_threads = 256;
  int stage_bytes = 32768;          ///< Shared memory for each of a block's two stages.
  int stage_row_bytes = 1024;       ///< The width of a stage.
  int least_stage_row_bytes = 512;  ///< It narrows down to this to make enough blocks.
  int cut_line_bytes = 2048;        ///< Shorter lines are cut only to fill the GPU.
  int piece_bytes = 131072;         ///< The least input for a piece of a tile,
  int piece_line_bytes = 256;       ///< and for a piece of a line, which has to be worth its merge.
  int packed_rows = 24;             ///< From this length on, a thread follows all the 8- or 16-bit lines of a word.
  int held_tile_row_bytes = 256;    ///< The least width of a softmax tile, where its lines still fit.
  int held_tile_bytes = 73728;      ///< The size up to which they do.
  int slice_rows = 8;               ///< Threads share a line only if each gets this many elements.
  int bulk_copy_bytes = 512;        ///< Runs from this size on are staged by the copy engine.
  int direct_store_bytes = 64;      ///< Shorter runs of softmax results are gathered in shared memory first.

  // The fused calls.
  int fused_threads = 256;
  int fused_tile_bytes = 12288;
  int fused_row_bytes = 512;
  int fused_cluster_tile_bytes = 24576;
  int fused_run_bytes = 64;     ///< The least contiguous run that the single kernel reads well.
  int fused_load_bytes = 4;     ///< The least load that does,
  int short_fold = 4;           ///< unless so few elements make an extreme that a second pass costs more.
  int longest_fused_fold = 64;  ///< Beyond it, the extremes are few enough that a second pass costs nothing.
};

}  // namespace axisfold::detail
