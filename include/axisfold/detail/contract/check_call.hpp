// The checks of a call at run time: its axes, its numbers, and then its memory.
#pragma once

#include <axisfold/detail/contract/check_memory.hpp>
#include <cfloat>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Each few thousand winners take another read of the line, so a sort is better for more.
inline constexpr int64_t max_winners = 8192;
/// A selection counts a line's elements in 32 bits, with room for the vectors that hang over its ends.
inline constexpr int64_t max_selected_length = (int64_t{1} << 32) - 64;

inline failure check_axes(const char* call, const view& layout, const axes& reduced, request& checked) {
  AXISFOLD_TRY(check_view(call, layout, reduced, checked.input));
  const int axis_count = checked.input.reduced_axes();
  if (checked.options.lengths && axis_count != 1) {
    return misuse(call, "lengths were given with ", axis_count, " reduced axes; expected one");
  }
  if (checked.options.bit_mask && axis_count != 1) {
    return misuse(call, "a bit_mask was given with ", axis_count, " reduced axes; expected one");
  }
  return {};
}

inline failure check_axes(const char* call, const view& layout, const fused_axes& both, request& checked) {
  AXISFOLD_TRY(check_view(call, layout, both.normalized.value, checked.input));
  AXISFOLD_TRY(check_axis(call, layout, both.folded.value, checked.folded_axis));
  if (checked.input.reduced[checked.folded_axis]) {
    return misuse(call, "reduce_axis ", both.folded.value, " and softmax_axis ", both.normalized.value,
                  " are the same axis of shape ", layout.extents, "; expected different axes");
  }
  return {};
}

AXISFOLD_SELDOM inline failure check_segments(const call_facts& call, const request& checked, int64_t count) {
  const domain& input = checked.input;
  if (input.reduced_axes() != 1) {
    return misuse(call.name, "segments were given with ", input.reduced_axes(), " reduced axes; expected one");
  }
  // A kernel counts elements and segments together, and rounds that up to its blocks.
  constexpr int64_t most = int64_t{1} << 60;
  if (count < 0 ||
      count > most / greater<int64_t>(input.lines(), 1) / clamp<int64_t>(checked.options.k, 1, max_winners) ||
      input.length() > most) {
    return misuse(call.name, "a count of ", count, " segments is out of range for ", input.lines(), " lines of ",
                  input.length(), " elements; expected 0 or more, and at most 2^60 results or elements");
  }
  if (call.kind == call_kind::ranks && input.rank == max_rank) {
    return misuse(call.name, "the outputs would have ", max_rank + 1,
                  " axes, with one for the segments; expected at most ", max_rank);
  }
  return {};
}

AXISFOLD_SELDOM inline failure check_shard(const char* call, const shard& mine, domain& input) {
  if (mine.rank < 0 || mine.rank >= mine.ranks || mine.ranks > INT32_MAX) {
    return misuse(call, "rank ", mine.rank, " of ", mine.ranks, " is out of range; expected 0 <= rank < ranks < 2^31");
  }
  if (mine.offset < 0 || mine.offset > INT64_MAX / 2 - input.length()) {
    return misuse(call, "the shard's offset ", mine.offset, " is out of range for ", input.length(),
                  " elements; expected 0 <= offset and offset + extent < 2^62");
  }
  if (input.lines() > INT64_MAX / static_cast<int64_t>(part_bytes(mine.ranks))) {
    return misuse(call, "the parts of ", input.lines(), " lines on ", mine.ranks,
                  " ranks overflow; expected less than 2^63 bytes");
  }
  input.first_coordinate = mine.offset / greater<int64_t>(input.first_along(input.first_reduced_axis()).length(), 1);
  return {};
}

