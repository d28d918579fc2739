// The extra operands of a store, such as a norm's weight. It finds their values from a line's number and the indices of
// a batch, so they cost the fold nothing.
#pragma once

#include <axisfold/detail/contract/arrays.hpp>
#include <axisfold/detail/contract/check_operands.hpp>
#include <axisfold/detail/device/operator.cuh>
#include <axisfold/detail/layout/operand_layout.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// `Operand` is a tensor, a coordinate or `skipped`.
template <class Operand>
class extra_reader {
 public:
  using element = value_in<Operand>;

  extra_reader(const tensor<element_in<Operand>>& operand, const domain& input)
      : data_(operand.data), places_(broadcast_to(input, operand.layout)) {}
  extra_reader(const coordinate& axis, const domain& input) : places_(input.counting_along(axis.value)) {}

  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE batch<element, Size> read(int64_t number, const places& at) const {
    const int64_t line = places_.of_line(number);
    if constexpr (is_tensor<Operand> && Size > 1) {
      // Most weights are contiguous, and then need none of the 64-bit products below.
      if (is_contiguous_ && at.from.index_step == 1) {
        const element* first = data_ + line + at.from.first_index + at.first;
        if (is_aligned<Size>(first)) return load_batch<Size>(first);
      }
    }
    if (Size > 1 && !places_.has_even_steps(at.index(0), at.index(Size - 1))) {
      auto values = zeros<batch<element, Size>>();
      AXISFOLD_NO_UNROLL
      for (int i = 0; i < Size; ++i) shift_in(values, element_at(line + places_.of_index(at.index(i))));
      return values;
    }
    const int64_t first = line + places_.of_index(at.index(0));
    const auto step = static_cast<int64_t>(places_.index_step) * at.from.index_step;
    return batch<element, Size>::of([&](int i) { return element_at(first + i * step); });
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE element element_at(int64_t offset) const {
    if constexpr (is_tensor<Operand>) {
      return data_[offset];
    } else {
      return offset;
    }
  }

  const element* data_ = nullptr;
  operand_layout<> places_;
  bool is_contiguous_ = places_.index_step == 1 && places_.all_terms == places_.line_terms;
};

template <>
class extra_reader<skipped> {
 public:
  extra_reader(skipped /*operand*/, const domain& /*input*/) {}

  template <int Size>
  AXISFOLD_DEVICE static plain_batch<skipped, Size> read(int64_t /*number*/, const places& /*at*/) {
    return {};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
