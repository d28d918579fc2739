// The layout of a call with segments. Each of the input's lines is then a *column*, and each segment of it a line.
//
// Operands are laid out by columns, and results by lines. So `number()` counts the columns here, and `part()` the
// lines.
#pragma once

#include <axisfold/detail/layout/simplify.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Numbers the lines, and returns the step in that from one segment to the next. `input` has one reduced axis.
inline int64_t number_segments(operand_strides& operands, const domain& input, int64_t count) {
  int64_t lines = 1;
  int64_t step = 0;
  for (int i = input.rank - 1; i >= 0; --i) {
    (input.reduced[i] ? step : operands.along[i].of[part_operand]) = lines;
    lines *= input.reduced[i] ? count : input.extents[i];
  }
  return step;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
