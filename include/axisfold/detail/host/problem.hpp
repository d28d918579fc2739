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
  output_operand,  ///< An output for each element, where there is one.
  extra_operand,   ///< The first of those that only a load step reads.
};
inline constexpr int max_operands = 4;

/// A position, or a step, in each operand. A kernel pays only for the entries that it uses.
struct offsets {
  int64_t of[max_operands] = {};

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t input() const { return of[input_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t number() const { return of[line_operand]; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t output() const { return of[output_operand]; }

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
};

/// Axes that are counted through as one, the outermost first. Most groups have a single axis.
struct axis_group {
  int rank = 0;
  int64_t size = 1;
  axis axes[max_rank];

  /// `Position` is uint32_t where the size allows, since 64-bit division costs a kernel many registers.
  template <class Position>
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets locate(Position position) const {
    offsets found;
    AXISFOLD_NO_UNROLL
    for (int i = rank - 1; i > 0; --i) {
      const auto extent = static_cast<Position>(axes[i].extent);
      const Position rest = position / extent;
      found = found.plus(axes[i].stride, position - rest * extent);
      position = rest;
    }
    return found.plus(axes[0].stride, position);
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

/// One line starts at each pair of an outer and an inner position, and runs through the reduced positions.
/// Inner positions are consecutive elements of the input.
struct problem {
  int64_t lines = 1;
  bool is_flat = true;  ///< The outer and the inner positions have at most one axis each.
  offsets origin;
  axis_group outer;
  axis_group reduced;
  axis_group inner;

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t length() const { return reduced.size; }
  /// The input's stride along a line, where one axis is reduced.
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t pitch() const { return reduced.axes[0].stride.input(); }

  /// Where the layout is not flat, both positions must fit a `Position`.
  template <class Position = int64_t>
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets line_at(int64_t down, int64_t across) const {
    if (is_flat) return origin.plus(outer.axes[0].stride, down).plus(inner.axes[0].stride, across);
    return origin.plus(outer.locate(static_cast<Position>(down))).plus(inner.locate(static_cast<Position>(across)));
  }

  /// Here lines are counted in the order of memory.
  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets line_at(int64_t ordinal) const {
    const int64_t down = inner.rank == 0 ? ordinal : ordinal / inner.size;
    return line_at(down, ordinal - down * inner.size);
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
