// Checks any call against its description. The device calls and the reference share this.
#pragma once

#include <axisfold/detail/calls/catalog.hpp>
#include <axisfold/detail/calls/check_view.hpp>
#include <cfloat>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct fused_axes {
  reduce_axis folded;
  softmax_axis normalized;
};

/// A call's arguments other than its tensors, once they have been checked.
struct request {
  settings options;
  domain input;          ///< In a fused call, the softmax's axis is the one that is marked as reduced.
  int folded_axis = -1;  ///< And this is the other one.

  /// The input, with one element in the place of each folded line.
  [[nodiscard]] domain folded() const { return folded_axis < 0 ? input : input.first_along(folded_axis); }
};

/// Memory that a call touches.
struct buffer {
  const char* name = "";
  const void* pointer = nullptr;
  int64_t element_bytes = 1;
  int64_t alignment = 1;
  int64_t count = 0;
  bool written = false;
  int64_t first = 0;  ///< This is below 0 where strides are negative.

  template <class T>
  static buffer of(const char* name, const T* pointer, int64_t count, bool written) {
    return {name, pointer, sizeof(T), alignof(T), count, written};
  }

  [[nodiscard]] std::uintptr_t begin() const {
    return reinterpret_cast<std::uintptr_t>(pointer) + static_cast<std::uintptr_t>(first * element_bytes);
  }
  [[nodiscard]] std::uintptr_t end() const { return begin() + static_cast<std::uintptr_t>(count * element_bytes); }
};

inline failure check_buffer(const char* call, const buffer& memory) {
  if (memory.count > INT64_MAX / memory.element_bytes) {
    return misuse(call, "the ", memory.name, " spans ", memory.count, " elements of ", memory.element_bytes,
                  " bytes, which overflows; expected less than 2^63 bytes");
  }
  if (memory.pointer == nullptr) {
    return misuse(call, "the ", memory.name, " pointer is null; expected memory for ", memory.count, " elements");
  }
  if (memory.begin() % static_cast<std::uintptr_t>(memory.alignment) != 0) {
    return misuse(call, "the ", memory.name, " pointer ", memory.pointer, " is misaligned; expected a multiple of ",
                  memory.alignment);
  }
  return {};
}

inline failure check_buffers(const char* call, std::initializer_list<buffer> buffers) {
  for (const buffer* next = buffers.begin(); next != buffers.end(); ++next) {
    if (next->count == 0) continue;
    AXISFOLD_TRY(check_buffer(call, *next));
    for (const buffer* other = buffers.begin(); other != next; ++other) {
      const bool overlap = other->count > 0 && next->begin() < other->end() && other->begin() < next->end();
      if (overlap && (next->written || other->written)) {
        return misuse(call, "the ", next->name, " at ", next->pointer, " overlaps the ", other->name, " at ",
                      other->pointer, "; expected separate memory");
      }
    }
  }
  return {};
}

