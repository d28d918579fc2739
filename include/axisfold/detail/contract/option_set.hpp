// Checks a call's options at compile time, and gathers them into its settings.
#pragma once

#include <axisfold/detail/contract/settings.hpp>

// A static_assert takes only a literal, so macros write one for each option and each set of calls.

// clang-format off
#define AXISFOLD_EACH_OPTION(each, text)                                                                             \
  each(skip_nan_tag, "skip_nan", text) each(last_tie_tag, "last_tie", text) each(smallest_tag, "smallest", text)     \
  each(renormalize_tag, "renormalize", text) each(batch_invariant_tag, "batch_invariant", text)                      \
  each(block_per_output_tag, "a strategy", text) each(thread_per_output_tag, "a strategy", text)                     \
  each(nothrow_tag, "nothrow", text) each(no_launch_overlap_tag, "no_launch_overlap", text)                          \
  each(workspace, "workspace", text) each(lengths, "lengths", text) each(bias<void*>, "bias", text)                  \
  each(mask, "mask", text) each(bit_mask, "bit_mask", text) each(scale, "scale", text)                               \
  each(line_scales, "line_scales", text) each(correction, "correction", text)                                        \
  each(index_offset, "index_offset", text) each(top_k, "top_k", text) each(top_p, "top_p", text)                     \
  each(min_p, "min_p", text) each(gradient<void*>, "gradient", text) each(ignore_index, "ignore_index", text)        \
  each(label_smoothing, "label_smoothing", text) each(with<void*>, "with", text)                                     \
  each(line_outputs<void*>, "line_outputs", text) each(weight<void*>, "weight", text)                                \
  each(shift<void*>, "shift", text) each(epsilon, "epsilon", text) each(residual<void*>, "residual", text)           \
  each(segments, "segments", text) each(shard_option, "a shard", text)                                               \
  each(class_weights<void*>, "class_weights", text)
// clang-format on

#define AXISFOLD_REFUSE_OPTION(kind, name, text) static_assert(!std::is_same_v<Option, kind>, "axisfold: " name text);

/// The member of an option set that stops the build at an option which its `calls` do not take.
#define AXISFOLD_REFUSES_FOR(calls)                                                                             \
  template <class Option>                                                                                       \
  static constexpr void refuse() {                                                                              \
    AXISFOLD_EACH_OPTION(AXISFOLD_REFUSE_OPTION, " does not apply to " calls)                                   \
    static_assert(std::is_base_of_v<option, Option>, "axisfold: only options may follow the stream of " calls); \
  }

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class T, class... Options>
inline constexpr int count_of = (0 + ... + static_cast<int>(std::is_same_v<T, Options>));

template <class Option>
inline constexpr bool applies_everywhere = is_one_of<Option, nothrow_tag, no_launch_overlap_tag, settings>;
template <int Threads>
inline constexpr bool applies_everywhere<block_size<Threads>> = true;

/// An option is the same one whatever the types that it holds, so `void*` stands for them all. So is any with a shard.
template <class Option>
struct option_kind : std::conditional<std::is_base_of_v<shard_option, Option>, shard_option, Option> {};
template <template <class...> class Kind, class... Types>
struct option_kind<Kind<Types...>>
    : std::conditional<std::is_base_of_v<option, Kind<Types...>>, Kind<void*>, Kind<Types...>> {};
template <class Option>
using kind_of_option = typename option_kind<Option>::type;

/// The option of that kind, or else `otherwise`.
template <class Kind, class Otherwise>
const Otherwise& option_or(const Otherwise& otherwise) {
  return otherwise;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the caller's expression.
}

template <class Kind, class Otherwise, class Option, class... Options>
const auto& option_or([[maybe_unused]] const Otherwise& otherwise, [[maybe_unused]] const Option& option,
                      [[maybe_unused]] const Options&... others) {
  if constexpr (std::is_same_v<kind_of_option<Option>, Kind>) {
    return option;
  } else {
    return option_or<Kind>(otherwise, others...);
  }
}

template <class Kind, class... Options>
inline constexpr bool has_option = count_of<Kind, kind_of_option<Options>...> > 0;

/// The options of a call, beyond those that all calls take.
template <class... Allowed>
struct option_set {
  template <class Option>
  static constexpr bool allows = applies_everywhere<Option> || is_one_of<kind_of_option<Option>, Allowed...>;

  AXISFOLD_REFUSES_FOR("this call")
};

/// Every call that reduces takes the strategies and a workspace.
template <class... More>
using takes_options = option_set<block_per_output_tag, thread_per_output_tag, workspace, More...>;

/// And all but the fused ones take those that change or remove elements.
template <class... More>
using takes_element_options = takes_options<lengths, bias<void*>, mask, bit_mask, More...>;

/// Most of those also take segments, and a shard.
template <class... More>
using takes_line_options = takes_element_options<segments, shard_option, More...>;

template <class Option>
constexpr void refuse_repeated() {
  AXISFOLD_EACH_OPTION(AXISFOLD_REFUSE_OPTION, " is repeated")
}

/// Only the first option that is wrong is explained.
template <class OptionSet, class Option = void, class... Later>
constexpr bool suit_set() {
  using kind = kind_of_option<Option>;
  if constexpr (std::is_void_v<Option>) {
    return true;
  } else if constexpr (!OptionSet::template allows<Option>) {
    OptionSet::template refuse<kind>();
    return false;
  } else if constexpr (count_of<kind, kind_of_option<Later>...> > 0) {
    refuse_repeated<kind>();
    return false;
  } else {
    return suit_set<OptionSet, Later...>();
  }
}

template <class OptionSet, class... Options>
settings gather_options([[maybe_unused]] const Options&... options) {
  settings gathered;
  if constexpr (suit_set<OptionSet, Options...>()) {
    static_assert(count_of<block_per_output_tag, Options...> * count_of<thread_per_output_tag, Options...> == 0,
                  "axisfold: a strategy is repeated");
    static_assert(count_of<scale, Options...> * count_of<line_scales, Options...> == 0,
                  "axisfold: scale does not apply together with line_scales");
    static_assert(count_of<segments, Options...> == 0 ||
                      !(is_one_of<Options, lengths, bit_mask, batch_invariant_tag, top_k, top_p, min_p> || ...),
                  "axisfold: segments do not apply together with lengths, a bit_mask, batch_invariant or a filter");
    static_assert(!has_option<shard_option, Options...> || !(is_one_of<Options, segments, top_k, top_p, min_p> || ...),
                  "axisfold: a shard does not apply together with segments or a filter");
    (gathered.set(options), ...);
  }
  return gathered;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
