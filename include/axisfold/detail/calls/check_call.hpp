// The checks of a call at run time. They know its tensors by their sizes, and no types.
#pragma once

#include <axisfold/detail/calls/catalog.hpp>
#include <axisfold/detail/calls/check_buffers.hpp>
#include <axisfold/detail/calls/check_operands.hpp>
#include <cfloat>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct fused_axes {
  reduce_axis folded;
  softmax_axis normalized;
};

/// A call's arguments other than its pointers, once they have been checked.
struct request {
  settings options;
  /// It has the strides of the operand that the kernels stream through. In a fused call, the softmax's axis is the one
  /// that is marked as reduced,
  domain input;
  int folded_axis = -1;  ///< and this is the other one.
  /// They have the call's axes, and extent 1 where the call drops one. A lone output is in both places.
  domain outputs[2] = {};

  /// The input, with one element in the place of each folded line.
  [[nodiscard]] domain folded() const { return folded_axis < 0 ? input : input.first_along(folded_axis); }
  [[nodiscard]] bool has_dense_outputs() const { return outputs[0].is_dense() && outputs[1].is_dense(); }
  /// The words from one line of the bit mask to the next.
  [[nodiscard]] int64_t bit_pitch() const {
    return options.bit_mask && options.bit_mask->has_pitch ? options.bit_mask->pitch : ceil_div(input.length(), 32);
  }
};

