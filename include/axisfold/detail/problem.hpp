// A reduction's layout in its simplest form. The planner reads it on the host, and kernels on the device.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/layout.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A position, or a step, in each of the three arrays that a call walks together.
struct offsets {
  int64_t input = 0;
  int64_t output = 0;  ///< In an output of the input's shape: softmax's.
  int64_t number = 0;  ///< In an array with one entry per line: indices, values, lengths.

  [[nodiscard]] AXISFOLD_HOST_DEVICE offsets plus(const offsets& step, int64_t count = 1) const {
    return {input + step.input * count, output + step.output * count, number + step.number * count};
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

  [[nodiscard]] bool has_equal_strides() const {
    for (int i = 0; i < rank; ++i) {
      if (axes[i].stride.input != axes[i].stride.output) return false;
    }
    return true;
  }

  /// Whether every position is one step() further in the input than the one before.
  [[nodiscard]] bool evenly_spaced() const {
    for (int i = 1; i < rank; ++i) {
      if (axes[i - 1].stride.input != axes[i].stride.input * axes[i].extent) return false;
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
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t pitch() const { return reduced.axes[0].stride.input; }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
