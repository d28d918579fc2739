// Turns any domain into a problem. It drops, flips, sorts and merges the axes of all operands together, until the input
// is walked in the order of memory. The planner may then regroup a problem's axes to suit a geometry.
#pragma once

#include <axisfold/detail/layout/domain.hpp>
#include <axisfold/detail/layout/problem.hpp>
#include <cstdlib>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The step that each operand takes along each of the caller's axes.
struct operand_strides {
  offsets along[max_rank];
  uint32_t seams = 0;  ///< A bit for each axis that is one.

  /// The input has the domain's strides, and the lines' entries are dense.
  explicit operand_strides(const domain& input) {
    int64_t lines = 1;
    for (int i = input.rank - 1; i >= 0; --i) {
      along[i] = {{input.strides[i], input.reduced[i] ? 0 : lines}};
      lines *= input.reduced[i] ? 1 : input.extents[i];
    }
  }

  /// `output` has the input's axes, with extent 1 where it has no element for each of the input's.
  operand_strides& with(operand which, const domain& output) {
    for (int i = 0; i < output.rank; ++i) along[i].of[which] = output.extents[i] == 1 ? 0 : output.strides[i];
    return *this;
  }
};

class axis_list {
 public:
  void push_back(const axis& added) { axes_[size_++] = added; }

  template <int MostAxes>
  void append(const group_of<MostAxes>& group) {
    for (int i = 0; i < group.rank; ++i) push_back(group.axes[i]);
  }

  /// Turns axes with a negative stride round, then puts the widest stride first. Stride 0 counts as the widest,
  /// which keeps a broadcast axis from separating contiguous ones.
  AXISFOLD_NO_INLINE void put_in_memory_order(offsets& origin) {
    for (axis& each : *this) {
      if (each.stride.input() >= 0) continue;
      origin = origin.plus(each.stride, each.extent - 1);
      each.stride = offsets{}.plus(each.stride, -1);
    }
    sort_by([](const axis& each) { return static_cast<uint64_t>(each.stride.input()) - 1; });
  }

  template <class Width>
  void sort_by(Width width) {
    for (int i = 1; i < size_; ++i) {
      for (int j = i; j > 0 && width(axes_[j - 1]) < width(axes_[j]); --j) std::swap(axes_[j - 1], axes_[j]);
    }
  }

  axis pop_back() { return axes_[--size_]; }
  axis* begin() { return axes_; }
  axis* end() { return axes_ + size_; }

 private:
  axis axes_[max_rank];
  int size_ = 0;
};

/// Whether one step along `outer` is a whole run of `inner`, in every operand.
inline bool continues(const axis& outer, const axis& inner) {
  bool closed = !outer.is_seam;
  for (const int64_t gap : outer.stride.plus(inner.stride, -inner.extent).of) closed = closed && gap == 0;
  return closed;
}

template <int MostAxes>
AXISFOLD_NO_INLINE void merge_axes(const axis* first, const axis* last, group_of<MostAxes>& group) {
  group.rank = 0;
  group.size = 1;
  group.axes[0] = {};
  for (const axis* next = first; next != last; ++next) {
    group.size *= next->extent;
    if (group.rank > 0 && continues(group.axes[group.rank - 1], *next)) {
      axis& merged = group.axes[group.rank - 1];
      merged = {merged.extent * next->extent, next->stride, next->is_seam};
    } else {
      group.axes[group.rank++] = *next;
    }
  }
  for (int i = 1; i < group.rank && group.is_narrow(); ++i) group.axes[i].narrow_extent = divisor(group.axes[i].extent);
}

/// The kept axes from `first_inner` on become the inner group, and the others the outer one.
inline void set_kept_axes(problem& layout, axis_list& kept, const axis* first_inner) {
  merge_axes(kept.begin(), first_inner, layout.outer);
  merge_axes(first_inner, kept.end(), layout.inner);
  layout.lines = layout.outer.size * layout.inner.size;
}

