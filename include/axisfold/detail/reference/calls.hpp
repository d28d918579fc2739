// Checks the reference's arguments as the device calls check theirs, then runs its loops.
#pragma once

#include <axisfold/detail/reference/loops.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {
namespace loops {

/// The reference has no use for a stream, so one before the options is passed over.
template <class OptionSet, class First = std::nullptr_t, class... Rest>
settings gather([[maybe_unused]] const First& first = nullptr, const Rest&... rest) {
  if constexpr (std::is_class_v<First>) {
    return OptionSet::gather(first, rest...);
  } else {
    return OptionSet::gather(rest...);
  }
}

template <class T, class Value, class Index, class... Options>
void extremum_call(const char* call, direction wanted, const T* x, Value* value, Index* index, const view& layout,
                   const axes& reduced, const Options&... given) {
  if constexpr (takes_ordered<T, Value>() && takes_index<Index>()) {
    const settings options = gather<extremum_options<Index>>(given...);
    loops::extremum(wanted, x, value, index, check_extremum(call, x, value, index, layout, reduced, options), options);
  }
}

template <class T, class Key, class... Options>
void keys_call(const char* call, direction wanted, const T* x, Key* keys, const view& layout, const axes& reduced,
               const Options&... given) {
  if constexpr (takes_keys<T, Key>()) {
    const settings options = gather<key_options>(given...);
    loops::keys(wanted, x, keys, check_keys(call, x, keys, layout, reduced, options), options);
  }
}

template <class T, class Out, class... Options>
void softmax_call(const char* call, bool logarithmic, const T* x, Out* y, const view& layout, const axes& reduced,
                  const Options&... given) {
  if constexpr (takes_softmax<T, Out>()) {
    const settings options = gather<softmax_options>(given...);
    loops::softmax(logarithmic, x, y, check_softmax(call, x, y, layout, reduced, options), options);
  }
}

template <class T, class Out, class... Options>
void fused_call(const char* call, direction wanted, const T* x, Out* y, const view& layout, reduce_axis folded,
                softmax_axis normalized, const Options&... given) {
  if constexpr (takes_softmax<T, Out>()) {
    const settings options = gather<fused_options>(given...);
    loops::fused(wanted, x, y, check_fused(call, x, y, layout, folded, normalized, options), options);
  }
}

}  // namespace loops
}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
