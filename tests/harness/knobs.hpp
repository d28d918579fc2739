// The fields of the library's tuning by name, each with values worth trying.
#pragma once

#include <axisfold/detail/plan/tuning.hpp>
#include <vector>

namespace harness {

struct knob {
  const char* name;
  int axisfold::detail::tuning::* field;
  std::vector<int> candidates;  ///< For the tuner.
  std::vector<int> tiny;  ///< For tests: these send small inputs down the paths of large ones. Selection has its own.
};

inline const std::vector<knob>& knobs() {
  using axisfold::detail::tuning;
  constexpr int k = 1024;
  constexpr int never = 1 << 30;
#define KNOB(name) #name, &tuning::name
  static const std::vector<knob> all = {
      {KNOB(candidate),
       {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20},
       {1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 6, 9, 14, never}},
      {KNOB(tuned_bandwidth), {2400, 3352, 4800}, {1000, 3352}},
      {KNOB(tuned_multiprocessors), {108, 132}, {40, 132}},
      {KNOB(filling_blocks), {1, 2, 4, 8, 16}, {1, 4}},
      {KNOB(balancing_blocks), {4, 8, 16, 32, 64}, {1, 16}},
      {KNOB(resident_threads), {512, 768, k, 2 * k}, {64, 256}},
      {KNOB(least_piece_bytes), {4 * k, 8 * k, 16 * k, 32 * k}, {64, 512}},
      {KNOB(finished_partials), {256, k, 4 * k, 16 * k}, {3, 4 * k}},
      {KNOB(quick_partials), {4 * k, 64 * k, k * k}, {3, 4 * k}},
      {KNOB(cluster_blocks), {1, 4, 8, 16}, {1, 3, 16}},
      {KNOB(quick_input_bytes), {1, 12 * k * k, never}, {1, 1, never}},
      {KNOB(lone_block_bytes), {8 * k, 64 * k, never}, {1, never}},
      {KNOB(shortest_row_bytes), {64, 128, 256, 512, k, 4 * k}, {1, 64}},
      {KNOB(shortest_aligned_row_bytes), {16, 32, 64, 128, 512, 4 * k}, {1, 512}},
      {KNOB(shortest_split_row_bytes), {512, 2 * k, 8 * k, 16 * k}, {1, 64, 512}},
      {KNOB(shortest_held_row_bytes), {64, 128, 256, 512}, {1, 512}},
      {KNOB(warp_row_bytes), {2 * k, 4 * k, 8 * k, 16 * k}, {64, 4 * k}},
      {KNOB(longest_warp_row_bytes), {8 * k, 14 * k, 32 * k}, {64, 4 * k}},
      {KNOB(shared_row_threads), {32, 64, 128, 256}, {32, 64}},
      {KNOB(lone_warp_bytes), {2 * k, 4 * k, never}, {1, never}},
      {KNOB(light_row_threads), {64, 128, 256, 512}, {64, 96}},
      {KNOB(row_threads), {128, 256, 512, k}, {64, 96}},
      {KNOB(lane_vectors), {4, 8, 16, 32}, {1, 8}},
      {KNOB(least_lane_vectors), {1, 2, 4, 8}, {1, 5}},
      {KNOB(one_wave_bytes), {1, 128 * k * k, never}, {1, 1, never}},
      {KNOB(whole_row_bytes), {32 * k, 320 * k, k * k}, {256, never}},
      {KNOB(row_piece_bytes), {16 * k, 32 * k, 64 * k, 128 * k, 256 * k}, {200, 2 * k}},
      {KNOB(held_piece_bytes), {16 * k, 32 * k, 44 * k, 55 * k, 74 * k, 110 * k}, {200, 2 * k}},
      {KNOB(column_threads), {64, 128, 256, 512}, {32, 96}},
      {KNOB(column_row_bytes), {256, 512, k, 2 * k}, {32, 256}},
      {KNOB(column_steps), {16, 32, 64}, {1, 8}},
      {KNOB(column_filling_threads), {512, k, 2 * k, 4 * k}, {1, 256}},
      {KNOB(most_column_threads), {256, 512, k}, {32, 96}},
      {KNOB(least_across), {8, 16, 32}, {2, 32}},
      {KNOB(least_column_steps), {4, 8, 16}, {1, 4}},
      {KNOB(column_thread_bytes), {256, 512, k, 2 * k, 4 * k}, {16, 256}},
      {KNOB(contended_piece_bytes), {4 * k, 16 * k, 64 * k}, {1, 64}},
      {KNOB(direct_threads), {128, 256, 512, k}, {32, 64}},
      {KNOB(round_steps), {1, 32, 64, 256}, {1, 64}},
      {KNOB(direct_steps), {4, 8, 16, 32}, {1, 8}},
      {KNOB(tile_threads), {64, 128, 256, 512}, {32, 96}},
      {KNOB(tile_bytes), {8 * k, 12 * k, 16 * k, 20 * k, 32 * k, 48 * k}, {128, 2 * k}},
      {KNOB(tile_row_bytes), {128, 256, 512, k, 2 * k}, {32, 256}},
      {KNOB(largest_tile_bytes), {16 * k, 48 * k, 100 * k}, {256, 2 * k}},
      {KNOB(least_held_tile_bytes), {12 * k, 16 * k, 20 * k, 24 * k, 32 * k, 48 * k}, {128, 2 * k}},
      {KNOB(held_tile_row_bytes), {32, 64, 128, 256, 512}, {32, 128}},
      {KNOB(split_tile_row_bytes), {256, 512, k, 2 * k}, {32, 256}},
      {KNOB(held_tile_bytes), {36 * k, 50 * k, 72 * k, 90 * k}, {512, 48 * k}},
      {KNOB(cluster_tile_bytes), {24 * k, 32 * k, 50 * k, 72 * k, 100 * k}, {256, 4 * k}},
      {KNOB(direct_store_bytes), {1, 64, 256, never}, {1, never}},
      {KNOB(stage_threads), {128, 256, 512}, {32, 96}},
      {KNOB(stage_bytes), {8 * k, 16 * k, 24 * k, 32 * k, 48 * k}, {256, 2 * k}},
      {KNOB(stage_row_bytes), {512, k, 2 * k, 4 * k}, {32, 256}},
      {KNOB(least_stage_row_bytes), {128, 256, 512, k}, {32, 128}},
      {KNOB(piece_bytes), {32 * k, 64 * k, 256 * k, never}, {256, 4 * k}},
      {KNOB(piece_line_bytes), {128, 256, 512, k, 4 * k}, {8, 256}},
      {KNOB(piece_per_partial), {32, 64, 128, 256, k}, {1, 16}},
      {KNOB(slice_rows), {4, 8, 16, 64}, {1, 8}},
      {KNOB(long_run_bytes), {128, 320, 512, 2 * k, never}, {1, never}},
      {KNOB(fused_threads), {128, 256, 512, k}, {32, 96}},
      {KNOB(fused_block_bytes), {64 * k, 128 * k, 256 * k, 512 * k}, {k, 16 * k}},
      {KNOB(fused_cluster_bytes), {12 * k, 24 * k, 48 * k}, {256, 4 * k}},
      {KNOB(fused_load_bytes), {2, 4, 8}, {1, 1, 8}},
      {KNOB(fused_slab_bytes), {1, 128, 256, never}, {1, never, never}},
      {KNOB(fused_cluster_rows), {64, 256, never}, {16, never}},
      {KNOB(longest_brief_fold), {16, 40, 128}, {1, never}},
      {KNOB(longest_fused_fold), {32, 128, 256}, {8, never}},
      {KNOB(invariant_piece_bytes), {16 * k, 32 * k, 64 * k}, {}},
      {KNOB(invariant_lane_vectors), {4, 6, 8, 16}, {}},
      {KNOB(chunk_balance), {1, 4, 16}, {}},
      {KNOB(summary_bytes), {100 * k, 160 * k, 220 * k}, {}},
      {KNOB(warp_line_bytes), {2 * k, 8 * k, 32 * k}, {}},
      {KNOB(least_group_threads), {64, 128, 256, 512}, {}},
      {KNOB(lone_line_bytes), {16 * k, 48 * k, never}, {}},
      {KNOB(whole_line_bytes), {1, 2 * k * k, never}, {}},
      {KNOB(lane_looks), {1, 2, 4, 8}, {}},
      {KNOB(thread_line_bytes), {1, 256, k}, {}},
      {KNOB(group_instructions), {1, 500, 2000}, {}},
  };
#undef KNOB
  return all;
}

}  // namespace harness
