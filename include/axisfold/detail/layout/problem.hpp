// A reduction's layout in its simplest form. The planner reads it on the host, and kernels on the device.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/layout.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The operands are the arrays that a call walks together, each with strides of its own.
enum operand : std::uint8_t {
  input_operand,   ///< The one that kernels stream through, and whose strides choose the plan.
  line_operand,    ///< Stands for all the dense arrays with an entry for each line: results, lengths and scales.
  output_operand,  ///< An output for each element, or one for each line that has strides of its own.
  second_output_operand,
  index_operand,  ///< Not an array, but the index that an element has in its line.
  part_operand,   ///< Not an array, but which part of its line an element is in, where lines are split.
};
inline constexpr int max_operands = 6;

/// A position, or a step, in each operand. A kernel pays only for the entries that it uses.
struct offsets {
  int64_t of[max_operands] = {};

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t input() const { return of[input_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t number() const { return of[line_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t output() const { return of[output_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t index() const { return of[index_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t part() const { return of[part_operand]; }

  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets plus(const offsets& step, int64_t count = 1) const {
    offsets moved;
    AXISFOLD_UNROLL
    for (int i = 0; i < max_operands; ++i) moved.of[i] = of[i] + step.of[i] * count;
    return moved;
  }
};

struct axis {
  int64_t extent = 1;
  offsets stride;
  bool is_seam = false;        ///< In a tensor that is not one of the above, it does not continue the axis within it.
  divisor narrow_extent = {};  ///< It is set in a narrow group, but for the outermost axis.
};

/// Axes that are counted through as one, the outermost first. Most groups have a single axis.
template <int MostAxes>
struct group_of {
  int rank = 0;
  int64_t size = 1;
  axis axes[MostAxes];

  /// Whether 31 bits count the positions.
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool is_narrow() const { return size <= INT32_MAX; }

  /// `start`, moved to that position of a narrow group. This needs no 64-bit division, which takes many registers.
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets locate_narrow(offsets start, uint32_t position) const {
    AXISFOLD_NO_UNROLL
    for (int i = rank - 1; i > 0; --i) {
      const division step = axes[i].narrow_extent.divide(position);
      start = start.plus(axes[i].stride, static_cast<uint32_t>(step.remainder));
      position = static_cast<uint32_t>(step.quotient);
    }
    return start.plus(axes[0].stride, position);
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets locate(offsets start, int64_t position) const {
    if (is_narrow()) return locate_narrow(start, static_cast<uint32_t>(position));
    AXISFOLD_NO_UNROLL
    for (int i = rank - 1; i > 0; --i) {
      const int64_t rest = position / axes[i].extent;
      start = start.plus(axes[i].stride, position - rest * axes[i].extent);
      position = rest;
    }
    return start.plus(axes[0].stride, position);
  }

  /// The step from position 0 to position 1.
  [[nodiscard]] AXISFOLD_HOST_DEVICE const offsets& step() const { return axes[rank > 0 ? rank - 1 : 0].stride; }

  /// Whether the positions are `step` apart in that operand.
  [[nodiscard]] bool has_even_steps(operand which, int64_t step) const {
    for (int i = rank - 1; i >= 0; step *= axes[i--].extent) {
      if (axes[i].stride.of[which] != step) return false;
    }
    return true;
  }
};

using axis_group = group_of<max_rank>;
using kept_group = group_of<max_rank - 1>;  ///< At least one axis is reduced.
/// More would take the largest kernel arguments past the 4,096 bytes that CUDA 12.0 allows.
inline constexpr int max_inner_axes = 3;

/// One line starts at each pair of an outer and an inner position, and runs through the reduced positions.
/// For columns and slabs, inner positions are evenly spaced and close together in the input.
struct problem {
  int64_t lines = 1;
  int64_t parts = 1;         ///< Where it is above 1, this many lines make up one of the caller's,
  int64_t whole_length = 0;  ///< which is this long.
  int64_t index_step = 1;    ///< From one reduced position to the next.
  offsets origin;
  kept_group outer;
  axis_group reduced;
  group_of<max_inner_axes> inner;

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t length() const { return reduced.size; }
  /// The input's stride along a line, where one axis is reduced.
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t pitch() const { return reduced.axes[0].stride.input(); }

  [[nodiscard]] int64_t whole_lines() const { return parts == 1 ? lines : lines / parts; }
  [[nodiscard]] const offsets& kept_step() const { return inner.rank > 0 ? inner.step() : outer.step(); }
  [[nodiscard]] int64_t column_step() const { return inner.rank > 0 ? inner.step().input() : 1; }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
