// The memory that a box of elements covers, as equal runs of bytes.
#pragma once

#include <axisfold/detail/plan/plan.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// It starts as one element, and grows along one axis after another, best from the narrowest stride to the widest.
class footprint {
 public:
  footprint(operand walked, int element_bytes)
      : walked_(walked), element_bytes_(element_bytes), run_bytes_(element_bytes) {}

  /// Takes in `count` positions of a group, from its innermost axis outwards.
  footprint& extend(const axis_span& group, int64_t count) {
    for (int i = group.rank - 1; i >= 0 && count > 1; --i) {
      const int64_t extent = group.axes[i].extent;
      extend(std::abs(group.axes[i].stride.of[walked_]), lesser(count, extent));
      count = count > extent ? ceil_div(count, extent) : 1;
    }
    return *this;
  }

  footprint& extend(int64_t stride, int64_t count) {
    const double step = static_cast<double>(stride) * element_bytes_;
    if (step < run_bytes_ + sector_bytes) {
      run_bytes_ += static_cast<double>(count - 1) * step;
    } else {
      runs_ *= static_cast<double>(count);
      address_bits_ |= static_cast<uint64_t>(stride) * static_cast<uint64_t>(element_bytes_);
    }
    return *this;
  }

  [[nodiscard]] double run_bytes() const { return run_bytes_; }

  /// How many aligned units of that size the runs touch, if the first one starts on a unit.
  [[nodiscard]] double units(int64_t bytes) const {
    const uint64_t bits = address_bits_ | static_cast<uint64_t>(bytes);
    const auto alignment = static_cast<double>(bits & (0 - bits));
    const auto size = static_cast<double>(bytes);
    return runs_ * (greater(run_bytes_, alignment) + size - alignment) / size;
  }

 private:
  operand walked_;
  int element_bytes_;
  double run_bytes_;
  double runs_ = 1;
  uint64_t address_bits_ = 0;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
