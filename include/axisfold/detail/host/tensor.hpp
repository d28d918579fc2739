// Turns a caller's shape, strides and axes into a tensor that is known to be sound.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/host/misuse.hpp>
#include <axisfold/layout.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Rank 0 appears as one axis of extent 1.
struct tensor {
  int rank = 1;
  int64_t extents[max_rank] = {1};
  int64_t strides[max_rank] = {1};
  bool reduced[max_rank] = {};
  int64_t lowest = 0;  ///< The offsets of the elements with the lowest and the highest address.
  int64_t highest = 0;

  [[nodiscard]] int64_t lines() const { return product(false); }
  [[nodiscard]] int64_t length() const { return product(true); }
  [[nodiscard]] int64_t size() const { return lines() * length(); }

  [[nodiscard]] bool is_dense() const {
    int64_t expected = 1;
    for (int i = rank - 1; i >= 0; expected *= extents[i--]) {
      if (extents[i] != 1 && strides[i] != expected) return false;
    }
    return true;
  }

  /// The same extents and axes, dense and row-major.
  [[nodiscard]] tensor dense() const {
    tensor result = *this;
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; stride *= extents[i--]) result.strides[i] = stride;
    result.lowest = 0;
    result.highest = stride - 1;
    return result;
  }

  [[nodiscard]] tensor reducing(int axis) const {
    tensor result = *this;
    for (int i = 0; i < rank; ++i) result.reduced[i] = i == axis;
    return result;
  }

  /// The elements whose coordinate on `axis` is 0. The span stays the whole tensor's.
  [[nodiscard]] tensor first_along(int axis) const {
    tensor result = *this;
    result.extents[axis] = 1;
    return result;
  }

 private:
  [[nodiscard]] int64_t product(bool of_reduced) const {
    int64_t count = 1;
    for (int i = 0; i < rank; ++i) count *= reduced[i] == of_reduced ? extents[i] : 1;
    return count;
  }
};

inline void check_extents(const char* call, const integer_list& extents) {
  if (extents.size() < 0 || extents.size() > max_rank) {
    misuse(call, "rank ", extents.size(), " is out of range; expected 0..", max_rank);
  }
  int64_t size = 1;
  for (int i = 0; i < extents.size(); ++i) {
    if (extents[i] < 0) misuse(call, "extent ", extents[i], " of shape ", extents, " is negative; expected 0 or more");
    const int64_t factor = greater<int64_t>(extents[i], 1);
    if (size > INT64_MAX / factor) misuse(call, "the size of shape ", extents, " overflows; expected less than 2^63");
    size *= factor;
  }
}

inline tensor check_view(const char* call, const view& layout) {
  check_extents(call, layout.extents);
  tensor input;
  input.rank = greater(1, static_cast<int>(layout.extents.size()));
  for (int i = 0; i < layout.extents.size(); ++i) input.extents[i] = layout.extents[i];
  if (!layout.has_strides) return input.dense();

  if (layout.strides.size() != layout.extents.size()) {
    misuse(call, layout.strides.size(), " strides were given for shape ", layout.extents, "; expected ",
           layout.extents.size());
  }
  if (input.size() == 0) return input.dense();
  for (int i = 0; i < layout.extents.size(); ++i) {
    const int64_t steps = input.extents[i] - 1;
    const int64_t stride = steps == 0 ? 0 : layout.strides[i];
    const int64_t limit = (INT64_MAX - 1 - (input.highest - input.lowest)) / greater<int64_t>(steps, 1);
    if (stride > limit || stride < -limit) {
      misuse(call, "the offsets of shape ", layout.extents, " with strides ", layout.strides,
             " overflow; expected less than 2^63");
    }
    input.strides[i] = stride;
    (stride < 0 ? input.lowest : input.highest) += stride * steps;
  }
  return input;
}

/// Returns the axis counted from the front.
inline int check_axis(const char* call, const view& layout, int64_t axis) {
  const int64_t rank = greater<int64_t>(layout.extents.size(), 1);
  if (axis < -rank || axis >= rank) {
    misuse(call, "axis ", axis, " is out of range for shape ", layout.extents, "; expected ", -rank, "..", rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

inline tensor check_view(const char* call, const view& layout, const axes& reduced) {
  tensor input = check_view(call, layout);
  if (reduced.all()) {
    for (int i = 0; i < input.rank; ++i) input.reduced[i] = true;
    return input;
  }
  if (reduced.size() < 1) misuse(call, "the list of axes is empty; expected at least one axis, or all_axes");
  for (int i = 0; i < reduced.size() && i < max_rank; ++i) {
    const int axis = check_axis(call, layout, reduced[i]);
    if (input.reduced[axis]) misuse(call, "axis ", axis, " is repeated in ", reduced, "; expected distinct axes");
    input.reduced[axis] = true;
  }
  if (reduced.size() > max_rank) misuse(call, reduced.size(), " axes were given; expected at most ", input.rank);
  return input;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
