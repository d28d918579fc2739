// Checks a caller's shape, strides and axes, and turns them into a domain.
#pragma once

#include <axisfold/detail/failure.hpp>
#include <axisfold/detail/layout/domain.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline failure check_extents(const char* call, const integer_list& extents) {
  if (extents.size() < 0 || extents.size() > max_rank) {
    return misuse(call, "rank ", extents.size(), " is out of range; expected 0..", max_rank);
  }
  int64_t size = 1;
  for (int i = 0; i < extents.size(); ++i) {
    if (extents[i] < 0) {
      return misuse(call, "extent ", extents[i], " of shape ", extents, " is negative; expected 0 or more");
    }
    const int64_t factor = greater<int64_t>(extents[i], 1);
    if (size > INT64_MAX / factor) {
      return misuse(call, "the size of shape ", extents, " overflows; expected less than 2^63");
    }
    size *= factor;
  }
  return {};
}

/// Fills in all of `input`, which is fresh, but for the reduced axes.
inline failure check_view(const char* call, const view& layout, domain& input) {
  AXISFOLD_TRY(check_extents(call, layout.extents));
  input.rank = greater(1, static_cast<int>(layout.extents.size()));
  for (int i = 0; i < layout.extents.size(); ++i) input.extents[i] = layout.extents[i];
  if (layout.has_strides && layout.strides.size() != layout.extents.size()) {
    return misuse(call, layout.strides.size(), " strides were given for shape ", layout.extents, "; expected ",
                  layout.extents.size());
  }
  if (!layout.has_strides || input.size() == 0) {
    input = input.dense();
    return {};
  }
  for (int i = 0; i < layout.extents.size(); ++i) {
    const int64_t steps = input.extents[i] - 1;
    const int64_t stride = steps == 0 ? 0 : layout.strides[i];
    const int64_t limit = (INT64_MAX - 1 - (input.highest - input.lowest)) / greater<int64_t>(steps, 1);
    if (stride > limit || stride < -limit) {
      return misuse(call, "the offsets of shape ", layout.extents, " with strides ", layout.strides,
                    " overflow; expected less than 2^63");
    }
    input.strides[i] = stride;
    (stride < 0 ? input.lowest : input.highest) += stride * steps;
  }
  return {};
}

AXISFOLD_NO_INLINE inline failure check_axis(const char* call, const view& layout, int64_t axis, int& from_front) {
  const int64_t rank = greater<int64_t>(layout.extents.size(), 1);
  if (axis < -rank || axis >= rank) {
    return misuse(call, "axis ", axis, " is out of range for shape ", layout.extents, "; expected ", -rank, "..",
                  rank - 1);
  }
  from_front = static_cast<int>(axis < 0 ? axis + rank : axis);
  return {};
}

inline failure check_view(const char* call, const view& layout, const axes& reduced, domain& input) {
  AXISFOLD_TRY(check_view(call, layout, input));
  if (reduced.all()) {
    for (int i = 0; i < input.rank; ++i) input.reduced[i] = true;
    return {};
  }
  if (reduced.size() < 1) return misuse(call, "the list of axes is empty; expected at least one axis, or all_axes");
  for (int i = 0; i < reduced.size() && i < max_rank; ++i) {
    int axis = 0;
    AXISFOLD_TRY(check_axis(call, layout, reduced[i], axis));
    if (input.reduced[axis]) {
      return misuse(call, "axis ", axis, " is repeated in ", reduced, "; expected distinct axes");
    }
    input.reduced[axis] = true;
  }
  if (reduced.size() > max_rank) return misuse(call, reduced.size(), " axes were given; expected at most ", input.rank);
  return {};
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
