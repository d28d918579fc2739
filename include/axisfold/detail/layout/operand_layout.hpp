// Finds an element of any tensor from its line's number and its index. Kernels know both anyway, so an operand with
// such a layout works on every geometry, and costs the others nothing.
#pragma once

#include <axisfold/detail/layout/domain.hpp>
#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Stands for `weight * (count / divisor)`. A kernel divides with a multiplication and a shift.
struct quotient_term {
  uint64_t weight = 0;
  uint64_t multiplier = 0;

  quotient_term() = default;

  /// 2^shift is the least power of two that reaches the divisor.
  quotient_term(uint64_t weight, uint64_t divisor, int shift) : weight(weight) {
    // This is the long division of (2^shift - divisor) * 2^64.
    uint64_t rest = (uint64_t{1} << shift) - divisor;
    for (int bit = 63; bit >= 0 && rest != 0; --bit) {
      rest *= 2;
      if (rest < divisor) continue;
      rest -= divisor;
      multiplier |= uint64_t{1} << bit;
    }
    ++multiplier;
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE uint64_t quotient_of(uint64_t count, std::uint8_t shift) const {
    return (high_product(count, multiplier) + count) >> shift;
  }
};

/// An offset grows evenly with the count, and jumps wherever an axis does not continue the one within it. Each such
/// axis adds a term, so most layouts have none. The sums wrap modulo 2^64.
template <int MostTerms = max_rank - 1>
struct operand_layout {
  uint64_t line_step = 0;
  uint64_t index_step = 0;
  quotient_term terms[MostTerms];
  // A kernel's argument may hold many layouts, so these are small.
  std::uint8_t shifts[MostTerms] = {};
  std::uint8_t line_terms = 0;  ///< They come first, and the index's follow.
  std::uint8_t all_terms = 0;
  std::uint8_t seams = 0;       ///< A bit for each axis that has a term.
  std::uint8_t even_bits = 63;  ///< Indices that differ only in that many low bits have no jump between them.

  explicit operand_layout(const domain& elements) {
    line_step = add_axes(elements, false);
    line_terms = all_terms;
    index_step = add_axes(elements, true);
  }

  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t of_line(int64_t number) const {
    return offset_of(number, line_step, 0, line_terms);
  }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t of_index(int64_t index) const {
    return offset_of(index, index_step, line_terms, all_terms);
  }
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t of_element(const offsets& at) const {
    return of_line(at.number()) + of_index(at.index());
  }

  /// Whether the offsets between two indices are `index_step` apart. A later term jumps only where the first one does.
  [[nodiscard]] AXISFOLD_HOST_DEVICE bool has_even_steps(int64_t index, int64_t other) const {
    if (static_cast<uint64_t>(index ^ other) >> even_bits == 0) return true;
    return terms[line_terms].quotient_of(static_cast<uint64_t>(index), shifts[line_terms]) ==
           terms[line_terms].quotient_of(static_cast<uint64_t>(other), shifts[line_terms]);
  }

 private:
  [[nodiscard]] AXISFOLD_HOST_DEVICE int64_t offset_of(int64_t count, uint64_t step, int first, int end) const {
    const auto dividend = static_cast<uint64_t>(count);
    uint64_t offset = dividend * step;
    // With an index in place of these pointers, nvcc reads much of the kernel's argument early, and then spills it.
    const quotient_term* term = terms + first;
    const std::uint8_t* shift = shifts + first;
    AXISFOLD_NO_UNROLL
    for (int left = end - first; left > 0; --left, ++term, ++shift) {
      offset += term->weight * term->quotient_of(dividend, *shift);
    }
    return static_cast<int64_t>(offset);
  }

  /// Returns the stride of the innermost.
  uint64_t add_axes(const domain& elements, bool reduced) {
    uint64_t step = 0;
    uint64_t within = 1;
    uint64_t continuing = 0;
    for (int i = elements.rank - 1; i >= 0; --i) {
      if (elements.reduced[i] != reduced || elements.extents[i] <= 1) continue;
      const auto stride = static_cast<uint64_t>(elements.strides[i]);
      if (within == 1) {
        step = stride;
      } else if (stride != continuing) {
        while ((uint64_t{1} << shifts[all_terms]) < within) ++shifts[all_terms];
        terms[all_terms] = {stride - continuing, within, shifts[all_terms]};
        if (reduced && all_terms == line_terms) {
          even_bits = static_cast<std::uint8_t>(floor_log2(static_cast<int64_t>(within & (0 - within))));
        }
        ++all_terms;
        seams = static_cast<std::uint8_t>(seams | 1U << i);
      }
      continuing = stride * static_cast<uint64_t>(elements.extents[i]);
      within *= static_cast<uint64_t>(elements.extents[i]);
    }
    return step;
  }
};

/// For an array with a value for each line. At least one axis is reduced, so it has fewer terms.
using line_layout = operand_layout<max_rank - 2>;

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
