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
      : call_(call),
        stream_(stream),
        options_(gather_options<typename Call::options>(options...)),
        sharding_(option_or<shard_option>(nullptr, options...)) {}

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
      request checked{options_, {}};
      AXISFOLD_TRY(validate<types>(call_, layout, reduced, checked, x, outputs...));
      if constexpr (types::is_computed) {
        using declared = typename types::template declared<Call, element_in<Outputs>...>;
        return run_steps(checked, computed<typename types::element, declared, types>{x}, outputs...);
      } else {
        const typename types::element* elements = pointer_of(member_at<0>(x.operands));
        return run_steps(checked, elements, outputs...);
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
  using sharding = std::decay_t<decltype(option_or<shard_option>(nullptr, std::declval<Options>()...))>;

  template <line_kind Lines, class Input, class... Outputs>
  failure run_step(const request& checked, const Input& x, const Outputs&... outputs) const {
    return enqueue(call_, reducer<strategy, Lines, (is_tensor<Outputs> || ...)>{checked, stream_}, x,
                   pointer_of(outputs)...);
  }

  /// An option that gathers the parts by itself comes with a `check_gather` and a `gather_parts`.
  template <class... Arguments>
  failure run_steps(const request& checked, const Arguments&... arguments) const {
    if constexpr (!has_option<shard_option, Options...>) {
      return run_step<has_option<segments, Options...> ? line_kind::segment : line_kind::whole>(checked, arguments...);
    } else if constexpr (std::is_same_v<sharding, before_gather>) {
      return run_step<line_kind::before_gather>(checked, arguments...);
    } else if constexpr (std::is_same_v<sharding, after_gather>) {
      return run_step<line_kind::after_gather>(checked, arguments...);
    } else {
      AXISFOLD_TRY(check_gather(call_.name, sharding_));
      AXISFOLD_TRY(run_step<line_kind::before_gather>(checked, arguments...));
      AXISFOLD_TRY(gather_parts(call_.name, sharding_, part_bytes(checked.lines()), stream_));
      return run_step<line_kind::after_gather>(checked, arguments...);
    }
  }

  Call call_;
  cudaStream_t stream_;
  settings options_;
  sharding sharding_;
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
