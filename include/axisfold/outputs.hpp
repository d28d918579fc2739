// Several outputs in the place of one, and the options that give a call further tensors to store from or to. Plain C++.
//
// These types only carry pointers and numbers. The call that receives them checks them.
#pragma once

#include <axisfold/operands.hpp>

namespace axisfold {
namespace detail {

/// The element of an output that was given as `nullptr`, and the value of an operand that was left out.
struct skipped {};

/// An option that reaches its call by its type, and has no part in the settings.
struct typed_option : option {};

template <class... Outputs>
struct output_group {
  explicit output_group(const Outputs&... each) : arrays{{each}...} {}

  pack<std::conditional_t<std::is_null_pointer_v<Outputs>, skipped*, Outputs>...> arrays;
};

}  // namespace detail

/// The output of reduce or reduce_map: up to 4 pointers or tensors, of any types. The result, or what the function
/// returns, is then an aggregate whose members go to them in order. A null pointer skips its member.
///
/// In reduce_map, each may be in place on an operand of the input's map.
template <class... Outputs>
struct outputs : detail::output_group<Outputs...> {
  explicit outputs(Outputs... each) : detail::output_group<Outputs...>(each...) {}
};

/// reduce_map and the norms: also writes each line's result, as `outputs` would in reduce.
template <class... Outputs>
// NOLINTNEXTLINE(misc-multiple-inheritance): the second base is only a mark.
struct line_outputs : detail::output_group<Outputs...>, detail::typed_option {
  explicit line_outputs(Outputs... each) : detail::output_group<Outputs...>(each...) {}
};

/// reduce_map: its function becomes `function(result, element, a value of each operand...)`. The operands are those
/// that a map takes, and up to 4 read memory. The operator does not see them, so they are read only while storing.
template <class... Operands>
struct with : detail::typed_option {
  explicit with(Operands... each) : operands{{each}...} {}

  detail::pack<Operands...> operands;
};

/// The norms: a factor for each normalized element. It broadcasts as a tensor does, and has the input's type or float.
template <class T>
struct weight : detail::typed_option {
  weight(const T* data, const detail::view& layout) : values(data, layout) {}

  tensor<const T> values;
};

/// The norms: it is added after the weight, and has the same rules.
template <class T>
struct shift : detail::typed_option {
  shift(const T* data, const detail::view& layout) : values(data, layout) {}

  tensor<const T> values;
};

/// The norms: the input is added to this in place, and the norm is that of the sum as it was stored. It has the input's
/// type, and is a tensor, or a pointer that is laid out as the call's shape says.
template <class Array>
// NOLINTNEXTLINE(misc-multiple-inheritance): the second base is only a mark.
struct residual : detail::output_group<Array>, detail::typed_option {
  explicit residual(Array sum) : detail::output_group<Array>(sum) {}
};

}  // namespace axisfold
