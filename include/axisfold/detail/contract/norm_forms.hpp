// Brings a norm into the form of a reduce_map. Its weight and shift become extra operands, and its residual both an
// operand of the input's map and a second output. The device calls, the reference and the interop headers share this.
#pragma once

#include <axisfold/detail/contract/output_forms.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// A map's function, whose value further operands are added to. `Sum::of` rounds the sum once, to that value's type.
template <class Sum, class Function, class... Values>
struct adding {
  Function function;

#ifdef __NVCC__
#pragma nv_exec_check_disable  // The caller's function may be for the host alone, or for the device alone.
#endif
  template <class... Terms>
  AXISFOLD_HOST_DEVICE auto operator()(Values... values, Terms... terms) const {
    return Sum::of(function(values...), terms...);
  }
};

/// What a residual stores is what is normalized, so a bias has to be added before the rounding.
template <class Sum, class Function, class... Values>
inline constexpr bool adds_bias<adding<Sum, Function, Values...>> = true;

template <class Sum, class Function, std::size_t... Places, class... Operands, class... Terms>
auto add_to(const Function& function, const members<std::index_sequence<Places...>, Operands...>& operands,
            const Terms&... terms) {
  return map(adding<Sum, Function, value_in<Operands>...>{function}, member_at<Places>(operands)..., terms...);
}

template <class Sum, class Map, class Residual, class... Options>
auto with_residual(const Map& x, const Residual& sum, [[maybe_unused]] const Options&... options) {
  if constexpr (has_option<bias<void*>, Options...>) {
    const auto given = option_or<bias<void*>>(nullptr, options...);
    return add_to<Sum>(x.function, x.operands, tensor(given.data, given.layout), sum);
  } else {
    return add_to<Sum>(x.function, x.operands, sum);
  }
}

/// The tensor of the weight or the shift, or `skipped`.
template <class Kind, class... Options>
auto values_among([[maybe_unused]] const Options&... options) {
  if constexpr (has_option<Kind, Options...>) {
    return option_or<Kind>(nullptr, options...).values;
  } else {
    return skipped{};
  }
}

template <bool Centers>
inline constexpr const char* name_of_norm = Centers ? "layer_norm" : "rms_norm";

/// Whether the tensors of a norm's options suit an input of T.
template <class T, class... Options>
inline constexpr bool suits_norm =
    suits_bias<T, element_of_option<weight, Options...>> && suits_bias<T, element_of_option<shift, Options...>> &&
    (!has_option<residual<void*>, Options...> || suits_bias<T, element_of_option<bias, Options...>>);

template <bool Centers, class... Options>
auto statistics_among(const Options&... options) {
  const auto given = line_outputs_among<statistic_role>(options...);
  constexpr bool are_right =
      !has_option<line_outputs<void*>, Options...> || decltype(given)::count == (Centers ? 2 : 1);
  static_assert(are_right,
                "axisfold: line_outputs takes one output in rms_norm, and two in layer_norm; nullptr skips one");
  if constexpr (are_right) return given;
  if constexpr (!are_right) return line_outputs_among<statistic_role>();
}

/// Returns `run(description, input, outputs...)`.
template <bool Centers, class Sum, class Run, class Input, class Output, class... Options>
auto run_norm(Run run, const Input& x, const Output& y, [[maybe_unused]] const view& layout,
              const Options&... options) {
  using value = typename input_types<decltype(as_map(x))>::value;
  static_assert(!is_floating<value> || suits_norm<value, Options...>,
                "axisfold: a norm's weight, shift and bias have the input's type or float");
  const auto extras = member_pack(values_among<weight<void*>>(options...), values_among<shift<void*>>(options...));
  using extra_pack = std::decay_t<decltype(extras)>;
  const auto describe = [&](auto... roles) {
    return norm_call<Centers, extra_pack, decltype(roles)...>{{name_of_norm<Centers>}, extras};
  };
  const auto per_line = statistics_among<Centers>(options...);
  if constexpr (has_option<residual<void*>, Options...>) {
    const auto sum = laid_out(member_at<0>(option_or<residual<void*>>(nullptr, options...).arrays), layout);
    const outputs_in_roles<type_list<real_role, residual_role>, pack<Output, std::decay_t<decltype(sum)>>> both{
        {{y}, {sum}}};
    return run_singly(run, describe, with_residual<Sum>(as_map(x), sum, options...), both, per_line);
  } else {
    return run_singly(run, describe, x, all_as<real_role>(member_pack(y)), per_line);
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
