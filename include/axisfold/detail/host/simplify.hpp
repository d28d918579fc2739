// Turns any domain into a problem. It drops, flips, sorts and merges the axes of all operands together, until the input
// is walked in the order of memory.
#pragma once

#include <axisfold/detail/host/domain.hpp>
#include <axisfold/detail/host/problem.hpp>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The step that each operand takes along each of the caller's axes.
struct operand_strides {
  offsets along[max_rank];

  /// The input has the domain's strides. The lines' entries are dense, and so is the output, if there is one.
  operand_strides(const domain& input, bool has_output) {
    int64_t elements = 1;
    int64_t lines = 1;
    for (int i = input.rank - 1; i >= 0; --i) {
      along[i] = {{input.strides[i], input.reduced[i] ? 0 : lines, has_output ? elements : 0}};
      elements *= input.extents[i];
      lines *= input.reduced[i] ? 1 : input.extents[i];
    }
  }
};

class axis_list {
 public:
  void push_back(const axis& added) { axes_[size_++] = added; }

  /// Turns axes with a negative stride round, then puts the widest stride first. Stride 0 counts as the widest,
  /// which keeps a broadcast axis from separating contiguous ones.
  void put_in_memory_order(offsets& origin) {
    for (axis& each : *this) {
      if (each.stride.input() >= 0) continue;
      origin = origin.plus(each.stride, each.extent - 1);
      each.stride = offsets{}.plus(each.stride, -1);
    }
    const auto width = [](const axis& each) { return static_cast<uint64_t>(each.stride.input()) - 1; };
    for (int i = 1; i < size_; ++i) {
      for (int j = i; j > 0 && width(axes_[j - 1]) < width(axes_[j]); --j) std::swap(axes_[j - 1], axes_[j]);
    }
  }

  axis* begin() { return axes_; }
  axis* end() { return axes_ + size_; }

 private:
  axis axes_[max_rank];
  int size_ = 0;
};

/// Whether one step along `outer` is a whole run of `inner`, in every operand.
inline bool continues(const axis& outer, const axis& inner) {
  bool closed = true;
  for (const int64_t gap : outer.stride.plus(inner.stride, -inner.extent).of) closed = closed && gap == 0;
  return closed;
}

inline axis_group merge_axes(const axis* first, const axis* last) {
  axis_group group;
  for (const axis* next = first; next != last; ++next) {
    group.size *= next->extent;
    if (group.rank > 0 && continues(group.axes[group.rank - 1], *next)) {
      axis& merged = group.axes[group.rank - 1];
      merged = {merged.extent * next->extent, next->stride};
    } else {
      group.axes[group.rank++] = *next;
    }
  }
  return group;
}

/// `input` has at least one line. With `keeps_indices`, the elements of a line stay in their order.
inline problem simplify(const domain& input, const operand_strides& operands, bool keeps_indices) {
  axis_list kept;
  axis_list reduced;
  for (int i = 0; i < input.rank; ++i) {
    if (input.extents[i] != 1) (input.reduced[i] ? reduced : kept).push_back({input.extents[i], operands.along[i]});
  }

  problem simple;
  kept.put_in_memory_order(simple.origin);
  if (!keeps_indices) reduced.put_in_memory_order(simple.origin);
  simple.reduced = merge_axes(reduced.begin(), reduced.end());

  axis* first_inner = kept.end();
  if (simple.reduced.step().input() != 1) {
    int64_t run = 1;
    while (first_inner != kept.begin() && first_inner[-1].stride.input() == run) run *= (--first_inner)->extent;
  }
  simple.outer = merge_axes(kept.begin(), first_inner);
  simple.inner = merge_axes(first_inner, kept.end());
  simple.lines = input.lines();
  simple.is_flat = simple.outer.rank <= 1 && simple.inner.rank <= 1;
  return simple;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
