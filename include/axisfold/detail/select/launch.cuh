// The way from a checked call to the kernels of a selection. It knows sizes and kernel addresses, and no types.
#pragma once

#include <axisfold/detail/contract/request.hpp>
#include <axisfold/detail/launch/call_scratch.cuh>
#include <axisfold/detail/launch/runtime.cuh>
#include <axisfold/detail/layout/segmented.hpp>
#include <axisfold/detail/select/planner.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

struct selection_kernels {
  kernel_handle summarize;
  kernel_handle of_kind[5];  ///< It is null for one that the planner never picks for the call.

  kernel_handle& of(selection_kind kind) { return of_kind[static_cast<int>(kind)]; }
};

/// The input gets a kept axis of segments, as the outputs have. A line's index is the number of its segment.
inline problem simplify_with_segments(const request& call, int64_t count) {
  operand_strides of_columns(call.input);
  const int64_t step = number_segments(of_columns, call.input, count);
  const domain input = call.input.with_segments(count);
  const int axis = call.input.first_reduced_axis();
  operand_strides operands(input);
  for (int i = 0; i < input.rank; ++i) {
    operands.along[i] = i == axis ? offsets{{0, 0, 0, 0, 1, step}} : of_columns.along[i - (i > axis ? 1 : 0)];
  }
  return simplify(input, operands.with(output_operand, call.outputs[0]).with(second_output_operand, call.outputs[1]),
                  line_order::fixed);
}

/// Puts the lines in the order of memory. The call has at least one.
inline problem lay_out_lines(const request& call, selection_schedule& timetable, selection_task& sizes) {
  const auto& segments = call.options.segments;
  operand_strides operands(call.input);
  if (!segments) operands.with(output_operand, call.outputs[0]).with(second_output_operand, call.outputs[1]);
  const problem flat = flattened(segments ? simplify_with_segments(call, segments->count)
                                          : simplify(call.input, operands, line_order::fixed));
  timetable.length = static_cast<uint32_t>(flat.length());
  timetable.lengths = segments ? line_lengths(*segments) : line_lengths(call.options.lengths);
  timetable.origin = flat.origin;
  timetable.step = flat.reduced.step();
  timetable.lines = flat.outer;
  if (segments) {  // An axis of one element is gone by now, but with segments it may still have several winners.
    const int axis = call.input.first_reduced_axis() + 1;
    timetable.step.of[output_operand] = call.outputs[0].strides[axis];
    timetable.step.of[second_output_operand] = call.outputs[1].strides[axis];
  }

  sizes.lines = flat.lines;
  sizes.length =
      segments ? greater(flat.length() / segments->count, 2 * sizes.needs.winners + warp_size) : flat.length();
  sizes.longest_segment = segments ? greater<int64_t>(flat.length(), 1) : 0;
  sizes.is_contiguous = flat.pitch() == 1 || flat.length() <= 1;
  sizes.has_close_lines = !sizes.is_contiguous && flat.lines > 1 && flat.outer.step().input() < std::abs(flat.pitch());
  return flat;
}

/// `argument` is the whole job that the kernels take, and `timetable` is its untyped part.
inline failure launch_selection(selection_kernels& kernels, const request& call, const selection_task& sizes,
                                void* argument, selection_schedule& timetable, cudaStream_t stream) {
  device_limits device;
  AXISFOLD_TRY(find_limits(stream, call.options.segments ? kernels.of(selection_kind::guessed) : kernels.summarize,
                           call.options.overlaps_launches, device));
  selection_plan& planned = timetable.planned;
  call_scratch scratch(call.options, device, stream);
  AXISFOLD_TRY(scratch.provide([&](int64_t most_bytes) {
    planned = selection_planner(sizes, call.options, device, most_bytes).make();
    return planned.scratch_bytes;
  }));
  timetable.scratch = scratch.memory();
  // A held line has no room for a unit that hangs over its start.
  timetable.aligns_units = !call.options.is_batch_invariant && planned.kind != selection_kind::held_line;
  if (call.options.chosen_selection != nullptr) *call.options.chosen_selection = planned;

  if (planned.summarizes_first()) {
    constexpr int threads = 256;
    const int64_t teams = sizes.lines * planned.chunks;
    AXISFOLD_TRY(
        launch(kernels.summarize, argument, {ceil_div(teams << planned.team_shift, threads), threads}, device, stream));
  }
  const int64_t lines_per_grid = max_grid_blocks * planned.lines_per_block();
  for (timetable.first_line = 0; timetable.first_line < sizes.lines; timetable.first_line += lines_per_grid) {
    const int64_t lines = lesser(lines_per_grid, sizes.lines - timetable.first_line);
    const launch_shape shape{ceil_div(lines, planned.lines_per_block()), planned.threads,
                             planned.group_bytes * planned.lines_per_block()};
    AXISFOLD_TRY(launch(kernels.of(planned.kind), argument, shape, device, stream));
  }
  return {};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
