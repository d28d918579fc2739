// Reads an option that may have a value for each line.
#pragma once

#include <axisfold/detail/contract/check_operands.hpp>
#include <axisfold/detail/contract/settings.hpp>
#include <axisfold/detail/layout/operand_layout.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// One number for all lines, or one for each in an array of `Narrow` or of `Wide`.
template <class Narrow, class Wide>
class line_reader : line_layout {
 public:
  line_reader(const untyped_values& given, const domain& input)
      : line_layout(spread_over_lines(given, input)),
        is_wide_(given.element_bytes == sizeof(Wide)),
        number_(static_cast<Wide>(std::is_integral_v<Wide> ? clamp(given.number, -0x1p62, 0x1p62) : given.number)),
        data_(given.data) {}

  AXISFOLD_DEVICE Wide operator[](int64_t line_number) const {
    if (data_ == nullptr) return number_;
    const int64_t offset = of_line(line_number);
    return is_wide_ ? static_cast<const Wide*>(data_)[offset] : static_cast<const Narrow*>(data_)[offset];
  }

 private:
  static domain spread_over_lines(const untyped_values& given, const domain& input) {
    domain lines;
    if (given.is_per_line()) {
      static_cast<void>(check_line_layout("", "", given.layout, input, lines));  // The call has checked it.
    }
    return lines;
  }

  bool is_wide_;
  Wide number_;
  const void* data_;
};

using line_integers = line_reader<std::int32_t, int64_t>;
using line_reals = line_reader<float, double>;

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
