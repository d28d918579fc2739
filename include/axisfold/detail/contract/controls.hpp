// The options that say how a call runs, whatever it computes.
#pragma once

#include <axisfold/options.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct plan;
struct selection_plan;
struct tuning;

enum class strategy_kind : std::uint8_t { fastest, block_per_output, thread_per_output, batch_invariant };

inline constexpr int any_block_size = -1;

struct controls {
  strategy_kind strategy = strategy_kind::fastest;
  int block_size = any_block_size;
  bool overlaps_launches = true;
  bool is_batch_invariant = false;
  std::optional<axisfold::workspace> workspace;
  std::optional<axisfold::lengths> lengths;
  std::optional<axisfold::segments> segments;
  const tuning* tuned = nullptr;               ///< Replaces tuning.hpp's values, for the tuner and the tests.
  plan* chosen = nullptr;                      ///< Receives the plan of the call's first reduction,
  selection_plan* chosen_selection = nullptr;  ///< or that of its selection.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
