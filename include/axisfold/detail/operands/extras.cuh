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
  using start = int64_t;

  extra_reader(const tensor<element_in<Operand>>& operand, const domain& input)
      : data_(operand.data), places_(broadcast_to(input, operand.layout)) {}
  extra_reader(const coordinate& axis, const domain& input)
      : data_(input.counting_along(axis.value).lowest), places_(input.counting_along(axis.value)) {}

  [[nodiscard]] AXISFOLD_DEVICE int64_t start_of(int64_t number) const { return places_.of_line(number); }

  AXISFOLD_DEVICE void prefetch_at([[maybe_unused]] int64_t number, [[maybe_unused]] int64_t index) const {
    if constexpr (is_tensor<Operand>) prefetch(data_ + places_.of_line(number) + places_.of_index(index));
  }

  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE batch<element, Size> read(int64_t line, const places& at) const {
    if constexpr (is_tensor<Operand> && Size > 1) {
      // Most weights are contiguous, and then need none of the 64-bit products below.
      if (is_contiguous_ && at.from.index_step == 1) {
        const element* first = data_ + (line + at.from.first_index) + at.first;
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
    if (Size > 1 && places_.index_step == 0) {  // A group norm's weight stays the same over a channel.
      const element only = element_at(first);
      return batch<element, Size>::of([&](int /*i*/) { return only; });
    }
    const auto step = static_cast<int64_t>(places_.index_step) * at.from.index_step;
    return batch<element, Size>::of([&](int i) { return element_at(first + i * step); });
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE element element_at(int64_t offset) const {
    if constexpr (is_tensor<Operand>) {
      return data_[offset];
    } else {
      return data_ + offset;
    }
  }

  std::conditional_t<is_tensor<Operand>, const element*, int64_t> data_;  ///< Or the first coordinate.
  operand_layout<> places_;
  bool is_contiguous_ = places_.index_step == 1 && places_.all_terms == places_.line_terms;
};

template <>
class extra_reader<skipped> {
 public:
  using start = skipped;

  extra_reader(skipped /*operand*/, const domain& /*input*/) {}

  AXISFOLD_DEVICE static skipped start_of(int64_t /*number*/) { return {}; }
  AXISFOLD_DEVICE static void prefetch_at(int64_t /*number*/, int64_t /*index*/) {}

  template <int Size>
  AXISFOLD_DEVICE static plain_batch<skipped, Size> read(skipped /*line*/, const places& /*at*/) {
    return {};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
