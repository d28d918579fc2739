// A call's options as run-time values.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/contract/controls.hpp>
#include <axisfold/line_values.hpp>
#include <axisfold/outputs.hpp>
#include <axisfold/shard.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The option that a template block size turns into.
template <int Threads>
struct block_size {
  static_assert(Threads == any_block_size ||
                    (Threads >= warp_size && Threads <= max_block_size && Threads % warp_size == 0),
                "axisfold: a block size is a multiple of 32 from 32 to 1024");
};

/// An option's tensor. It refers to the option, which lives as long as the call.
struct untyped_tensor {
  const void* data;
  const view* layout;
  int element_bytes;
};

/// What a line_values option holds. It refers to the option too.
struct untyped_values {
  double number = 0;
  const void* data = nullptr;
  int element_bytes = 0;
  const view* layout = nullptr;

  template <number_kind Kind>
  static untyped_values of(const line_values<Kind>& option) {
    return {option.number, option.data, option.element_bytes, option.has_layout ? &option.layout : nullptr};
  }

  [[nodiscard]] bool is_per_line() const { return element_bytes != 0; }
};

// The arguments that only some calls have travel as options.

struct winner_count {
  int64_t k;
};
struct line_uniforms : line_values<number_kind::real> {
  using line_values::line_values;
};

struct line_targets : line_values<number_kind::integer> {
  using line_values::line_values;
};

struct settings : controls {
  bool skip_nan = false;
  bool last_tie = false;
  bool smallest = false;
  bool renormalize = false;
  bool has_filter = false;
  int64_t k = 0;
  double scale = 1;
  double correction = 1;
  double epsilon = 1e-5;
  int64_t index_offset = 0;
  std::optional<axisfold::line_scales> line_scales;
  std::optional<untyped_tensor> bias;
  std::optional<untyped_tensor> mask;
  std::optional<axisfold::bit_mask> bit_mask;
  std::optional<axisfold::shard> shard;
  bool is_before_gather = false;
  untyped_values class_weights;
  untyped_values uniforms;
  untyped_values top_k;
  untyped_values top_p = {1};
  untyped_values min_p;
  untyped_values targets;
  untyped_values weights = {1};
  int64_t ignore_index = -100;
  double label_smoothing = 0;

  [[nodiscard]] bool removes_elements() const { return lengths || segments || mask || bit_mask; }

  void set_filter(untyped_values& filter, const untyped_values& given) {
    filter = given;
    has_filter = true;
  }

  void set(block_per_output_tag /*tag*/) { strategy = strategy_kind::block_per_output; }
  void set(thread_per_output_tag /*tag*/) { strategy = strategy_kind::thread_per_output; }
  void set(no_launch_overlap_tag /*tag*/) { overlaps_launches = false; }
  void set(nothrow_tag /*tag*/) {}  // It changes the call's type alone.
  void set(const typed_option& /*option*/) {}
  void set(skip_nan_tag /*tag*/) { skip_nan = true; }
  void set(last_tie_tag /*tag*/) { last_tie = true; }
  void set(smallest_tag /*tag*/) { smallest = true; }
  void set(renormalize_tag /*tag*/) { renormalize = true; }
  void set(batch_invariant_tag /*tag*/) { is_batch_invariant = true; }
  void set(winner_count option) { k = option.k; }
  void set(const line_uniforms& option) { uniforms = untyped_values::of(option); }
  void set(const axisfold::top_k& option) { set_filter(top_k, untyped_values::of(option)); }
  void set(const axisfold::top_p& option) { set_filter(top_p, untyped_values::of(option)); }
  void set(const axisfold::min_p& option) { set_filter(min_p, untyped_values::of(option)); }
  void set(const line_targets& option) { targets = untyped_values::of(option); }
  void set(axisfold::ignore_index option) { ignore_index = option.value; }
  void set(axisfold::label_smoothing option) { label_smoothing = option.share; }
  void set(axisfold::scale option) { scale = option.factor; }
  void set(axisfold::correction option) { correction = option.count; }
  void set(axisfold::epsilon option) { epsilon = option.term; }
  void set(axisfold::index_offset option) { index_offset = option.value; }
  void set(axisfold::workspace option) { workspace = option; }
  void set(axisfold::lengths option) { lengths = option; }
  void set(axisfold::segments option) { segments = option; }
  void set(const shard_option& option) { shard = option.mine; }
  void set(const before_gather& option) {
    shard = option.mine;
    is_before_gather = true;
  }
  template <class T>
  void set(axisfold::class_weights<T> option) {
    class_weights = {0, option.per_class, sizeof(T)};
  }
  void set(axisfold::line_scales option) { line_scales = option; }
  void set(const axisfold::mask& option) { mask = {option.data, &option.layout, 1}; }
  void set(axisfold::bit_mask option) { bit_mask = option; }
  template <class T>
  void set(const axisfold::bias<T>& option) {
    bias = {option.data, &option.layout, sizeof(T)};
  }
  template <class Output>
  void set(const gradient<Output>& option) {
    weights = untyped_values::of(option.weights);  // Its output is handed on with the call's other one.
  }
  template <int Threads>
  void set(detail::block_size<Threads> /*option*/) {
    block_size = Threads;
  }
  /// Settings are an option too, for callers that only know theirs at run time. They come first.
  void set(const settings& all) { *this = all; }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
