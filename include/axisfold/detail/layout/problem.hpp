// A reduction's layout in its simplest form. The planner reads it on the host, and kernels on the device.
#pragma once

#include <array>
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
  divisor narrow_extent = {};  ///< It is set in a narrow group, but for the outermost axis.
};

/// Refers to the axes of any group.
struct axis_span {
  const axis* axes;
  int rank;

  [[nodiscard]] const offsets& step() const { return axes[rank > 0 ? rank - 1 : 0].stride; }
};

/// Axes that are counted through as one, the outermost first. Most groups have a single axis.
template <int MostAxes>
struct group_of {
  int rank = 0;
  int64_t size = 1;
  axis axes[MostAxes];

  operator axis_span() const { return {axes, rank}; }

  /// Whether 31 bits count the positions.
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool is_narrow() const { return size <= INT32_MAX; }

  /// `Narrow` promises that the group is, which leaves out 64-bit division and the many registers that it takes.
  template <bool Narrow = false>
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets locate(int64_t position) const {
    offsets found;
    AXISFOLD_NO_UNROLL
    for (int i = rank - 1; i > 0; --i) {
      if (Narrow || is_narrow()) {
        const division step = axes[i].narrow_extent.divide(static_cast<uint32_t>(position));
        found = found.plus(axes[i].stride, static_cast<uint32_t>(step.remainder));
        position = static_cast<uint32_t>(step.quotient);
      } else {
        found = found.plus(axes[i].stride, position % axes[i].extent);
        position /= axes[i].extent;
      }
    }
    return found.plus(axes[0].stride, Narrow ? static_cast<uint32_t>(position) : position);
  }

  /// The step from position 0 to position 1.
  [[nodiscard]] AXISFOLD_HOST_DEVICE const offsets& step() const { return axes[rank > 0 ? rank - 1 : 0].stride; }

  [[nodiscard]] bool output_follows_input() const {
    for (int i = 0; i < rank; ++i) {
      if (axes[i].stride.input() != axes[i].stride.output()) return false;
    }
    return true;
  }

  /// Whether every position is one step() further in the input than the one before.
  [[nodiscard]] bool evenly_spaced() const {
    for (int i = 1; i < rank; ++i) {
      if (axes[i - 1].stride.input() != axes[i].stride.input() * axes[i].extent) return false;
    }
    return true;
  }
};

using axis_group = group_of<max_rank>;
/// More would take the largest kernel arguments past the 4,096 bytes that CUDA 12.0 allows.
inline constexpr int max_inner_axes = 3;

/// One line starts at each pair of an outer and an inner position, and runs through the reduced positions.
/// For rows, columns and tiles, inner positions are evenly spaced and close together in the input.
struct problem {
  int64_t lines = 1;
  int64_t parts = 1;         ///< Where it is above 1, this many lines make up one of the caller's,
  int64_t whole_length = 0;  ///< which is this long.
  int64_t index_step = 1;    ///< From one reduced position to the next.
  bool is_flat = true;       ///< The outer and the inner positions have at most one axis each.
  offsets origin;
  axis_group outer;
  axis_group reduced;
  group_of<max_inner_axes> inner;

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t length() const { return reduced.size; }
  /// The input's stride along a line, where one axis is reduced.
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t pitch() const { return reduced.axes[0].stride.input(); }

  [[nodiscard]] std::array<axis_span, 3> groups() const { return {outer, reduced, inner}; }
  [[nodiscard]] int64_t whole_lines() const { return parts == 1 ? lines : lines / parts; }
  [[nodiscard]] axis_span innermost_kept() const { return inner.rank > 0 ? axis_span(inner) : outer; }
  [[nodiscard]] int64_t column_step() const { return inner.rank > 0 ? inner.step().input() : 1; }
  /// Whether each element's index is its position in a line of the caller's.
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool is_in_order() const { return parts == 1 && index_step == 1; }

  /// `Narrow` promises that the layout is flat, or that both groups are narrow.
  template <bool Narrow = false>
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets line_at(int64_t down, int64_t across) const {
    if (is_flat) return origin.plus(outer.axes[0].stride, down).plus(inner.axes[0].stride, across);
    return origin.plus(outer.locate<Narrow>(down)).plus(inner.locate<Narrow>(across));
  }

  /// Here lines are counted in the order of memory.
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets line_at(int64_t ordinal) const {
    const int64_t down = inner.rank == 0 ? ordinal : ordinal / inner.size;
    return line_at(down, ordinal - down * inner.size);
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
