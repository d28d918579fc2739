// Each call, described once: its name, its options, and the roles of its tensors. The device calls, the reference, the
// interop headers, the tests and the benchmark all work from this.
#pragma once

#include <axisfold/detail/contract/option_set.hpp>
#include <axisfold/detail/contract/roles.hpp>

/// Lists the calls by their form, for the headers that declare them all.
// clang-format off
#define AXISFOLD_EACH_CALL(one_output, two_outputs, fused)                                                  \
  one_output(argmax) one_output(argmin) one_output(amax) one_output(amin)                                   \
  two_outputs(max_with_index) two_outputs(min_with_index) one_output(argmax_keys) one_output(argmin_keys)   \
  one_output(softmax) one_output(log_softmax) one_output(logsumexp) two_outputs(argmax_logprob)             \
  fused(min_softmax) fused(max_softmax)                                                                     \
  two_outputs(aminmax) one_output(sum) one_output(mean) two_outputs(var_mean)
#define AXISFOLD_EACH_TOPK_CALL(form) form(topk) form(topk_softmax) form(topk_log_softmax)
// clang-format on

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

enum class direction : std::uint8_t { greatest, least };

enum class call_kind : std::uint8_t {
  totals,  ///< It has a result for each line, even an empty one.
  picks,   ///< It has a result for each line that is one of the line's elements, so an empty axis is misuse.
  maps,    ///< It has an output for each element, and may run in place. Later outputs may be per line.
  fuses,   ///< It picks along one axis, and maps along another.
  ranks,   ///< It has k results for each line of one axis.
  draws,   ///< It has a result for each line of one axis, even an empty one.
};

template <call_kind Kind, class OptionSet, class Input, class... Outputs>
struct description {
  static constexpr call_kind kind = Kind;
  using options = OptionSet;
  using input = Input;
  using outputs = type_list<Outputs...>;
  using roles = type_list<Input, Outputs...>;
  /// The operands that only its store reads.
  static constexpr pack<> extras{};

  const char* name;
};

/// A call and its mirror image have one type, and so share their code.
template <call_kind Kind, class OptionSet, class Input, class... Outputs>
struct directed : description<Kind, OptionSet, Input, Outputs...> {
  direction wanted;
};

#define AXISFOLD_OPTIONS(set, calls, ...) \
  struct set : __VA_ARGS__ {              \
    AXISFOLD_REFUSES_FOR(calls)           \
  }

AXISFOLD_OPTIONS(index_options, "argmax, argmin, max_with_index or min_with_index",
                 takes_line_options<skip_nan_tag, last_tie_tag>);
AXISFOLD_OPTIONS(value_options, "amax, amin or aminmax", takes_line_options<skip_nan_tag>);
AXISFOLD_OPTIONS(keys_options, "argmax_keys or argmin_keys", takes_element_options<skip_nan_tag, index_offset>);
AXISFOLD_OPTIONS(decoding_options, "indices_from_keys", option_set<>);
AXISFOLD_OPTIONS(softmax_options, "softmax or log_softmax",
                 takes_line_options<scale, line_scales, top_k, top_p, min_p, batch_invariant_tag>);
AXISFOLD_OPTIONS(scaled_options, "logsumexp or argmax_logprob",
                 takes_line_options<scale, line_scales, batch_invariant_tag>);
AXISFOLD_OPTIONS(fused_options, "min_softmax or max_softmax", takes_options<scale>);
AXISFOLD_OPTIONS(sum_options, "sum or mean", takes_line_options<batch_invariant_tag>);
AXISFOLD_OPTIONS(moments_options, "var_mean", takes_line_options<correction, batch_invariant_tag>);
AXISFOLD_OPTIONS(topk_options, "topk",
                 takes_element_options<segments, winner_count, skip_nan_tag, smallest_tag, batch_invariant_tag>);
AXISFOLD_OPTIONS(
    topk_softmax_options, "topk_softmax or topk_log_softmax",
    takes_element_options<segments, winner_count, scale, line_scales, renormalize_tag, batch_invariant_tag>);
AXISFOLD_OPTIONS(sample_options, "sample",
                 takes_element_options<line_uniforms, scale, line_scales, top_k, top_p, min_p, batch_invariant_tag>);
AXISFOLD_OPTIONS(loss_options, "cross_entropy",
                 takes_element_options<line_targets, shard_option, class_weights<void*>, scale, line_scales,
                                       gradient<void*>, ignore_index, label_smoothing, batch_invariant_tag>);
AXISFOLD_OPTIONS(
    backward_options, "softmax_backward or log_softmax_backward",
    takes_options<lengths, segments, shard_option, mask, bit_mask, scale, line_scales, batch_invariant_tag>);
AXISFOLD_OPTIONS(reduce_options, "reduce", takes_line_options<batch_invariant_tag>);
AXISFOLD_OPTIONS(reduce_map_options, "reduce_map",
                 takes_line_options<with<void*>, line_outputs<void*>, batch_invariant_tag>);
AXISFOLD_OPTIONS(norm_options, "rms_norm or layer_norm",
                 takes_line_options<weight<void*>, shift<void*>, epsilon, residual<void*>, line_outputs<void*>,
                                    batch_invariant_tag>);

#undef AXISFOLD_OPTIONS

