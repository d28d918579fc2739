// What every public call does: it checks its arguments against its description, runs the `enqueue` that a file of
// calls/ defines for that description, and then throws or returns a status.
#pragma once

#include <axisfold/detail/calls/reducer.cuh>
#include <axisfold/detail/calls/wrapped_pointers.hpp>
#include <axisfold/error.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// What a call with those options returns.
template <class... Options>
using outcome = std::conditional_t<(count_of<nothrow_tag, Options...> > 0), status, void>;

template <class... Options>
outcome<Options...> report(const failure& failed) {
  const auto code = static_cast<cudaError_t>(failed.cuda_code);
  if constexpr (count_of<nothrow_tag, Options...> > 0) {
    if (!failed) return {};
    return status(code == cudaSuccess ? cudaErrorInvalidValue : code, failed.message);
  } else {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND) || defined(__CUDA_ARCH__)
    if (code != cudaSuccess) throw cuda_error(code, failed.message);
    if (failed) throw std::invalid_argument(failed.message);
#else
    static_assert(count_of<nothrow_tag, Options...> > 0, "axisfold: exceptions are off; pass axisfold::nothrow");
#endif
  }
}

template <class Call, class... Options>
class device_call {
 public:
  device_call(const Call& call, cudaStream_t stream, const Options&... options)
      : call_(call), stream_(stream), options_(gather_options<typename Call::options>(options...)) {}

  [[nodiscard]] const char* name() const { return call_.name; }

  /// `x` is a pointer, a tensor or a map, and each output a pointer or a tensor.
  template <class Axes, class Input, class... Outputs>
  outcome<Options...> run(const view& layout, const Axes& reduced, const Input& x, const Outputs&... outputs) const {
    return report<Options...>(try_run(layout, reduced, as_map(x), outputs...));
  }

  template <class Axes, class Map, class... Outputs>
  failure try_run([[maybe_unused]] const view& layout, [[maybe_unused]] const Axes& reduced,
                  [[maybe_unused]] const Map& x, [[maybe_unused]] const Outputs&... outputs) const {
    using types = input_types<Map, Options...>;
    if constexpr (types::template suit_call<Call, element_in<Outputs>...>()) {
      reducer<strategy, lines, (is_tensor<Outputs> || ...)> checked{{options_, {}}, stream_};
      AXISFOLD_TRY(validate<types>(call_, layout, reduced, checked, x, outputs...));
      if constexpr (types::is_computed) {
        using declared = typename types::template declared<Call, element_in<Outputs>...>;
        return enqueue(call_, checked, computed<typename types::element, declared, types>{x}, pointer_of(outputs)...);
      } else {
        const typename types::element* elements = pointer_of(member_at<0>(x.operands));
        return enqueue(call_, checked, elements, pointer_of(outputs)...);
      }
    } else {
      return {};
    }
  }

 private:
  static constexpr names_strategy strategy =
      count_of<block_per_output_tag, Options...> + count_of<thread_per_output_tag, Options...> > 0 ? names_strategy::yes
      : count_of<batch_invariant_tag, Options...> > 0 ? names_strategy::invariant
      : count_of<settings, Options...> > 0            ? names_strategy::perhaps
                                                      : names_strategy::no;
  static constexpr line_kind lines = has_option<segments, Options...> ? line_kind::segment : line_kind::whole;

  Call call_;
  cudaStream_t stream_;
  settings options_;
};

/// For the forms that first work out their description, input and outputs, and then call this with those.
template <class... Options>
auto device_runner(const view& layout, const axes& reduced, cudaStream_t stream, const Options&... options) {
  return [&, stream](const auto& call, const auto& x, const auto&... outputs) {
    return device_call(call, stream, options...).try_run(layout, reduced, as_map(x), outputs...);
  };
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
