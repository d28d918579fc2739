// The options that say how a call runs, whatever it computes.
#pragma once

#include <axisfold/options.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct plan;
struct tuning;

enum class strategy_kind : std::uint8_t { fastest, block_per_output, thread_per_output };

inline constexpr int any_block_size = -1;

struct controls {
  strategy_kind strategy = strategy_kind::fastest;
  int block_size = any_block_size;
  bool overlaps_launches = true;
  std::optional<axisfold::workspace> workspace;
  std::optional<axisfold::lengths> lengths;
  const tuning* tuned = nullptr;  ///< Replaces tuning.hpp's values, for the tuner and the tests.
  plan* chosen = nullptr;         ///< Receives the plan of the call's first reduction.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
