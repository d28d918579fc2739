// The way from a call with segments to the GPU. It knows sizes and kernel addresses, and no types.
#pragma once

#include <axisfold/detail/launch/call_scratch.cuh>
#include <axisfold/detail/launch/runtime.cuh>
#include <axisfold/detail/layout/segmented.hpp>
#include <axisfold/detail/plan/plan_segments.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

struct segment_kernels {
  kernel_handle segments;
  kernel_handle crossing_segments;
  std::optional<kernel_handle> crossing_outputs;  ///< For a job that maps.
  int state_bytes;
};

/// Fills in the timetable's layout and offsets, and returns the part of the shape that follows from those.
inline segment_shape lay_out_segments(const domain& input, operand_strides operands, const segments& given, bool maps,
                                      schedule& timetable) {
  segment_shape shape{given.count, 0, 0, maps ? offsets{} : operands.along[input.first_reduced_axis()]};
  shape.hop.of[part_operand] = number_segments(operands, input, given.count);
  timetable.layout = flattened(simplify(input, operands, line_order::fixed));
  timetable.lengths = line_lengths(given);
  return shape;
}

/// `argument` is the whole job that the kernels take, and `timetable` is its untyped part.
inline failure launch_segments(const segment_kernels& kernels, const segment_shape& shape, const controls& options,
                               void* argument, schedule& timetable, cudaStream_t stream) {
  device_limits device;
  AXISFOLD_TRY(find_limits(stream, kernels.segments, options.overlaps_launches, device));
  plan& planned = timetable.planned;
  call_scratch scratch(options, device, stream);
  AXISFOLD_TRY(scratch.provide([&](int64_t most_bytes) {
    // A named strategy has one launch.
    planned = plan_segments(timetable.layout, shape, kernels.state_bytes, device,
                            options.tuned != nullptr ? *options.tuned : tuning{},
                            options.strategy == strategy_kind::fastest ? most_bytes : 0);
    return planned.scratch_bytes;
  }));
  timetable.scratch = scratch.memory();
  if (options.chosen != nullptr) *options.chosen = planned;

  // Only a plan of one piece can need several grids, since scratch has a place for each column.
  for (int64_t first = 0; first < planned.bands; first += max_grid_blocks) {
    timetable.first_band = first;
    const int64_t blocks = lesser(max_grid_blocks, planned.bands - first) * planned.pieces;
    AXISFOLD_TRY(launch(kernels.segments, argument, {blocks, segment_threads, planned.shared_bytes}, device, stream));
  }
  if (planned.pieces == 1) return {};
  const int64_t warps = timetable.layout.lines * planned.pieces;
  AXISFOLD_TRY(launch(kernels.crossing_segments, argument,
                      {ceil_div(warps * warp_size, segment_threads), segment_threads}, device, stream));
  if (!kernels.crossing_outputs) return {};
  return launch(*kernels.crossing_outputs, argument, {planned.blocks(), segment_threads}, device, stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