using index_call = directed<call_kind::picks, index_options, ordered_input, index_role>;
using value_call = directed<call_kind::picks, value_options, ordered_input, value_role>;
using value_and_index_call = directed<call_kind::picks, index_options, ordered_input, value_role, index_role>;
using range_call = description<call_kind::picks, value_options, ordered_input, least_role, greatest_role>;
using keys_call = directed<call_kind::totals, keys_options, key_input, key_role>;

template <bool Logarithmic>
struct softmax_call : description<call_kind::maps, softmax_options, real_input, real_role> {};
struct filtered_softmax_call : description<call_kind::maps, softmax_options, real_input, real_role> {
  bool is_logarithmic;
};
using logsumexp_call = description<call_kind::totals, scaled_options, real_input, real_role>;
using logprob_call = description<call_kind::picks, scaled_options, real_input, index_role, real_role>;
using fused_call = directed<call_kind::fuses, fused_options, real_input, real_role>;

using sum_call = description<call_kind::totals, sum_options, summable_input, sum_role>;
using mean_call = description<call_kind::totals, sum_options, real_input, real_role>;
using moments_call = description<call_kind::totals, moments_options, real_input, variance_role, mean_role>;

using topk_call = description<call_kind::ranks, topk_options, ordered_input, optional_value_role, index_role>;

struct topk_softmax_call : description<call_kind::ranks, topk_softmax_options, real_input, real_role, index_role> {
  bool is_logarithmic;
};

using sample_call = description<call_kind::draws, sample_options, real_input, index_role>;

/// What a loss's options let it spread over the classes. Each kind has kernels of its own, since it takes registers.
enum class smoothing_kind : std::uint8_t { none, even, weighted };

template <smoothing_kind Smoothing>
struct loss_call : description<call_kind::totals, loss_options, real_input, loss_role> {};
template <smoothing_kind Smoothing>
struct loss_and_gradient_call : description<call_kind::maps, loss_options, real_input, gradient_role, line_loss_role> {
};

template <bool Logarithmic>
struct backward_call : description<call_kind::maps, backward_options, backward_input, backward_role> {};

// The next three have a role for each of the caller's outputs. output_forms.hpp and norm_forms.hpp make them.

template <class Op, class... Roles>
struct reduce_call : description<call_kind::totals, reduce_options, any_input, Roles...> {
  const Op& op;
};

template <class Op, class Function, class Extras, class... Roles>
struct reduce_map_call : description<call_kind::maps, reduce_map_options, any_input, Roles...> {
  const Op& op;
  const Function& function;
  Extras extras;

  static const char* name_of_extra(std::size_t /*place*/) { return "operand of with"; }
};

/// A layer norm `Centers` its lines. The extras are the weight and the shift, each a tensor or `skipped`.
template <bool Centers, class Extras, class... Roles>
struct norm_call : description<call_kind::maps, norm_options, real_input, Roles...> {
  Extras extras;

  static const char* name_of_extra(std::size_t place) { return place == 0 ? "weight" : "shift"; }
};

namespace calls {

inline constexpr index_call argmax{{"argmax"}, direction::greatest};
inline constexpr index_call argmin{{"argmin"}, direction::least};
inline constexpr value_call amax{{"amax"}, direction::greatest};
inline constexpr value_call amin{{"amin"}, direction::least};
inline constexpr value_and_index_call max_with_index{{"max_with_index"}, direction::greatest};
inline constexpr value_and_index_call min_with_index{{"min_with_index"}, direction::least};
inline constexpr range_call aminmax{"aminmax"};
inline constexpr keys_call argmax_keys{{"argmax_keys"}, direction::greatest};
inline constexpr keys_call argmin_keys{{"argmin_keys"}, direction::least};
inline constexpr softmax_call<false> softmax{{"softmax"}};
inline constexpr softmax_call<true> log_softmax{{"log_softmax"}};
inline constexpr logsumexp_call logsumexp{"logsumexp"};
inline constexpr logprob_call argmax_logprob{"argmax_logprob"};
inline constexpr fused_call min_softmax{{"min_softmax"}, direction::least};
inline constexpr fused_call max_softmax{{"max_softmax"}, direction::greatest};
inline constexpr sum_call sum{"sum"};
inline constexpr mean_call mean{"mean"};
inline constexpr moments_call var_mean{"var_mean"};
inline constexpr topk_call topk{"topk"};
inline constexpr topk_softmax_call topk_softmax{{"topk_softmax"}, false};
inline constexpr topk_softmax_call topk_log_softmax{{"topk_log_softmax"}, true};
inline constexpr sample_call sample{"sample"};
inline constexpr const char* cross_entropy_name = "cross_entropy";
inline constexpr backward_call<false> softmax_backward{{"softmax_backward"}};
inline constexpr backward_call<true> log_softmax_backward{{"log_softmax_backward"}};

/// The description for a softmax with those options. Only one with a filter compiles the selection.
template <class... Options, bool Logarithmic>
auto softmax_with(const softmax_call<Logarithmic>& plain) {
  if constexpr ((is_one_of<Options, top_k, top_p, min_p> || ...)) {
    return filtered_softmax_call{{plain.name}, Logarithmic};
  } else {
    return plain;
  }
}

}  // namespace calls

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
