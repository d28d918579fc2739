// Checks the layouts of the tensors that bring their own, and lines them up with the call's axes.
#pragma once

#include <axisfold/detail/contract/check_view.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// `spread` gets the call's extents and axes, with the operand's strides and span.
AXISFOLD_SELDOM inline failure check_broadcast(const char* call, const char* name, const view& operand,
                                               const view& layout, const domain& input, domain& spread) {
  domain own;
  AXISFOLD_TRY(check_view(call, operand, own));
  const auto missing = static_cast<int>(layout.extents.size() - operand.extents.size());
  bool fits = missing >= 0;
  for (int i = 0; fits && i < operand.extents.size(); ++i) {
    fits = own.extents[i] == 1 || own.extents[i] == input.extents[missing + i];
  }
  if (!fits) {
    return misuse(call, "the ", name, " of shape ", operand.extents, " does not broadcast to shape ", layout.extents,
                  "; expected each extent, counted from the last, to be the same or 1");
  }
  spread = input.with_broadcast(own);
  return {};
}

/// The same for an operand that has passed that check.
inline domain broadcast_to(const domain& input, const view& operand) {
  domain own;
  static_cast<void>(check_view("", operand, own));
  return input.with_broadcast(own);
}

/// `spread` gets the kept axes, with the strides and the span of an array that has a value for each line. Where that is
/// a tensor, it has the layout `own`, which may keep the reduced axes with extent 1.
inline failure check_line_layout(const char* call, const char* name, const view* own, const domain& input,
                                 domain& spread) {
  const bool keeps_rank = own != nullptr && own->extents.size() == input.rank;
  int64_t extents[max_rank] = {};
  int rank = 0;
  for (int i = 0; i < input.rank; ++i) {
    if (keeps_rank || !input.reduced[i]) extents[rank++] = input.reduced[i] ? 1 : input.extents[i];
  }
  const view kept = shape(extents, rank);
  AXISFOLD_TRY(check_view(call, kept, spread));
  return own == nullptr ? failure{} : check_broadcast(call, name, *own, kept, domain(spread), spread);
}

/// Whether each stride, in order of size, reaches past the span of the smaller ones.
inline bool has_distinct_elements(const domain& output) {
  for (int i = 0; i < output.rank && output.size() > 0; ++i) {
    const int64_t stride = std::abs(output.strides[i]);
    int64_t span = 0;
    for (int k = 0; k < output.rank; ++k) {
      const int64_t other = std::abs(output.strides[k]);
      if (other < stride || (other == stride && k < i)) span += other * (output.extents[k] - 1);
    }
    if (output.extents[i] > 1 && stride <= span) return false;
  }
  return true;
}

/// `result` has the call's axes, with extent 1 for those that are `dropped`. An output may leave those out. `placed`
/// gets the result's extents, with the output's strides and span.
AXISFOLD_SELDOM inline failure check_output(const char* call, const char* name, const view& output, const view& layout,
                                            const domain& result, const bool (&dropped)[max_rank], domain& placed) {
  domain own;
  AXISFOLD_TRY(check_view(call, output, own));
  const bool keeps_rank = output.extents.size() == layout.extents.size();
  int64_t expected[max_rank] = {};
  int expected_rank = 0;
  int next = 0;
  bool fits = true;
  placed = result;
  for (int i = 0; i < layout.extents.size(); ++i) {
    if (!dropped[i]) expected[expected_rank++] = result.extents[i];
    if (dropped[i] && !keeps_rank) continue;
    fits = fits && next < output.extents.size() && own.extents[next] == result.extents[i];
    placed.strides[i] = own.strides[next++];
  }
  if (!fits || next != output.extents.size()) {
    return misuse(call, "the ", name, " has shape ", output.extents, "; expected ", shape(expected, expected_rank));
  }
  if (!has_distinct_elements(own)) {
    return misuse(call, "the elements of the ", name, " of shape ", output.extents, " with strides ", output.strides,
                  " overlap; expected each stride to reach past the smaller ones");
  }
  placed.lowest = own.lowest;
  placed.highest = own.highest;
  return {};
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
