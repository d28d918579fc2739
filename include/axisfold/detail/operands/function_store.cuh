// The store that gives each element a function of it, into one output or several.
#pragma once

#include <axisfold/detail/device/stores.cuh>
#include <axisfold/detail/operands/extras.cuh>
#include <axisfold/detail/operands/output_set.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Out>
struct lone_output_store : store_base {
  static constexpr int output_bytes = sizeof(Out);
  static constexpr bool moves_vectors = fits_words<Out>;
  using output = Out;

  Out* data;
  bits_of<Out> filler_bits;

  explicit lone_output_store(Out* output, bits_of<Out> filler = 0) : data(output), filler_bits(filler) {}

  /// The output of an element that does not count. Any type that does not fit a word gets zeros.
  [[nodiscard]] AXISFOLD_DEVICE Out filler() const {
    if constexpr (fits_words<Out>) {
      return bit_cast<Out>(filler_bits);
    } else {
      return zeros<Out>();
    }
  }

  template <int Size, class Value>
  AXISFOLD_DEVICE static batch<Out, Size> convert_each(Value value) {
    return convert_batch<Out, Size>(value);
  }
};

template <class Set>
struct output_set_store : store_base {
  static constexpr int output_bytes = Set::widest_bytes;
  static constexpr bool moves_vectors = false;
  static constexpr int most_in_turn = 2;
  using output = typename Set::values;

  Set data;

  AXISFOLD_DEVICE static output filler() { return zeros<output>(); }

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

struct no_line_outputs {
  using values = pack<>;

  template <class Result>
  AXISFOLD_DEVICE static void write(int64_t /*number*/, const Result& /*result*/) {}
};

/// The base of a function that has no effect but its result.
struct pure_function {};

/// Gives each element `function(the line's result, the element, its extras...)`, in either of those two stores.
template <class Base, class Function, class Extras = pack<>, class LineOutputs = no_line_outputs>
struct function_store;

template <class Base, class Function, std::size_t... Places, class... Extras, class LineOutputs>
struct function_store<Base, Function, members<std::index_sequence<Places...>, Extras...>, LineOutputs> : Base {
  static constexpr bool maps = true;
  static constexpr bool has_extras = (!std::is_same_v<Extras, skipped> || ...);
  static constexpr bool has_line_outputs = !std::is_same_v<typename LineOutputs::values, pack<>>;
  static constexpr bool takes_any = std::is_base_of_v<pure_function, Function> && !has_extras;
  static constexpr bool uses_indices = has_extras;
  static constexpr int most_in_turn = has_extras ? 2 : Base::most_in_turn;

  Function function;
  LineOutputs line_outputs;
  pack<extra_reader<Extras>...> extras;

  function_store(const Base& outputs, const Function& function, const LineOutputs& line_outputs = {},
                 [[maybe_unused]] const pack<Extras...>& operands = {}, [[maybe_unused]] const domain& input = {})
      : Base(outputs),
        function(function),
        line_outputs(line_outputs),
        extras{{{member_at<Places>(operands), input}}...} {}

  /// A line's result, and then where the line starts in each extra.
  template <class Result>
  using line = pack<Result, typename extra_reader<Extras>::start...>;

  /// Every thread that maps a part of the line writes its line outputs, with the same bits. A segment's extras are
  /// those of its column.
  template <class Result>
  AXISFOLD_DEVICE line<Result> for_line(int64_t number, const Result& result, [[maybe_unused]] int64_t column) const {
    line_outputs.write(number, result);
    return member_pack(result, member_at<Places>(extras).start_of(column)...);
  }
  template <class Result>
  AXISFOLD_DEVICE line<Result> for_line(int64_t number, const Result& result) const {
    return for_line(number, result, number);
  }

  AXISFOLD_DEVICE void prefetch_extras([[maybe_unused]] int64_t number, [[maybe_unused]] int64_t index) const {
    (member_at<Places>(extras).prefetch_at(number, index), ...);
  }

  template <class Line, class Batch>
  AXISFOLD_DEVICE auto map(const Line& of_line, const Batch& elements, [[maybe_unused]] const places& at) const {
    return apply(member_at<0>(of_line), elements,
                 member_at<Places>(extras).template read<Batch::size>(member_at<Places + 1>(of_line), at)...);
  }

 private:
  template <class Result, class Batch, class... Values>
  AXISFOLD_DEVICE auto apply(const Result& result, const Batch& elements, const Values&... values) const {
    return Base::template convert_each<Batch::size>([&](int i) { return function(result, elements[i], values[i]...); });
  }
};

template <class Out, class Function>
function_store<lone_output_store<Out>, Function> element_store(Out* output, const Function& function,
                                                               bits_of<Out> filler = 0) {
  return {lone_output_store(output, filler), function};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
