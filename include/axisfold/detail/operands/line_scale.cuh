// The scale option, as a kernel sees it.
#pragma once

#include <axisfold/detail/contract/settings.hpp>
#include <axisfold/detail/device/convert.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A call's scale, or each line's own.
template <class Real>
class line_scale {
 public:
  explicit line_scale(const settings& options)
      : for_all_(static_cast<Real>(clamp<double>(options.scale, least_normal<Real>, largest_of<Real>))),
        per_line_(options.line_scales ? options.line_scales->per_line : nullptr) {}

  /// `otherwise` stands for one that is not finite and positive.
  [[nodiscard]] AXISFOLD_DEVICE Real of_line(int64_t number, Real otherwise) const {
    if (per_line_ == nullptr) return for_all_;
    return is_valid_scale(per_line_[number]) ? per_line_[number] : otherwise;
  }

 private:
  Real for_all_;
  const float* per_line_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
