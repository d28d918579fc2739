// Reduces any tensor to a problem: drops, flips, sorts and merges axes until memory is walked in order.
#pragma once

#include <axisfold/detail/host/tensor.hpp>
#include <axisfold/detail/problem.hpp>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// What a call's results need of the layout, and so what simplifying has to preserve.
struct observed {
  bool positions;      ///< Positions within a line count: an index is returned, or lengths are given.
  bool every_element;  ///< The output has the input's shape.
};

class axis_list {
 public:
  void push_front(const axis& added) { axes_[--first_] = added; }

  /// Turns axes with a negative stride round, then puts the widest stride first. Stride 0 counts as the widest,
  /// which keeps a broadcast axis from separating contiguous ones.
  void put_in_memory_order(offsets& origin) {
    for (axis& it : *this) {
      if (it.stride.input >= 0) continue;
      origin = origin.plus(it.stride, it.extent - 1);
      it.stride = offsets{}.plus(it.stride, -1);
    }
    const auto width = [](const axis& it) { return static_cast<uint64_t>(it.stride.input) - 1; };
    for (int i = first_ + 1; i < max_rank; ++i) {
      for (int j = i; j > first_ && width(axes_[j - 1]) < width(axes_[j]); --j) std::swap(axes_[j - 1], axes_[j]);
    }
  }

  axis* begin() { return axes_ + first_; }
  axis* end() { return axes_ + max_rank; }

 private:
  axis axes_[max_rank];
  int first_ = max_rank;
};

/// Whether one step along `outer` is a whole run of `inner`, in all three arrays.
inline bool continues(const axis& outer, const axis& inner) {
  const offsets gap = outer.stride.plus(inner.stride, -inner.extent);
  return gap.input == 0 && gap.output == 0 && gap.number == 0;
}

inline axis_group merge_axes(const axis* first, const axis* last) {
  axis_group group;
  for (const axis* it = first; it != last; ++it) {
    group.size *= it->extent;
    if (group.rank > 0 && continues(group.axes[group.rank - 1], *it)) {
      axis& merged = group.axes[group.rank - 1];
      merged = {merged.extent * it->extent, it->stride};
    } else {
      group.axes[group.rank++] = *it;
    }
  }
  return group;
}

/// `input` has at least one line.
inline problem simplify(const tensor& input, observed needs) {
  axis_list kept;
  axis_list reduced;
  int64_t elements = 1;
  int64_t lines = 1;
  for (int i = input.rank - 1; i >= 0; --i) {
    const int64_t extent = input.extents[i];
    if (extent == 1) continue;
    const offsets stride{input.strides[i], needs.every_element ? elements : 0, input.reduced[i] ? 0 : lines};
    (input.reduced[i] ? reduced : kept).push_front({extent, stride});
    elements *= extent;
    lines *= input.reduced[i] ? 1 : extent;
  }

  problem simple;
  kept.put_in_memory_order(simple.origin);
  if (!needs.positions) reduced.put_in_memory_order(simple.origin);
  simple.reduced = merge_axes(reduced.begin(), reduced.end());

  axis* first_inner = kept.end();
  if (simple.reduced.step().input != 1) {
    int64_t run = 1;
    while (first_inner != kept.begin() && first_inner[-1].stride.input == run) run *= (--first_inner)->extent;
  }
  simple.outer = merge_axes(kept.begin(), first_inner);
  simple.inner = merge_axes(first_inner, kept.end());
  simple.lines = lines;
  simple.is_flat = simple.outer.rank <= 1 && simple.inner.rank <= 1;
  return simple;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
