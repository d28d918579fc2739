// The fields of the library's tuning by name, each with values worth trying.
#pragma once

#include <axisfold/detail/plan/tuning.hpp>
#include <vector>

namespace harness {

using axisfold::detail::by_direct;
using axisfold::detail::by_planner;
using axisfold::detail::by_slab;
using axisfold::detail::by_vectors;

using tuning_field = int axisfold::detail::tuning::*;

struct knob {
  const char* name;
  tuning_field field;
  std::vector<int> candidates;  ///< For the tuner.
  std::vector<int> tiny;  ///< For tests: these send small inputs down the paths of large ones. Selection has its own.
};

inline const std::vector<knob>& knobs() {
  using axisfold::detail::tuning;
  constexpr int k = 1024;
  constexpr int never = 1 << 30;
#define KNOB(name) #name, &tuning::name
  static const std::vector<knob> all = {
      {KNOB(forced_geometry),
       {by_vectors, by_slab, by_direct},
       {by_vectors, by_vectors, by_vectors, by_slab, by_slab, by_direct, by_planner}},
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
      {KNOB(shortest_split_row_bytes), {512, 2 * k, 8 * k, 16 * k}, {1, 64, 512}},
      {KNOB(shortest_split_row), {192, 384, 768}, {1, 64, 4 * k}},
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
      {KNOB(most_column_threads), {128, 256, 512}, {32, 96}},
      {KNOB(least_across), {8, 16, 32}, {2, 32}},
      {KNOB(least_column_steps), {4, 8, 16}, {1, 4}},
      {KNOB(column_thread_bytes), {256, 512, k, 2 * k, 4 * k}, {16, 256}},
      {KNOB(contended_piece_bytes), {4 * k, 16 * k, 64 * k}, {1, 64}},
      {KNOB(direct_threads), {128, 256, 512, k}, {32, 64}},
      {KNOB(direct_steps), {4, 8, 16, 32}, {1, 8}},
      {KNOB(piece_line_bytes), {128, 256, 512, k, 4 * k}, {8, 256}},
      {KNOB(partial_piece_bytes), {512, k, 4 * k, 16 * k}, {8, 128}},
      {KNOB(slab_line_bytes), {128, 256, 512, k}, {16, 512}},
      {KNOB(misaligned_column_steps), {4, 16, 64}, {1, 16}},
      {KNOB(held_patch_bytes), {24 * k, 40 * k, 72 * k}, {256, 4 * k}},
      {KNOB(split_row_bytes), {256, 512, k}, {16, 256}},
      {KNOB(held_row_bytes), {64, 128, 256}, {16, 128}},
      {KNOB(held_thread_bytes), {96, 192, 384}, {16, 192}},
      {KNOB(least_direct_steps), {1, 2, 4, 8}, {1, 4}},
      {KNOB(lone_block_sectors), {k, 3000, 8 * k}, {16, 3000}},
      {KNOB(least_column_bytes), {32, 96, 256}, {1, 96}},
      {KNOB(least_lanes), {2, 4, 8, 32}, {1, 8}},
      {KNOB(small_input_steps), {1, 4, 8, 32}, {1, 8}},
      {KNOB(part_per_partial), {4, 16, 64}, {1, 16}},
      {KNOB(slab_threads), {64, 128, 256}, {32, 96}},
      {KNOB(slab_bytes), {6 * k, 9 * k, 14 * k, 24 * k}, {4 * k, 64 * k}},
      {KNOB(slab_row_bytes), {128, 256, 512}, {32, 256}},
      {KNOB(largest_slab_bytes), {24 * k, 56 * k, 100 * k}, {4 * k, 48 * k}},
      {KNOB(fused_block_bytes), {64 * k, 128 * k, 320 * k, 640 * k}, {k, 16 * k}},
      {KNOB(longest_brief_fold), {16, 40, 128}, {1, never}},
      {KNOB(longest_fused_fold), {32, 128, 256}, {8, never}},
      {KNOB(invariant_piece_bytes), {16 * k, 32 * k, 64 * k}, {}},
      {KNOB(invariant_lane_vectors), {4, 6, 8, 16}, {}},
      {KNOB(segment_steps), {7, 15, 31, 63}, {}},
      {KNOB(chunk_balance), {1, 4, 16}, {}},
      {KNOB(summary_bytes), {100 * k, 160 * k, 220 * k}, {}},
      {KNOB(warp_line_bytes), {2 * k, 8 * k, 32 * k}, {}},
      {KNOB(least_group_threads), {64, 128, 256, 512}, {}},
      {KNOB(lone_line_bytes), {16 * k, 48 * k, never}, {}},
      {KNOB(whole_line_bytes), {1, 2 * k * k, never}, {}},
      {KNOB(lane_looks), {1, 2, 4, 8}, {}},
      {KNOB(thread_line_bytes), {1, 256, k}, {}},
      {KNOB(reread_share), {4, 12, 48}, {}},
      {KNOB(lane_window_items), {8, 14, 20}, {}},
      {KNOB(group_instructions), {1, 500, 2000}, {}},
  };
#undef KNOB
  return all;
}

}  // namespace harness
