// What the checks of a call at run time are given, and what they hand on. They know its tensors by their sizes, and no
// types.
#pragma once

#include <axisfold/detail/contract/arrays.hpp>
#include <axisfold/detail/contract/catalog.hpp>
#include <axisfold/detail/contract/check_buffers.hpp>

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
  /// They have the call's axes, and extent 1 where the call drops one. A lone output is in the first two places.
  domain outputs[2 * max_group_size] = {};

  /// The input, with one element in the place of each folded line.
  [[nodiscard]] domain folded() const { return folded_axis < 0 ? input : input.first_along(folded_axis); }
  /// With segments, each of the input's lines is cut into several.
  [[nodiscard]] int64_t lines() const { return input.lines() * (options.segments ? options.segments->count : 1); }
  /// The index that a line's first element has, where that is a shard of a longer one.
  [[nodiscard]] int64_t first_index() const { return options.shard ? options.shard->offset : 0; }

  /// Whether a call that maps, and has nothing for its lines, has nothing to do.
  [[nodiscard]] bool is_idle() const { return input.size() == 0 && !options.shard; }
  [[nodiscard]] bool has_dense_outputs() const { return outputs[0].is_dense() && outputs[1].is_dense(); }
  /// The words from one line of the bit mask to the next.
  [[nodiscard]] int64_t bit_pitch() const {
    return options.bit_mask && options.bit_mask->has_pitch ? options.bit_mask->pitch : ceil_div(input.length(), 32);
  }
};

/// What the checks need to know of an input's operand, or of an output.
struct operand_facts {
  buffer memory;                 ///< Its count is 0 for a coordinate and for what is skipped, and otherwise 1.
  const view* layout = nullptr;  ///< Null for a pointer.
  const coordinate* position = nullptr;
  uint32_t outputs_of_its_type = 0;  ///< For an operand, a bit for each.
  bool is_per_line = false;          ///< For an output, as its role says.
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
  std::initializer_list<operand_facts> extras;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
