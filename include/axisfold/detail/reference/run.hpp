// Checks the reference's arguments as the device calls check theirs, and then runs its loops.
#pragma once

#include <axisfold/detail/reference/softmax.hpp>
#include <axisfold/detail/reference/sums.hpp>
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
  if constexpr (std::is_class_v<First>) {
    return OptionSet::gather(first, rest...);
  } else {
    return OptionSet::gather(rest...);
  }
}

template <class Call>
class host_call {
 public:
  template <class... Options>
  explicit host_call(const Call& call, const Options&... options)
      : call_(call), options_(gather<typename Call::options>(options...)) {}

  template <class Axes, class T, class... Outs>
  void run([[maybe_unused]] const view& layout, [[maybe_unused]] const Axes& reduced, [[maybe_unused]] const T* x,
           [[maybe_unused]] Outs*... outputs) const {
    if constexpr (takes_types<Call, T, Outs...>) {
      request checked{options_, {}};
      throw_if(validate(call_, layout, reduced, checked, x, outputs...));
      compute(call_, checked, x, outputs...);
    }
  }

 private:
  Call call_;
  settings options_;
};

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
