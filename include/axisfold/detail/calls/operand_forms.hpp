// The second form of each device call, in which the input may be a tensor or a map, and each output a tensor. It is an
// overload of its own, because callers may name the first form's element type as a template argument.
#pragma once

#include <axisfold/detail/calls/inputs.hpp>
#include <axisfold/detail/calls/wrapped_pointers.hpp>

#define AXISFOLD_OPERAND_FORM(call)                                                                         \
  template <class Input, class Output, class... Options, detail::if_operands<Input, Output> = 0>            \
  detail::outcome<Options...> call(Input x, Output output, const detail::view& layout, const axes& reduced, \
                                   cudaStream_t stream = nullptr, const Options&... options) {              \
    return detail::device_call(detail::calls::call, stream, options...).run(layout, reduced, x, output);    \
  }                                                                                                         \
  AXISFOLD_REFUSE_WRAPPED_POINTERS(call)

#define AXISFOLD_OPERAND_FORM_FOR_TWO(call)                                                                          \
  template <class Input, class First, class Second, class... Options, detail::if_operands<Input, First, Second> = 0> \
  detail::outcome<Options...> call(Input x, First first, Second second, const detail::view& layout,                  \
                                   const axes& reduced, cudaStream_t stream = nullptr, const Options&... options) {  \
    return detail::device_call(detail::calls::call, stream, options...).run(layout, reduced, x, first, second);      \
  }                                                                                                                  \
  AXISFOLD_REFUSE_WRAPPED_POINTERS(call)