inline failure check_length(const call_facts& call, const view& layout, const request& checked) {
  const settings& options = checked.options;
  // Of a split line, a rank knows only that it is as long as this.
  const int64_t length = call.kind == call_kind::fuses
                             ? checked.input.extents[checked.folded_axis]
                             : checked.input.length() + (options.shard ? options.shard->offset : 0);
  if (length == 0 && !options.segments && !options.shard &&
      (call.kind == call_kind::picks || call.kind == call_kind::fuses)) {
    return misuse(call.name, "a reduced axis of shape ", layout.extents, " is empty; expected an extent of at least 1");
  }
  // An unsigned index spends its largest value on "none".
  const bool spends_one = call.has_unsigned_index && (call.kind == call_kind::draws || options.removes_elements() ||
                                                      (options.skip_nan && call.has_nans));
  if (length > 0 && static_cast<uint64_t>(length) - (spends_one ? 0 : 1) > call.largest_index) {
    return misuse(call.name, "an index of at most ", call.largest_index, " is too narrow for lines of ", length,
                  spends_one ? " elements that may have no winner" : " elements", "; expected a wider type");
  }
  if (call.makes_keys && (options.index_offset < 0 || options.index_offset > INT32_MAX - length)) {
    return misuse(call.name, "index_offset ", options.index_offset, " is out of range for lines of ", length,
                  " elements; expected 0 <= offset and offset + extent < 2^31");
  }
  return {};
}

inline failure check_fraction(const char* call, const char* name, double number) {
  if (number >= 0 && number <= 1) return {};
  return misuse(call, name, " ", number, " is out of range; expected 0..1");
}

inline failure check_selection(const call_facts& call, const view& layout, const request& checked) {
  const settings& options = checked.options;
  const int64_t length = checked.input.length();
  const int64_t most = options.segments ? max_winners : lesser(length, max_winners);
  if (options.k < 0 || options.k > most) {
    return misuse(call.name, "k = ", options.k, " is out of range for lines of ", length, " elements; expected 0..",
                  most);
  }
  if (length > max_selected_length) {
    return misuse(call.name, "the axis of shape ", layout.extents, " is too long; expected an extent of at most ",
                  max_selected_length);
  }
  AXISFOLD_TRY(check_fraction(call.name, "top_p", options.top_p.number));
  return check_fraction(call.name, "min_p", options.min_p.number);
}

inline failure check_batch_invariance(const char* call, const domain& input) {
  if (input.reduced_axes() != 1) {
    return misuse(call, "batch_invariant was given with ", input.reduced_axes(), " reduced axes; expected one");
  }
  const int64_t stride = input.strides[input.first_reduced_axis()];
  if (stride == 1 || input.length() <= 1 || input.size() == 0) return {};
  return misuse(call, "batch_invariant was given for an axis of stride ", stride, "; expected a contiguous one");
}

template <class Axes>
failure check_call(const call_facts& call, const view& layout, const Axes& reduced, request& checked) {
  AXISFOLD_TRY(check_axes(call.name, layout, reduced, checked));
  if (const auto& given = checked.options.segments) AXISFOLD_TRY(check_segments(call, checked, given->count));
  if (const auto& mine = checked.options.shard) AXISFOLD_TRY(check_shard(call.name, *mine, checked.input));
  AXISFOLD_TRY(check_length(call, layout, checked));
  if (const double scale = checked.options.scale; !(scale > 0 && scale <= DBL_MAX)) {
    return misuse(call.name, "scale ", scale, " is out of range; expected a finite, positive number");
  }
  if (const double epsilon = checked.options.epsilon; !(epsilon >= 0 && epsilon <= DBL_MAX)) {
    return misuse(call.name, "epsilon ", epsilon, " is out of range; expected a finite number, 0 or more");
  }
  const bool selects = call.kind == call_kind::ranks || call.kind == call_kind::draws || checked.options.has_filter;
  if ((selects || checked.options.targets.is_per_line()) && checked.input.reduced_axes() != 1) {
    return misuse(call.name, checked.input.reduced_axes(), " axes were given; expected one");
  }
  if (selects) {
    AXISFOLD_TRY(check_selection(call, layout, checked));
  }
  AXISFOLD_TRY(check_fraction(call.name, "label_smoothing", checked.options.label_smoothing));
  AXISFOLD_TRY(memory_check(call, layout, checked).run());
  return checked.options.is_batch_invariant ? check_batch_invariance(call.name, checked.input) : failure{};
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
