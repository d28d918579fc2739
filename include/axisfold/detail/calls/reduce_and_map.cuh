// Runs an operator and a function with any outputs, extra operands and line outputs. It is all made of an operator and
// a store, so the kernels know of none of those.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/contract/output_forms.hpp>
#include <axisfold/detail/operands/extras.cuh>
#include <axisfold/detail/operands/output_set.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A line's result, with the number that the store needs to find its extra operands.
template <class Result>
struct numbered {
  Result result;
  int64_t number;
};

template <class Op, class Outputs>
struct recording_line : Op {
  const Outputs* line_outputs;  ///< They stay in the kernel's argument.
  int64_t number;

  /// Every thread that maps a part of the line writes its line outputs, with the same bits.
  [[nodiscard]] AXISFOLD_DEVICE numbered<result_of<Op>> finish(const typename Op::state& total, int64_t count) const {
    const auto result = Op::finish(total, count);
    line_outputs->write(number, result);
    return {result, number};
  }
};

/// Makes an operator write its results as it finishes, and number them.
template <class Op, class Outputs>
struct recording {
  Op op;
  Outputs line_outputs;

  [[nodiscard]] AXISFOLD_DEVICE recording_line<Op, Outputs> for_line(int64_t number) const {
    return {op, &line_outputs, number};
  }
};

template <class Op, class Outputs>
recording<masked<Op>, Outputs> with_mask(const recording<Op, Outputs>& given) {
  return {with_mask(given.op), given.line_outputs};
}

template <class Out>
struct lone_output_store : store_base {
  static constexpr int output_bytes = sizeof(Out);
  static constexpr bool moves_vectors = fits_words<Out>;
  using output = Out;

  Out* data;

  explicit lone_output_store(Out* output) : data(output) {}

  template <int Size, class Value>
  AXISFOLD_DEVICE static batch<Out, Size> convert_each(Value value) {
    return convert_batch<Out, Size>(value);
  }
};

template <class Set>
struct output_set_store : store_base {
  static constexpr int output_bytes = Set::widest_bytes;
  static constexpr bool moves_vectors = false;
  using output = typename Set::values;

  Set data;

  template <int Size, class Value>
  AXISFOLD_DEVICE static batch<output, Size> convert_each(Value value) {
    return Set::template convert_each<Size>(value);
  }

  /// The store gets a line's number as its destination, since the call is told of no strides.
  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, const destination& to, Read /*read*/) const {
    data.write(to.first, result);
  }
};

/// Gives each element `function(the line's result, the element, its extras...)`, in either of those two stores.
template <class Base, class Function, class Extras>
struct function_store;

template <class Base, class Function, std::size_t... Places, class... Extras>
struct function_store<Base, Function, members<std::index_sequence<Places...>, Extras...>> : Base {
  static constexpr bool maps = true;
  static constexpr bool uses_indices = (!std::is_same_v<Extras, skipped> || ...);

  Function function;
  pack<extra_reader<Extras>...> extras;

  function_store(const Base& outputs, const Function& function, [[maybe_unused]] const pack<Extras...>& operands,
                 [[maybe_unused]] const domain& input)
      : Base(outputs), function(function), extras{{{member_at<Places>(operands), input}}...} {}

  AXISFOLD_DEVICE static typename Base::output filler() { return zeros<typename Base::output>(); }

  template <class Result, class Batch>
  AXISFOLD_DEVICE auto map(const numbered<Result>& line, const Batch& elements,
                           [[maybe_unused]] const places& at) const {
    return apply(line.result, elements, member_at<Places>(extras).template read<Batch::size>(line.number, at)...);
  }

  template <class Result, class Batch>
  AXISFOLD_DEVICE auto map(const Result& result, const Batch& elements, const places& /*at*/) const {
    return apply(result, elements);
  }

 private:
  template <class Result, class Batch, class... Values>
  AXISFOLD_DEVICE auto apply(const Result& result, const Batch& elements, const Values&... values) const {
    return Base::template convert_each<Batch::size>([&](int i) { return function(result, elements[i], values[i]...); });
  }
};

/// `placed` has the domain of each of the outputs, which have a value for each line.
template <class Pointers>
output_set<Pointers> outputs_by_line(const Pointers& outputs, const domain* placed) {
  return {outputs, [&](std::size_t place) { return placed[place]; }};
}

template <names_strategy Strategy, class Input, class Op, class Pointers>
failure reduce_into(const reducer<Strategy>& lines, const Input& x, const Op& op, const output_set<Pointers>& outputs) {
  return lines.reduce(x, op, output_set_store<output_set<Pointers>>{{}, outputs});
}

/// Where the outputs have the same strides, kernels walk those. Otherwise they walk a dense layout, and each output
/// finds its own offsets from that. `lines` gets the layout to walk.
template <std::size_t... Places, class... Outs>
auto outputs_by_element(const members<std::index_sequence<Places...>, Outs*...>& outputs, const request& call,
                        request& lines) {
  const bool are_wanted[] = {(member_at<Places>(outputs) != nullptr)...};
  const domain* shared = nullptr;
  bool are_alike = true;
  for (const std::size_t place : {Places...}) {
    if (!are_wanted[place]) continue;
    if (shared == nullptr) shared = &call.outputs[place];
    are_alike = are_alike && call.outputs[place].has_strides_of(*shared);
  }
  lines.outputs[0] = are_alike && shared != nullptr ? *shared : call.input.dense();
  using set = output_set<pack<Outs*...>>;
  const auto elements_of = [&](std::size_t place) { return are_alike ? domain{1, {2}} : call.outputs[place]; };
  return output_set_store<set>{{}, set(outputs, elements_of)};
}

/// `outputs` are sorted_outputs, and `extras` is a pack.
template <class Reducer, class Input, class Op, class Function, class Extras, class Sorted>
failure reduce_and_map(const Reducer& call, const Input& x, const Op& op, const Function& function,
                       const Extras& extras, const Sorted& outputs) {
  constexpr bool has_line_outputs = !std::is_empty_v<decltype(outputs.per_line)>;
  auto per_line = outputs_by_line(outputs.per_line, call.outputs + outputs.first_count);
  if constexpr (has_line_outputs) {
    if (call.input.length() == 0) {  // Empty lines have no elements to carry their results.
      reducer<names_strategy::yes> empty{call, call.stream};
      empty.options.strategy = strategy_kind::thread_per_output;
      return reduce_into(empty, static_cast<const element_of<Input>*>(nullptr), op, per_line);
    }
  }

  reducer<Reducer::strategy> lines{call, call.stream};
  auto target = [&] {
    if constexpr (Sorted::are_group) return outputs_by_element(outputs.first, call, lines);
    if constexpr (!Sorted::are_group) return lone_output_store{member_at<0>(outputs.first)};
  }();
  lines.outputs[1] = lines.outputs[0];
  const function_store<decltype(target), Function, Extras> store(target, function, extras, call.input);
  if constexpr (has_line_outputs || !std::is_same_v<Extras, pack<>>) {
    return lines.reduce(x, recording<Op, decltype(per_line)>{op, per_line}, store);
  } else {
    return lines.reduce(x, op, store);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
