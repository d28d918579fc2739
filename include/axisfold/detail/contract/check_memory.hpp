// Checks every tensor that a call reads or writes.
#pragma once

#include <axisfold/detail/contract/check_operands.hpp>
#include <axisfold/detail/contract/request.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Gathers all the memory of a call as it checks each tensor's layout, and then checks that memory.
class memory_check {
 public:
  memory_check(const call_facts& call, const view& layout, request& checked)
      : call_(call), layout_(layout), checked_(checked), input_(checked.input) {}

  failure run() {
    AXISFOLD_TRY(place_outputs());
    for (const operand_facts& operand : call_.inputs) AXISFOLD_TRY(add_input(operand, call_.kind == call_kind::maps));
    for (const operand_facts& operand : call_.extras) AXISFOLD_TRY(add_input(operand, /*may_be_in_place=*/false));
    AXISFOLD_TRY(add_options());
    for (int i = 0; i < output_count(); ++i) {
      if (output_at(i).memory.count != 0) add(output_at(i).memory.spanning(checked_.outputs[i]));
    }
    return check_buffers(call_.name, buffers_, count_);
  }

 private:
  void add(const buffer& memory) { buffers_[count_++] = memory; }

  [[nodiscard]] int output_count() const { return static_cast<int>(call_.outputs.size()); }
  [[nodiscard]] const operand_facts& output_at(int i) const { return call_.outputs.begin()[i]; }

  failure place_outputs() {
    for (int i = 0; i < output_count(); ++i) {
      const call_kind kind = output_at(i).is_per_line ? call_kind::totals : call_.kind;
      AXISFOLD_TRY(place_output(output_at(i), kind, checked_.outputs[i]));
    }
    if (output_count() == 1) checked_.outputs[1] = checked_.outputs[0];
    return {};
  }

  AXISFOLD_NO_INLINE failure place_output(const operand_facts& output, call_kind kind, domain& placed) const {
    if (const auto& given = checked_.options.segments; given && kind != call_kind::maps) {
      return place_by_segments(output, kind, given->count, placed);
    }
    bool dropped[max_rank] = {};
    domain result = input_;
    for (int i = 0; i < input_.rank; ++i) {
      const bool shrinks =
          kind == call_kind::fuses ? i == checked_.folded_axis : kind != call_kind::maps && input_.reduced[i];
      if (shrinks) result.extents[i] = kind == call_kind::ranks ? checked_.options.k : 1;
      dropped[i] = shrinks && kind != call_kind::ranks;
    }
    placed = result = result.dense();
    if (output.layout == nullptr) return {};
    return check_output(call_.name, output.memory.name, *output.layout, layout_, result, dropped, placed);
  }

  AXISFOLD_SELDOM failure place_by_segments(const operand_facts& output, call_kind kind, int64_t count,
                                            domain& placed) const {
    domain result = kind == call_kind::ranks ? input_.with_segments(count) : input_;
    result.extents[result.first_reduced_axis()] = kind == call_kind::ranks ? checked_.options.k : count;
    placed = result = result.dense();
    if (output.layout == nullptr) return {};
    return check_output(call_.name, output.memory.name, *output.layout, shape(result.extents, result.rank), result, {},
                        placed);
  }

  AXISFOLD_NO_INLINE failure add_input(const operand_facts& operand, bool may_be_in_place) {
    if (int axis = 0; operand.position != nullptr) {
      return check_axis(call_.name, layout_, operand.position->value, axis);
    }
    if (operand.memory.count == 0) return {};
    domain elements = input_;
    if (operand.layout != nullptr) {
      AXISFOLD_TRY(check_broadcast(call_.name, operand.memory.name, *operand.layout, layout_, input_, elements));
    }
    if (call_.streamed >= 0 && &operand == call_.inputs.begin() + call_.streamed) checked_.input = elements;

    for (int i = 0; may_be_in_place && elements.size() > 0 && i < output_count(); ++i) {
      const buffer& output = output_at(i).memory;
      // Where the first output is null too, the input gets the blame. A later one is a residual.
      const bool is_same = operand.memory.pointer == output.pointer && (output.pointer != nullptr || i > 0);
      if (is_same && output.count != 0 && !output_at(i).is_per_line) return check_in_place(operand, elements, i);
    }
    add(operand.memory.spanning(elements));
    return {};
  }