/// Puts both lists in the order of memory. The kept axes that are contiguous there become the inner group.
AXISFOLD_NO_INLINE inline void set_axes(problem& layout, axis_list& kept, axis_list& reduced, bool reorders_lines) {
  kept.put_in_memory_order(layout.origin);
  if (reorders_lines) reduced.put_in_memory_order(layout.origin);
  merge_axes(reduced.begin(), reduced.end(), layout.reduced);
  const int64_t index_step = layout.reduced.step().index();
  layout.index_step = index_step == 0 ? 1 : index_step;

  const axis* first_inner = kept.end();
  const int64_t along = std::abs(layout.reduced.step().input());
  if (along != 1 && first_inner != kept.begin()) {
    // The run may have a small step, as a slice of every second element does.
    constexpr int64_t widest_step = 8;
    const int64_t step = first_inner[-1].stride.input();
    int64_t run = step > 1 && step <= widest_step && (step < along || along == 0) ? step : 1;
    // Lines are found faster along a single axis, so a long run does not take in another.
    const int64_t long_run = layout.length() <= 64 ? 128 : 4096;
    for (int rank = 0; first_inner != kept.begin() && first_inner[-1].stride.input() == run;) {
      const bool merges = rank > 0 && continues(first_inner[-1], *first_inner);
      if (!merges && (run >= (first_inner[-1].is_seam ? warp_size : long_run) || ++rank > max_inner_axes)) break;
      run *= (--first_inner)->extent;
    }
  }
  set_kept_axes(layout, kept, first_inner);
}

/// What a call needs to know of an element's place in its line.
enum class line_order : std::uint8_t {
  any,
  indexed,  ///< Its index. A line can then be walked backwards, but several axes stay in their order.
  fixed,    ///< Its index, and lengths cut the line's end off.
};

/// `input` has at least one line.
AXISFOLD_NO_INLINE inline problem simplify(const domain& input, const operand_strides& operands, line_order order) {
  axis_list kept;
  axis_list reduced;
  int64_t indices = greater<int64_t>(input.length(), 1);
  for (int i = 0; i < input.rank; ++i) {
    axis next{input.extents[i], operands.along[i], (operands.seams >> i & 1) != 0};
    if (input.reduced[i] && order != line_order::any) {
      next.stride.of[index_operand] = indices /= greater<int64_t>(next.extent, 1);
    }
    if (next.extent != 1) (input.reduced[i] ? reduced : kept).push_back(next);
  }

  problem simple;
  simple.whole_length = input.length();
  merge_axes(reduced.begin(), reduced.end(), simple.reduced);
  set_axes(simple, kept, reduced,
           order == line_order::any || (order == line_order::indexed && simple.reduced.rank == 1));
  return simple;
}

AXISFOLD_NO_INLINE inline axis_list kept_axes(const problem& layout) {
  axis_list kept;
  kept.append(layout.outer);
  kept.append(layout.inner);
  return kept;
}

/// Reduces only one of several axes, and keeps the others. Each line then falls into parts, which are lines of their
/// own until their partials are merged.
AXISFOLD_SELDOM inline problem split_along(const problem& whole, int main_axis) {
  problem split = whole;
  axis_list kept = kept_axes(whole);
  axis_list reduced;
  for (int i = whole.reduced.rank - 1; i >= 0; --i) {
    axis next = whole.reduced.axes[i];
    if (i != main_axis) next.stride.of[part_operand] = std::exchange(split.parts, split.parts * next.extent);
    (i == main_axis ? reduced : kept).push_back(next);
  }
  set_axes(split, kept, reduced, true);
  return split;
}

/// Turns the one reduced axis round.
inline problem reversed(problem layout) {
  axis& along = layout.reduced.axes[0];
  layout.origin = layout.origin.plus(along.stride, along.extent - 1);
  along.stride = offsets{}.plus(along.stride, -1);
  layout.index_step = -layout.index_step;
  return layout;
}

/// Makes all the kept axes outer ones.
AXISFOLD_NO_INLINE inline problem flattened(problem layout) {
  axis_list kept = kept_axes(layout);
  set_kept_axes(layout, kept, kept.end());
  return layout;
}

/// The same for a kernel that finds each line on its own, and so needs no even steps between lines.
inline problem without_seams(problem layout) {
  if (layout.outer.rank <= 1) return layout;
  for (axis& each : layout.outer.axes) each.is_seam = false;
  return flattened(layout);
}

/// Makes the kept axis that is innermost in the input the inner one, and puts the others in the order of `written`.
AXISFOLD_SELDOM inline problem transposed(problem layout, operand written) {
  axis_list kept = kept_axes(layout);
  const axis innermost = kept.pop_back();
  kept.sort_by([&](const axis& each) { return std::abs(each.stride.of[written]); });
  kept.push_back(innermost);
  set_kept_axes(layout, kept, kept.end() - 1);
  return layout;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
