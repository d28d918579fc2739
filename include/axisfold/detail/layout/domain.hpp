// The elements that a call runs over, once its shape, strides and axes are known to be sound.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/layout.hpp>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Rank 0 appears as one axis of extent 1.
struct domain {
  int rank = 1;
  int64_t extents[max_rank] = {1};
  int64_t strides[max_rank] = {1};
  bool reduced[max_rank] = {};
  int64_t lowest = 0;  ///< The offsets of the elements with the lowest and the highest address.
  int64_t highest = 0;
  int64_t first_coordinate = 0;  ///< On the first reduced axis. It is above 0 only in a shard.

  [[nodiscard]] int64_t lines() const { return product(false); }
  [[nodiscard]] int64_t length() const { return product(true); }
  [[nodiscard]] int64_t size() const { return lines() * length(); }

  [[nodiscard]] int reduced_axes() const {
    int count = 0;
    for (int i = 0; i < rank; ++i) count += reduced[i] ? 1 : 0;
    return count;
  }

  [[nodiscard]] int first_reduced_axis() const {
    int axis = 0;
    while (axis + 1 < rank && !reduced[axis]) ++axis;
    return axis;
  }

  [[nodiscard]] bool is_dense() const { return has_strides_of(dense()); }

  /// The same extents and axes, dense and row-major.
  [[nodiscard]] AXISFOLD_NO_INLINE domain dense() const {
    domain result = *this;
    int64_t stride = 1;
    for (int i = rank - 1; i >= 0; stride *= extents[i--]) result.strides[i] = stride;
    result.lowest = 0;
    result.highest = stride - 1;
    return result;
  }

  /// The same extents and axes, with the strides and the span of a tensor that broadcasts to them.
  [[nodiscard]] domain with_broadcast(const domain& tensor) const {
    domain result = *this;
    for (int i = 0; i < rank; ++i) {
      const int own = i - (rank - tensor.rank);
      result.strides[i] = own >= 0 && tensor.extents[own] != 1 ? tensor.strides[own] : 0;
    }
    result.lowest = tensor.lowest;
    result.highest = tensor.highest;
    return result;
  }

  /// `other` has the same extents.
  [[nodiscard]] bool has_strides_of(const domain& other) const {
    for (int i = 0; i < rank; ++i) {
      if (extents[i] != 1 && strides[i] != other.strides[i]) return false;
    }
    return true;
  }

  [[nodiscard]] domain reducing(int axis) const {
    domain result = *this;
    for (int i = 0; i < rank; ++i) result.reduced[i] = i == axis;
    return result;
  }

  [[nodiscard]] domain reducing_all() const {
    domain result = *this;
    for (int i = 0; i < rank; ++i) result.reduced[i] = true;
    return result;
  }

  /// The same extents and axes, with strides that make an element's offset its coordinate on `axis`, which may count
  /// from the end. The coordinates start at its `lowest`.
  [[nodiscard]] domain counting_along(int64_t axis) const {
    domain result = *this;
    for (int i = 0; i < rank; ++i) result.strides[i] = i == axis || i == axis + rank ? 1 : 0;
    result.lowest = result.strides[first_reduced_axis()] * first_coordinate;
    return result;
  }

  /// The elements whose coordinate on `axis` is 0. The span stays that of the whole.
  [[nodiscard]] domain first_along(int axis) const {
    domain result = *this;
    result.extents[axis] = 1;
    return result;
  }

  /// Adds a kept axis of stride 0 before the first reduced one. The rank has room for it.
  [[nodiscard]] domain with_segments(int64_t count) const {
    domain result = *this;
    const int axis = first_reduced_axis();
    for (int i = result.rank++; i > axis; --i) {
      result.extents[i] = extents[i - 1];
      result.strides[i] = strides[i - 1];
      result.reduced[i] = reduced[i - 1];
    }
    result.extents[axis] = count;
    result.strides[axis] = 0;
    result.reduced[axis] = false;
    return result;
  }

  /// Cuts each reduced axis of stride 0 down to one element, and returns how many that one then stands for. With
  /// `keeps_indices` it stops at the first other reduced axis, since a later cut would number the elements anew.
  AXISFOLD_NO_INLINE int64_t cut_repeats(bool keeps_indices) {
    int64_t repeats = 1;
    for (int i = 0; i < rank; ++i) {
      if (!reduced[i] || extents[i] <= 1) continue;
      if (strides[i] == 0) {
        repeats *= std::exchange(extents[i], 1);
      } else if (keeps_indices) {
        break;
      }
    }
    return repeats;
  }

 private:
  [[nodiscard]] AXISFOLD_NO_INLINE int64_t product(bool of_reduced) const {
    int64_t count = 1;
    for (int i = 0; i < rank; ++i) count *= reduced[i] == of_reduced ? extents[i] : 1;
    return count;
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
