// The run-time checks of each family of calls. The device calls and the host reference share them.
#pragma once

#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/host/tensor.hpp>
#include <cfloat>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A range of elements that a call touches.
struct buffer {
  const char* name = "";
  const void* pointer = nullptr;
  int64_t element_bytes = 1;
  int64_t count = 0;
  bool written = false;
  int64_t first = 0;  ///< Below 0 where strides are negative.

  [[nodiscard]] std::uintptr_t begin() const {
    return reinterpret_cast<std::uintptr_t>(pointer) + static_cast<std::uintptr_t>(first * element_bytes);
  }
  [[nodiscard]] std::uintptr_t end() const { return begin() + static_cast<std::uintptr_t>(count * element_bytes); }
};

template <class T>
buffer input_buffer(const T* x, const tensor& input) {
  return {"input", x, sizeof(T), input.size() == 0 ? 0 : input.highest - input.lowest + 1, false, input.lowest};
}

template <class T>
buffer output_buffer(const char* name, const T* pointer, int64_t count) {
  return {name, pointer, sizeof(T), std::is_same_v<T, unwanted> ? 0 : count, true};
}

inline void check_buffer(const char* call, const buffer& it) {
  if (it.count > INT64_MAX / it.element_bytes) {
    misuse(call, "the ", it.name, " spans ", it.count, " elements of ", it.element_bytes,
           " bytes, which overflows; expected less than 2^63 bytes");
  }
  if (it.pointer == nullptr) {
    misuse(call, "the ", it.name, " pointer is null; expected memory for ", it.count, " elements");
  }
  if (it.begin() % static_cast<std::uintptr_t>(it.element_bytes) != 0) {
    misuse(call, "the ", it.name, " pointer ", it.pointer, " is misaligned; expected a multiple of ", it.element_bytes);
  }
}

inline void check_buffers(const char* call, std::initializer_list<buffer> buffers) {
  for (const buffer* it = buffers.begin(); it != buffers.end(); ++it) {
    if (it->count == 0) continue;
    check_buffer(call, *it);
    for (const buffer* other = buffers.begin(); other != it; ++other) {
      const bool overlap = other->count > 0 && it->begin() < other->end() && other->begin() < it->end();
      if (overlap && (it->written || other->written)) {
        misuse(call, "the ", it->name, " at ", it->pointer, " overlaps the ", other->name, " at ", other->pointer,
               "; expected separate memory");
      }
    }
  }
}

/// Checks the options' values, and all the memory of a call with one input and up to two outputs.
inline void check_operands(const char* call, const settings& options, int64_t lines, const buffer& input,
                           const buffer& output, const buffer& second_output = {}) {
  if (!(options.scale > 0 && options.scale <= DBL_MAX)) {
    misuse(call, "scale ", options.scale, " is out of range; expected a finite, positive number");
  }
  buffer lengths;
  buffer scales;
  buffer scratch;
  if (const auto& given = options.lengths) lengths = {"lengths", given->per_line, given->element_bytes, lines};
  if (const auto& given = options.line_scales) scales = {"line_scales", given->per_line, sizeof(float), lines};
  if (const auto& given = options.workspace) {
    if (given->bytes > uint64_t{INT64_MAX}) {
      misuse(call, "a workspace of ", given->bytes, " bytes overflows; expected less than 2^63");
    }
    scratch = {"workspace", given->memory, 1, static_cast<int64_t>(given->bytes), true};
  }
  check_buffers(call, {input, lengths, scales, scratch, output, second_output});
}

inline tensor check_lines(const char* call, const view& layout, const axes& reduced, const settings& options) {
  const tensor input = check_view(call, layout, reduced);
  const int64_t axis_count = reduced.all() ? input.rank : reduced.size();
  if (options.lengths && axis_count != 1) {
    misuse(call, "lengths were given with ", axis_count, " reduced axes; expected one");
  }
  return input;
}

