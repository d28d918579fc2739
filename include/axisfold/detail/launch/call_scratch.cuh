// The scratch of one call: the caller's workspace if there is one, and otherwise memory from the pool.
#pragma once

#include <axisfold/detail/contract/controls.hpp>
#include <axisfold/detail/launch/scratch.cuh>
#include <axisfold/detail/plan/plan.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// It has to live until the call's last launch.
class call_scratch {
 public:
  call_scratch(const controls& options, const device_limits& device, cudaStream_t stream)
      : is_pooled_(!options.workspace),
        space_(options.workspace ? usable_part(*options.workspace)
                                 : workspace{nullptr, device.has_pools ? workspace_bytes() : 0}),
        pooled_(stream) {}

  /// `plan_within(bytes)` makes a plan that needs no more than that, and returns what it does need.
  template <class PlanWithin>
  failure provide(PlanWithin plan_within) {
    const int64_t needed = plan_within(static_cast<int64_t>(space_.bytes));
    if (needed == 0 || !is_pooled_) return {};
    AXISFOLD_TRY(pooled_.allocate(needed, space_.memory));
    if (space_.memory == nullptr) plan_within(0);  // The device is out of memory, so a slower plan has to do without.
    return {};
  }

  [[nodiscard]] void* memory() const { return space_.memory; }

 private:
  static workspace usable_part(workspace given) {
    if (std::align(max_state_alignment, 1, given.memory, given.bytes) == nullptr) return {nullptr, 0};
    return {given.memory, lesser(given.bytes, workspace_bytes())};
  }

  bool is_pooled_;
  workspace space_;
  pooled_scratch pooled_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