inline failure check_axes(const char* call, const view& layout, const axes& reduced, request& checked) {
  AXISFOLD_TRY(check_view(call, layout, reduced, checked.input));
  const int64_t axis_count = reduced.all() ? checked.input.rank : reduced.size();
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

/// What the checks need to know of an input's operand, or of an output.
struct operand_facts {
  buffer memory;  ///< Its count is 0 for a coordinate and for an output that is not wanted, and otherwise 1.
  const view* layout = nullptr;  ///< Null for a pointer.
  bool has_output_type = false;
  const coordinate* position = nullptr;
};

/// What the checks need to know of a call's description and types.
struct call_facts {
  const char* name;
  call_kind kind;
  bool makes_keys;
  bool has_nans;
  bool has_unsigned_index;
  uint64_t largest_index;  ///< That the index's type holds.
  std::initializer_list<operand_facts> outputs;
  std::initializer_list<operand_facts> inputs;
  int streamed;
};

inline failure check_length(const call_facts& call, const view& layout, const request& checked) {
  const settings& options = checked.options;
  const int64_t length =
      call.kind == call_kind::fuses ? checked.input.extents[checked.folded_axis] : checked.input.length();
  if (length == 0 && (call.kind == call_kind::picks || call.kind == call_kind::fuses)) {
    return misuse(call.name, "a reduced axis of shape ", layout.extents, " is empty; expected an extent of at least 1");
  }
  // An unsigned index spends its largest value on "none".
  const bool spends_one =
      call.has_unsigned_index && (options.removes_elements() || (options.skip_nan && call.has_nans));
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

/// Gathers all the memory of a call as it checks each tensor's layout, and then checks that memory.
class memory_check {
 public:
  memory_check(const call_facts& call, const view& layout, request& checked)
      : call_(call), layout_(layout), checked_(checked), input_(checked.input) {}

  failure run() {
    AXISFOLD_TRY(place_outputs());
    for (const operand_facts& operand : call_.inputs) AXISFOLD_TRY(add_input(operand));
    AXISFOLD_TRY(add_options());
    for (std::size_t i = 0; i < call_.outputs.size(); ++i) {
      const buffer& output = call_.outputs.begin()[i].memory;
      if (output.count != 0) add(output.spanning(checked_.outputs[i]));
    }
    return check_buffers(call_.name, buffers_, count_);
  }

 private:
  void add(const buffer& memory) { buffers_[count_++] = memory; }

  failure place_outputs() {
    bool dropped[max_rank] = {};
    domain result = input_;
    for (int i = 0; i < input_.rank; ++i) {
      dropped[i] = call_.kind == call_kind::fuses ? i == checked_.folded_axis
                                                  : call_.kind != call_kind::maps && input_.reduced[i];
      if (dropped[i]) result.extents[i] = 1;
    }
    result = result.dense();
    for (std::size_t i = 0; i < 2; ++i) {
      const operand_facts& output = call_.outputs.begin()[lesser(i, call_.outputs.size() - 1)];
      checked_.outputs[i] = result;
      if (output.layout == nullptr) continue;
      AXISFOLD_TRY(
          check_output(call_.name, output.memory.name, *output.layout, layout_, result, dropped, checked_.outputs[i]));
    }
    return {};
  }

  failure add_input(const operand_facts& operand) {
    if (int axis = 0; operand.position != nullptr) {
      return check_axis(call_.name, layout_, operand.position->value, axis);
    }
    domain elements = input_;
    if (operand.layout != nullptr) {
      AXISFOLD_TRY(check_broadcast(call_.name, operand.memory.name, *operand.layout, layout_, input_, elements));
    }
    if (call_.streamed >= 0 && &operand == call_.inputs.begin() + call_.streamed) checked_.input = elements;

    const void* pointer = operand.memory.pointer;
    const bool is_in_place = call_.kind == call_kind::maps && elements.size() > 0 && pointer != nullptr &&
                             pointer == call_.outputs.begin()->memory.pointer;
    if (is_in_place) return check_in_place(operand, elements);
    add(operand.memory.spanning(elements));
    return {};
  }

  failure check_in_place(const operand_facts& operand, const domain& elements) const {
    if (!operand.has_output_type) {
      return misuse(call_.name,
                    "the output overlaps the input, and has another type; expected separate memory, or one type");
    }
    if (elements.has_strides_of(checked_.outputs[0])) return {};
    return misuse(call_.name, "the output with strides ", shape(checked_.outputs[0].strides, input_.rank),
                  " overlaps the input with strides ", shape(elements.strides, input_.rank),
                  "; expected separate memory, or axisfold::tensor(output, the input's layout)");
  }

  failure add_options() {
    const settings& options = checked_.options;
    const int64_t lines = checked_.outputs[0].size() == 0 ? 0 : input_.lines();
    if (const auto& given = options.lengths) {
      add({"lengths", given->per_line, given->element_bytes, given->element_bytes, lines});
    }
    if (const auto& given = options.line_scales) add(buffer::of("line_scales", given->per_line, lines, false));
    if (const auto& given = options.bias) AXISFOLD_TRY(add_broadcast("bias", *given));
    if (const auto& given = options.mask) AXISFOLD_TRY(add_broadcast("mask", *given));
    if (const auto& given = options.bit_mask) AXISFOLD_TRY(add_bit_mask(given->words, lines));
    if (const auto& given = options.workspace) {
      if (given->bytes > uint64_t{INT64_MAX}) {
        return misuse(call_.name, "a workspace of ", given->bytes, " bytes overflows; expected less than 2^63");
      }
      add({"workspace", given->memory, 1, 1, static_cast<int64_t>(given->bytes), true});
    }
    return {};
  }

  failure add_broadcast(const char* name, const untyped_tensor& given) {
    domain elements;
    AXISFOLD_TRY(check_broadcast(call_.name, name, *given.layout, layout_, input_, elements));
    add(buffer{name, given.data, given.element_bytes, given.element_bytes}.spanning(elements));
    return {};
  }

  failure add_bit_mask(const void* words, int64_t lines) {
    const int64_t needed = ceil_div(input_.length(), 32);
    const int64_t pitch = checked_.bit_pitch();
    if (pitch < needed || pitch > INT64_MAX / greater<int64_t>(lines, 1)) {
      return misuse(call_.name, "the bit_mask's pitch of ", pitch, " words is out of range for ", lines, " lines of ",
                    input_.length(), " elements; expected at least ", needed, ", and less than 2^63 words in all");
    }
    add({"bit_mask", words, 4, 4, lines == 0 || needed == 0 ? 0 : (lines - 1) * pitch + needed});
    return {};
  }

  const call_facts& call_;
  const view& layout_;
  request& checked_;
  const domain input_;  ///< With the strides of the call's shape.
  buffer buffers_[12];  ///< Four operands, six options and two outputs.
  int count_ = 0;
};

template <class Axes>
failure check_call(const call_facts& call, const view& layout, const Axes& reduced, request& checked) {
  AXISFOLD_TRY(check_axes(call.name, layout, reduced, checked));
  AXISFOLD_TRY(check_length(call, layout, checked));
  if (const double scale = checked.options.scale; !(scale > 0 && scale <= DBL_MAX)) {
    return misuse(call.name, "scale ", scale, " is out of range; expected a finite, positive number");
  }
  return memory_check(call, layout, checked).run();
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