template <class Index>
void check_has_extreme(const char* call, const view& layout, int64_t length) {
  if (length == 0) {
    misuse(call, "a reduced axis of shape ", layout.extents, " is empty; expected an extent of at least 1");
  }
  if (is_index<Index> && sizeof(Index) == 4 && length - 1 > INT32_MAX) {
    misuse(call, "a 32-bit index is too narrow for lines of ", length, " elements; expected a 64-bit index");
  }
}

/// For calls that pick one element of each line. Either output may be no_output.
template <class T, class Value, class Index>
tensor check_extremum(const char* call, const T* x, const Value* value, const Index* index, const view& layout,
                      const axes& reduced, const settings& options) {
  const tensor input = check_lines(call, layout, reduced, options);
  check_has_extreme<Index>(call, layout, input.length());
  check_operands(call, options, input.lines(), input_buffer(x, input), output_buffer("value", value, input.lines()),
                 output_buffer("index", index, input.lines()));
  return input;
}

template <class T, class Key>
tensor check_keys(const char* call, const T* x, const Key* keys, const view& layout, const axes& reduced,
                  const settings& options) {
  const tensor input = check_lines(call, layout, reduced, options);
  if (options.index_offset < 0 || options.index_offset > INT32_MAX - input.length()) {
    misuse(call, "index_offset ", options.index_offset, " is out of range for lines of ", input.length(),
           " elements; expected 0 <= offset and offset + extent < 2^31");
  }
  check_operands(call, options, input.lines(), input_buffer(x, input), output_buffer("keys", keys, input.lines()));
  return input;
}

template <class Key, class Index>
void check_decoding(const char* call, const Key* keys, const Index* index, int64_t count) {
  if (count < 0) misuse(call, "the count ", count, " is negative; expected 0 or more");
  check_buffers(call, {{"keys", keys, sizeof(Key), count}, output_buffer("index", index, count)});
}

template <class T, class Out>
tensor check_logsumexp(const char* call, const T* x, const Out* value, const view& layout, const axes& reduced,
                       const settings& options) {
  const tensor input = check_lines(call, layout, reduced, options);
  check_operands(call, options, input.lines(), input_buffer(x, input), output_buffer("value", value, input.lines()));
  return input;
}

template <class T, class Out>
tensor check_softmax(const char* call, const T* x, const Out* y, const view& layout, const axes& reduced,
                     const settings& options) {
  const tensor input = check_lines(call, layout, reduced, options);
  const bool in_place = x != nullptr && static_cast<const void*>(x) == y && input.size() > 0;
  if (in_place && !std::is_same_v<T, Out>) {
    misuse(call, "the output overlaps the input, and has a wider type; expected separate memory, or one type");
  }
  if (in_place && !input.is_dense()) {
    misuse(call, "the output is dense, so it overlaps the input of shape ", layout.extents, " with strides ",
           layout.strides, " without being in place; expected separate memory, or for padded rows the pitch as the ",
           "extent, with lengths");
  }
  check_operands(call, options, input.size() == 0 ? 0 : input.lines(), in_place ? buffer{} : input_buffer(x, input),
                 output_buffer("output", y, input.size()));
  return input;
}

/// A fused call's input, and its two axes counted from the front.
struct fused_tensor {
  tensor input;
  int folded_axis;
  int softmax_axis;

  /// The softmax's view of the input: each of its elements stands for the extreme of a line that starts there.
  [[nodiscard]] tensor extremes() const { return input.first_along(folded_axis).reducing(softmax_axis); }
};

template <class T, class Out>
fused_tensor check_fused(const char* call, const T* x, const Out* y, const view& layout, reduce_axis folded,
                         softmax_axis normalized, const settings& options) {
  const fused_tensor fused{check_view(call, layout), check_axis(call, layout, folded.value),
                           check_axis(call, layout, normalized.value)};
  if (fused.folded_axis == fused.softmax_axis) {
    misuse(call, "reduce_axis ", folded.value, " and softmax_axis ", normalized.value, " are the same axis of shape ",
           layout.extents, "; expected different axes");
  }
  check_has_extreme<unwanted>(call, layout, fused.input.extents[fused.folded_axis]);
  check_operands(call, options, 0, input_buffer(x, fused.input), output_buffer("output", y, fused.extremes().size()));
  return fused;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