inline failure check_axes(const char* call, const view& layout, const axes& reduced, request& checked) {
  AXISFOLD_TRY(check_view(call, layout, reduced, checked.input));
  const int64_t axis_count = reduced.all() ? checked.input.rank : reduced.size();
  if (checked.options.lengths && axis_count != 1) {
    return misuse(call, "lengths were given with ", axis_count, " reduced axes; expected one");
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

/// What the checks need to know of a call's description and types.
struct call_facts {
  const char* name;
  call_kind kind;
  bool has_narrow_index;
  bool makes_keys;
  bool keeps_type;  ///< The outputs have the input's element type.
  buffer input;
  buffer outputs[2];  ///< Their count is 1 if they are wanted, and otherwise 0.
};

inline failure check_length(const call_facts& call, const view& layout, const request& checked) {
  const int64_t length =
      call.kind == call_kind::fuses ? checked.input.extents[checked.folded_axis] : checked.input.length();
  const int64_t offset = checked.options.index_offset;
  if (length == 0 && (call.kind == call_kind::picks || call.kind == call_kind::fuses)) {
    return misuse(call.name, "a reduced axis of shape ", layout.extents, " is empty; expected an extent of at least 1");
  }
  if (call.has_narrow_index && length - 1 > INT32_MAX) {
    return misuse(call.name, "a 32-bit index is too narrow for lines of ", length,
                  " elements; expected a 64-bit index");
  }
  if (call.makes_keys && (offset < 0 || offset > INT32_MAX - length)) {
    return misuse(call.name, "index_offset ", offset, " is out of range for lines of ", length,
                  " elements; expected 0 <= offset and offset + extent < 2^31");
  }
  return {};
}

inline failure check_in_place(const call_facts& call, const view& layout, const domain& input) {
  if (!call.keeps_type) {
    return misuse(call.name,
                  "the output overlaps the input, and has another type; expected separate memory, or one type");
  }
  if (!input.is_dense()) {
    return misuse(call.name, "the output is dense, so it overlaps the input of shape ", layout.extents,
                  " with strides ", layout.strides,
                  " without being in place; expected separate memory, or for padded rows the pitch as ",
                  "the extent, with lengths");
  }
  return {};
}

/// Checks the options' values, and all the memory of the call.
inline failure check_memory(call_facts call, const view& layout, const request& checked) {
  const settings& options = checked.options;
  const domain& input = checked.input;
  if (!(options.scale > 0 && options.scale <= DBL_MAX)) {
    return misuse(call.name, "scale ", options.scale, " is out of range; expected a finite, positive number");
  }
  const bool maps = call.kind == call_kind::maps || call.kind == call_kind::fuses;
  const int64_t results = maps ? checked.folded().size() : input.lines();
  for (buffer& output : call.outputs) output.count *= results;
  call.input.first = input.lowest;
  call.input.count = input.size() == 0 ? 0 : input.highest - input.lowest + 1;
  if (call.kind == call_kind::maps && results > 0 && call.input.pointer != nullptr &&
      call.input.pointer == call.outputs[0].pointer) {
    AXISFOLD_TRY(check_in_place(call, layout, input));
    call.input.count = 0;
  }

  const int64_t lines = results == 0 ? 0 : input.lines();
  buffer lengths;
  buffer scales;
  buffer scratch;
  if (const auto& given = options.lengths) {
    lengths = {"lengths", given->per_line, given->element_bytes, given->element_bytes, lines};
  }
  if (const auto& given = options.line_scales) scales = buffer::of("line_scales", given->per_line, lines, false);
  if (const auto& given = options.workspace) {
    if (given->bytes > uint64_t{INT64_MAX}) {
      return misuse(call.name, "a workspace of ", given->bytes, " bytes overflows; expected less than 2^63");
    }
    scratch = {"workspace", given->memory, 1, 1, static_cast<int64_t>(given->bytes), true};
  }
  return check_buffers(call.name, {call.input, lengths, scales, scratch, call.outputs[0], call.outputs[1]});
}

/// Whether a call takes those element types. Where it does not, the compiler has been given one message.
template <class Call, class T, class... Outs>
inline constexpr bool takes_types = suit<T>(typename Call::roles{}, type_list<T, Outs...>{});

template <class... Roles, class T, class... Outs>
call_facts facts_of(const char* name, call_kind kind, type_list<Roles...> /*roles*/, const T* x,
                    const Outs*... outputs) {
  return {name,
          kind,
          ((std::is_same_v<Roles, index_role> && sizeof(Outs) == 4) || ...),
          (std::is_same_v<Roles, key_role> || ...),
          (std::is_same_v<T, Outs> && ...),
          buffer::of("input", x, 0, false),
          {buffer::of(Roles::name, outputs, Roles::may_be_null && outputs == nullptr ? 0 : 1, true)...}};
}

/// `checked` has its options already.
template <class Call, class Axes, class T, class... Outs>
failure validate(const Call& call, const view& layout, const Axes& reduced, request& checked, const T* x,
                 const Outs*... outputs) {
  const call_facts facts = facts_of(call.name, Call::kind, typename Call::outputs{}, x, outputs...);
  AXISFOLD_TRY(check_axes(call.name, layout, reduced, checked));
  AXISFOLD_TRY(check_length(facts, layout, checked));
  return check_memory(facts, layout, checked);
}

template <class Key, class Index>
inline constexpr bool takes_decoding = suit<Key>(type_list<key_role, index_role>{}, type_list<Key, Index>{});

template <class Key, class Index>
failure validate_decoding(const Key* keys, const Index* index, int64_t count) {
  const char* call = "indices_from_keys";
  if (count < 0) return misuse(call, "the count ", count, " is negative; expected 0 or more");
  return check_buffers(call, {buffer::of("keys", keys, count, false), buffer::of("index", index, count, true)});
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
