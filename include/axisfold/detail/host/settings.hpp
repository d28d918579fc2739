// Checks a call's types and options at compile time, and gathers the options into run-time values.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/options.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct plan;
struct tuning;

enum class direction : std::uint8_t { greatest, least };
enum class strategy_kind : std::uint8_t { fastest, block_per_output, thread_per_output };

inline constexpr int any_block_size = -1;

/// The option that a template block size turns into.
template <int Threads>
struct block_size {
  static_assert(Threads == any_block_size ||
                    (Threads >= warp_size && Threads <= max_block_size && Threads % warp_size == 0),
                "axisfold: a block size is a multiple of 32 from 32 to 1024");
};

struct settings {
  strategy_kind strategy = strategy_kind::fastest;
  int block_size = any_block_size;
  bool skip_nan = false;
  bool last_tie = false;
  double scale = 1;
  int64_t index_offset = 0;
  std::optional<axisfold::workspace> workspace;
  std::optional<axisfold::lengths> lengths;
  std::optional<axisfold::line_scales> line_scales;
  const tuning* tuned = nullptr;  ///< Replaces tuning.hpp's values, for the tuner and the tests.
  plan* chosen = nullptr;         ///< Receives the plan of the call's first reduction.

  void set(block_per_output_tag /*tag*/) { strategy = strategy_kind::block_per_output; }
  void set(thread_per_output_tag /*tag*/) { strategy = strategy_kind::thread_per_output; }
  void set(skip_nan_tag /*tag*/) { skip_nan = true; }
  void set(last_tie_tag /*tag*/) { last_tie = true; }
  void set(axisfold::scale option) { scale = option.factor; }
  void set(axisfold::index_offset option) { index_offset = option.value; }
  void set(axisfold::workspace option) { workspace = option; }
  void set(axisfold::lengths option) { lengths = option; }
  void set(axisfold::line_scales option) { line_scales = option; }
  template <int Threads>
  void set(detail::block_size<Threads> /*option*/) {
    block_size = Threads;
  }
  /// Settings are an option too, for callers that only know theirs at run time. They come first.
  void set(const settings& all) { *this = all; }
};

template <class T, class... Options>
inline constexpr int count_of = (0 + ... + static_cast<int>(std::is_same_v<T, Options>));

/// A named strategy runs one kernel, so a call with one compiles no other.
template <class... Options>
inline constexpr bool names_strategy =
    count_of<block_per_output_tag, Options...> + count_of<thread_per_output_tag, Options...> > 0;

template <class Option>
inline constexpr bool applies_everywhere =
    is_one_of<Option, block_per_output_tag, thread_per_output_tag, workspace, settings>;
template <int Threads>
inline constexpr bool applies_everywhere<block_size<Threads>> = true;

/// The options of a family of calls, beyond those that all calls take.
template <class... Allowed>
struct option_set {
  template <class Option>
  static constexpr bool allows = applies_everywhere<Option> || is_one_of<Option, Allowed...>;

  template <class... Options>
  static settings gather(const Options&... options) {
    constexpr bool apply = (allows<Options> && ...);
    constexpr bool distinct = ((count_of<Options, Options...> == 1) && ...);
    static_assert(apply, "axisfold: an option does not apply to this call");
    static_assert(!apply || distinct, "axisfold: an option is repeated");
    static_assert(count_of<block_per_output_tag, Options...> * count_of<thread_per_output_tag, Options...> == 0,
                  "axisfold: the strategy option is repeated; name one strategy");
    static_assert(!apply || count_of<scale, Options...> * count_of<line_scales, Options...> == 0,
                  "axisfold: scale does not apply together with line_scales");
    settings gathered;
    if constexpr (apply) (gathered.set(options), ...);
    return gathered;
  }
};

using index_options = option_set<skip_nan_tag, last_tie_tag, lengths>;
using value_options = option_set<skip_nan_tag, lengths>;
using key_options = option_set<skip_nan_tag, lengths, index_offset>;
using softmax_options = option_set<lengths, scale, line_scales>;
using fused_options = option_set<scale>;

/// Stands for an output that a call does not have.
struct unwanted {};
inline constexpr unwanted* no_output = nullptr;

template <class Index>
using extremum_options = std::conditional_t<std::is_same_v<Index, unwanted>, value_options, index_options>;

// Each of these fails with one message and then returns false, so that the caller can skip code that would add more.

template <class Out>
constexpr bool is_writable() {
  static_assert(!std::is_const_v<Out>, "axisfold: an output is const; pass memory that the call may write");
  return !std::is_const_v<Out>;
}

template <class Index>
constexpr bool takes_index() {
  constexpr bool taken = is_index<Index> || std::is_same_v<Index, unwanted>;
  static_assert(!is_writable<Index>() || taken, "axisfold: an index is a signed 32- or 64-bit integer");
  return taken;
}

template <class T, class Value>
constexpr bool takes_ordered() {
  static_assert(is_ordered<T>,
                "axisfold: the element type must be float, double, __half, __nv_bfloat16, __nv_fp8_e4m3, "
                "__nv_fp8_e5m2, bool or an integer of 8 to 64 bits");
  static_assert(!is_ordered<T> || !is_writable<Value>() || is_one_of<Value, T, unwanted>,
                "axisfold: values have the input's element type");
  return is_ordered<T> && is_one_of<Value, T, unwanted>;
}

template <class T, class Key>
constexpr bool takes_keys() {
  constexpr bool taken = is_ordered<T> && sizeof(T) <= 4 && is_index<Key> && sizeof(Key) == 8;
  static_assert(!is_writable<Key>() || taken,
                "axisfold: keys are int64_t, and take the ordered element types of at most 32 bits");
  return taken;
}

template <class In, class Out>
constexpr bool takes_softmax() {
  static_assert(!is_writable<Out>() || is_softmax_pair<In, Out>,
                "axisfold: the softmax family takes float, double, __half or __nv_bfloat16, and writes the input's "
                "type, or float from a 16-bit input");
  return is_softmax_pair<In, Out>;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
