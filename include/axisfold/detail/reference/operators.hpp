// The reference's loops for a caller's operator, and for the norms.
#pragma once

#include <axisfold/detail/contract/norm_forms.hpp>
#include <axisfold/detail/reference/operands.hpp>
#include <axisfold/detail/reference/sums.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

template <class Op, class T>
typename finished<Op>::type fold(const Op& op, const line<T>& values, const request& call) {
  using state = typename Op::state;
  state own = op.identity();
  for (int64_t i = 0; i < values.count(); ++i) {
    own = op.combine(own, op.lift(values[i], call.first_index() + values.index_of(i)));
  }
  const state total =
      over_ranks(call, values.number, own, [&](const state& a, const state& b) -> state { return op.combine(a, b); });
  if constexpr (has_finish<Op>) {
    return op.finish(total, over_ranks<sizeof(state)>(call, values.number, values.count()));
  } else {
    return total;
  }
}

/// What is outside all segments has no line outputs, and an offset of -1 for them.
template <class Out, class Value>
void store_if_wanted([[maybe_unused]] Out* output, [[maybe_unused]] int64_t offset,
                     [[maybe_unused]] const Value& value) {
  if constexpr (!std::is_same_v<Out, skipped>) {
    if (output != nullptr && offset >= 0) store_result(output[offset], value);
  }
}

template <std::size_t... Places, class... Outs, class Value>
void store_members([[maybe_unused]] const members<std::index_sequence<Places...>, Outs*...>& outputs,
                   [[maybe_unused]] int64_t offset, const Value& value) {
  [[maybe_unused]] const auto each = members_for<Outs...>(value);
  (store_if_wanted(member_at<Places>(outputs), offset, member_at<Places>(each)), ...);
}

template <std::size_t... Places, class... Outs>
void store_zeros(const members<std::index_sequence<Places...>, Outs*...>& outputs, int64_t offset) {
  const auto clear = [&](auto* output) {
    if (output != nullptr) std::memset(static_cast<void*>(output + offset), 0, sizeof *output);
  };
  (clear(member_at<Places>(outputs)), ...);
}

template <class Op, class Role, class... Roles, class T, class... Outs>
void compute(const reduce_call<Op, Role, Roles...>& described, const request& call, const T* x, Outs*... outputs) {
  if constexpr (reduces<Op, T, Role::may_be_null, pack<Outs*...>>()) {
    for_each_line(x, call, [&](const line<T>& values) {
      store_members(member_pack(outputs...), values.number, fold(described.op, values, call));
    });
  }
}

/// Stores `function(element, its extras...)` for each element of a line.
template <class T, class Extras, class Outputs, class Function>
void map_line(const line<T>& values, const request& call, const Extras& extras, const Outputs& outputs,
              Function function) {
  for_each_element(values, call, [&](const T* element, int64_t dense) {
    if (element == nullptr) return store_zeros(outputs, dense);
    const auto with_element = [&](const auto&... more) { return function(*element, more...); };
    store_members(outputs, dense, evaluate(with_element, extras, call.input, coordinates(call.input, dense)));
  });
}

template <class Op, class Function, class Places, class... Extras, class... Roles, class T, class... Outs>
void compute(const reduce_map_call<Op, Function, members<Places, Extras...>, Roles...>& described, const request& call,
             const T* x, Outs*... outputs) {
  auto sorted = sort_outputs(type_list<Roles...>{}, outputs...);
  if constexpr (reduces_and_maps<Op, Function, T, decltype(sorted), Extras...>()) {
    if (call.is_idle() && call.outputs[sizeof...(Outs) - 1].size() == 0) return;
    for_each_line<true>(x, call, [&](const line<T>& values) {
      const auto result = fold(described.op, values, call);
      store_members(sorted.per_line, values.number, result);
      map_line(values, call, described.extras, sorted.first,
               [&](const T& element, const auto&... more) { return described.function(result, element, more...); });
    });
  }
}

struct two_numbers {
  double first;
  double second;
};

template <class Extra>
double number_or([[maybe_unused]] const Extra& value, [[maybe_unused]] double otherwise) {
  if constexpr (std::is_same_v<Extra, skipped>) {
    return otherwise;
  } else {
    return number_of(value);
  }
}

class standard_scores {
 public:
  standard_scores(const spread& found, double epsilon) : found_(found) {
    if (found.count == 0) return;
    factor = static_cast<double>(1 / std::sqrt(found.squares / static_cast<long double>(found.count) + epsilon));
  }

  [[nodiscard]] double of(long double x) const {
    return static_cast<double>((x - found_.first - found_.shift) * factor);
  }

  [[nodiscard]] double mean() const { return found_.mean(); }

  double factor = nan;

 private:
  spread found_;
};

template <bool Centers, class Extras, class... Roles, class T, class... Outs>
void compute(const norm_call<Centers, Extras, Roles...>& described, const request& call, const T* x, Outs*... outputs) {
  if (call.is_idle() && call.outputs[sizeof...(Outs) - 1].size() == 0) return;
  const auto sorted = sort_outputs(type_list<Roles...>{}, outputs...);
  for_each_line<true>(x, call, [&](const line<T>& values) {
    const standard_scores scores(spread::of(values, call, Centers), call.options.epsilon);
    if constexpr (Centers) store_members(sorted.per_line, values.number, two_numbers{scores.mean(), scores.factor});
    if constexpr (!Centers) store_members(sorted.per_line, values.number, scores.factor);
    map_line(values, call, described.extras, sorted.first,
             [&](const T& element, const auto& weight, const auto& shift) {
               const double y = scores.of(number_of(element)) * number_or(weight, 1) + number_or(shift, -0.0);
               if constexpr (count_of<residual_role, Roles...> > 0) return two_numbers{y, number_of(element)};
               if constexpr (count_of<residual_role, Roles...> == 0) return y;
             });
  });
}

/// A residual's sum is computed as a device's is, since its rounding is part of the result.
struct rounded_sum {
  template <class T, class... Terms>
  static T of(T first, const Terms&... terms) {
    using real = real_of<T>;
    store_number(first, (static_cast<real>(number_of(first)) + ... + static_cast<real>(number_of(terms))));
    return first;
  }
};

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