  failure check_in_place(const operand_facts& operand, const domain& elements, int output) const {
    if ((operand.outputs_of_its_type >> output & 1) == 0) {
      return misuse(call_.name,
                    "the output overlaps the input, and has another type; expected separate memory, or one type");
    }
    const domain& placed = checked_.outputs[output];
    if (elements.has_strides_of(placed)) return {};
    return misuse(call_.name, "the output with strides ", shape(placed.strides, input_.rank),
                  " overlaps the input with strides ", shape(elements.strides, input_.rank),
                  "; expected separate memory, or axisfold::tensor(output, the input's layout)");
  }

  failure add_options() {
    const settings& options = checked_.options;
    const bool is_idle = !options.shard && checked_.outputs[output_count() - 1].size() == 0;
    const int64_t lines = is_idle ? 0 : checked_.lines();
    if (const auto& given = options.segments) {
      add({"offsets", given->offsets, given->element_bytes, given->element_bytes,
           is_idle && input_.size() == 0 ? 0 : given->count + 1});
    }
    if (const auto& given = options.lengths) {
      add({"lengths", given->per_line, given->element_bytes, given->element_bytes, lines});
    }
    if (const auto& given = options.line_scales) add(buffer::of("line_scales", given->per_line, lines, false));
    if (const auto& given = options.bias) AXISFOLD_TRY(add_broadcast("bias", *given));
    if (const auto& given = options.mask) AXISFOLD_TRY(add_broadcast("mask", *given));
    if (const auto& given = options.bit_mask) AXISFOLD_TRY(add_bit_mask(given->words, lines));
    AXISFOLD_TRY(add_line_values("uniforms", options.uniforms));
    AXISFOLD_TRY(add_line_values("top_k", options.top_k));
    AXISFOLD_TRY(add_line_values("top_p", options.top_p));
    AXISFOLD_TRY(add_line_values("min_p", options.min_p));
    AXISFOLD_TRY(add_line_values("targets", options.targets));
    AXISFOLD_TRY(add_line_values("weights", options.weights));
    if (const untyped_values& given = options.class_weights; given.element_bytes != 0) {
      add({"class_weights", given.data, given.element_bytes, given.element_bytes, lines == 0 ? 0 : input_.length()});
    }
    if (const auto& given = options.shard) {
      add({"shard's memory", given->memory, 1, alignof(uint64_t),
           given->ranks * static_cast<int64_t>(part_bytes(lines)), true});
    }
    if (const auto& given = options.workspace) {
      if (given->bytes > uint64_t{INT64_MAX}) {
        return misuse(call_.name, "a workspace of ", given->bytes, " bytes overflows; expected less than 2^63");
      }
      add({"workspace", given->memory, 1, 1, static_cast<int64_t>(given->bytes), true});
    }
    return {};
  }

  AXISFOLD_NO_INLINE failure add_broadcast(const char* name, const untyped_tensor& given) {
    domain elements;
    AXISFOLD_TRY(check_broadcast(call_.name, name, *given.layout, layout_, input_, elements));
    add(buffer{name, given.data, given.element_bytes, given.element_bytes}.spanning(elements));
    return {};
  }

  failure add_line_values(const char* name, const untyped_values& given) {
    if (!given.is_per_line()) return {};
    domain lines;
    AXISFOLD_TRY(check_line_layout(call_.name, name, given.layout, input_, lines));
    add(buffer{name, given.data, given.element_bytes, given.element_bytes}.spanning(lines));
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
  const domain input_;                                          ///< With the strides of the call's shape.
  buffer buffers_[max_map_operands + 3 * max_group_size + 14];  ///< With the extras, the outputs and 14 options.
  int count_ = 0;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
