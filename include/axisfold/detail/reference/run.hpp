// Checks the reference's arguments as the device calls check theirs, and then runs its loops.
#pragma once

#include <axisfold/detail/reference/operators.hpp>
#include <axisfold/detail/reference/selection.hpp>
#include <axisfold/detail/reference/softmax.hpp>
#include <axisfold/detail/reference/training.hpp>
#include <stdexcept>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

inline void throw_if(const failure& failed) {
  if (failed) throw std::invalid_argument(failed.message);
}

/// The reference has no use for a stream, so one before the options is passed over.
template <class OptionSet, class First = std::nullptr_t, class... Rest>
settings gather([[maybe_unused]] const First& first = nullptr, const Rest&... rest) {
  static_assert(count_of<nothrow_tag, First, Rest...> == 0, "axisfold: nothrow does not apply to the reference");
  static_assert(has_option<shard_option, First, Rest...> ==
                    (count_of<before_gather, First, Rest...> + count_of<after_gather, First, Rest...> > 0),
                "axisfold: all_gather does not apply to the reference");
  if constexpr (std::is_class_v<First>) {
    return gather_options<OptionSet>(first, rest...);
  } else {
    return gather_options<OptionSet>(rest...);
  }
}

template <class Call, class... Options>
class host_call {
 public:
  explicit host_call(const Call& call, const Options&... options)
      : call_(call), options_(gather<typename Call::options>(options...)) {}

  /// `x` is a pointer, a tensor or a map, and each output a pointer or a tensor.
  template <class Axes, class Input, class... Outputs>
  void run([[maybe_unused]] const view& layout, [[maybe_unused]] const Axes& reduced, [[maybe_unused]] const Input& x,
           [[maybe_unused]] const Outputs&... outputs) const {
    using types = input_types<decltype(as_map(x)), Options...>;
    if constexpr (types::template suit_call<Call, element_in<Outputs>...>()) {
      request checked{options_, {}};
      throw_if(validate<types>(call_, layout, reduced, checked, as_map(x), outputs...));
      const auto use = [&](const request& call, const typename types::element* elements) {
        compute_into(call, elements, std::index_sequence_for<Outputs...>{}, outputs...);
      };
      if constexpr (types::is_computed) {
        with_stored_elements<types>(as_map(x), checked, Call::kind != call_kind::draws, use);
      } else {
        use(checked, pointer_of(x));
      }
    }
  }

 private:
  template <class T, std::size_t... Places, class... Outputs>
  void compute_into(const request& call, const T* x, std::index_sequence<Places...> /*places*/,
                    const Outputs&... outputs) const {
    if constexpr (is_one_of<Call, softmax_call<false>, softmax_call<true>>) {
      if (call.options.has_filter) {
        return compute(calls::softmax_with<top_k>(call_), call, x,
                       dense_output(outputs, call.outputs[Places], true).data()...);
      }
    }
    compute(call_, call, x, dense_output(outputs, call.outputs[Places], !call.options.is_before_gather).data()...);
  }

  Call call_;
  settings options_;
};

/// For the forms that first work out their description, input and outputs, and then call this with those.
template <class... Options>
auto host_runner(const view& layout, const axes& reduced, const Options&... options) {
  return [&](const auto& call, const auto& x, const auto&... outputs) {
    host_call(call, options...).run(layout, reduced, x, outputs...);
  };
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
