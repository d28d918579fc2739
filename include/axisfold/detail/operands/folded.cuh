// The source of a fused call. Each of its elements is the result of an operator over a short line of the caller's
// tensor, and is computed as that line is read.
#pragma once

#include <axisfold/detail/device/operator.cuh>
#include <axisfold/detail/operands/sources.cuh>
#include <axisfold/detail/operands/walk.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A turn that repeats the step `last`, in place of those after it.
template <int Depth>
struct repeating_turn : turn<Depth> {
  int last;

  [[nodiscard]] AXISFOLD_DEVICE int step(int k) const { return lesser(k, last); }
};

/// `Op` returns a T, has a word accumulator, ignores indices, and is not changed by seeing an element twice.
template <class T, class Op>
struct folded_source : input_source<T> {
  Op op;
  int64_t length;
  int64_t pitch;

  /// `Aligned` also promises that the pitch is a multiple of `Size`.
  template <int Size, bool Aligned = true>
  AXISFOLD_DEVICE auto cursor(const route& mine) const {
    return count_along<Size>(mine.through_input(),
                             [this](int64_t first, int64_t /*spacing*/) { return fold<Size>(first); });
  }

 private:
  /// The results of the neighbouring lines from that offset on.
  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE batch<T, Size> fold(int64_t first) const {
    constexpr int slots = per_word<T>;
    using accumulator = typename Op::word_accumulator;
    auto running = plain_batch<accumulator, ceil_div(Size, slots)>::of([&](int /*i*/) { return accumulator(op); });
    constexpr int depth = Size == 1 && sizeof(T) <= 4 ? 24 : 96 / sizeof(batch<T, Size>);
    auto rows = input_source<T>::template cursor<Size>(route{{{first}}, pitch, 0, 1, true});
    AXISFOLD_NO_UNROLL
    for (int64_t left = length; left > 0; left -= depth, rows.advance(depth)) {
      const auto loaded =
          read_turn(rows, repeating_turn<depth>{{}, static_cast<int>(lesser<int64_t>(left, depth)) - 1});
      AXISFOLD_UNROLL
      for (int i = 0; i < running.size; ++i) running.at[i].add(op, down_rows<slots>(loaded, i), {});
    }
    return batch<T, Size>::of([&](int i) { return op.finish(running[i / slots].total(op, {}, i % slots), 1); });
  }
};

template <class Source>
inline constexpr bool is_folded = false;
template <class T, class Op>
inline constexpr bool is_folded<folded_source<T, Op>> = true;

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
