// A kernel's one argument, and the steps that every geometry takes with it.
#pragma once

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/detail/ops/words.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>
#include <axisfold/detail/problem.hpp>

namespace axisfold::detail {

template <class T>
AXISFOLD_DEVICE T* shared_at(int byte) {
  return reinterpret_cast<T*>(shared_memory() + byte);
}

AXISFOLD_DEVICE int thread_in_block() { return static_cast<int>(threadIdx.x); }
AXISFOLD_DEVICE int threads_in_block() { return static_cast<int>(blockDim.x); }

/// The indices from `begin` up to `end`.
struct segment {
  int64_t begin;
  int64_t end;
};

template <class Source, class Op, class Sink>
struct job {
  using op_type = Op;
  using sink_type = Sink;
  using partial = typename Op::partial;

  plan planned;
  Source source;
  Op op;
  Sink sink;
  const void* lengths = nullptr;
  bool wide_lengths = false;
  void* scratch = nullptr;
  int64_t first_group = 0;  ///< Above 0 only where one grid cannot hold all the blocks.
  bool has_totals = false;  ///< Set for the last launch of a softmax whose pieces met in scratch.
  problem layout;

  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int64_t outer, int64_t inner) const {
    return layout.origin.plus(layout.outer.locate(outer)).plus(layout.inner.locate(inner));
  }

  /// Lines are counted in memory order.
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int64_t ordinal) const {
    if (layout.inner.rank == 0) return line_at(ordinal, 0);
    return line_at(ordinal / layout.inner.size, ordinal % layout.inner.size);
  }

  [[nodiscard]] AXISFOLD_DEVICE segment piece_at(int piece) const {
    const int64_t begin = piece * planned.piece_length;
    return {begin, begin + lesser(planned.piece_length, layout.length() - begin)};
  }

  /// The part of `piece` that the line's length leaves.
  [[nodiscard]] AXISFOLD_DEVICE segment unmasked(const segment& piece, const offsets& line) const {
    if (lengths == nullptr) return piece;
    const int64_t length = wide_lengths ? static_cast<const int64_t*>(lengths)[line.number]
                                        : static_cast<const std::int32_t*>(lengths)[line.number];
    return {piece.begin, clamp(length, piece.begin, piece.end)};
  }

  /// After the finishing launch of a softmax, piece 0 holds the line's total.
  [[nodiscard]] AXISFOLD_DEVICE partial& stored_partial(const offsets& line, int piece) const {
    return static_cast<partial*>(scratch)[piece * layout.lines() + line.number];
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t& atomic_word(const offsets& line) const {
    return static_cast<uint64_t*>(scratch)[line.number];
  }

  /// Whether this launch only leaves partials for the finishing one.
  [[nodiscard]] AXISFOLD_DEVICE bool defers() const { return planned.needs_finish() && !has_totals; }

  AXISFOLD_DEVICE void defer(const offsets& line, int piece, const partial& part) const {
    if constexpr (Op::merges_atomically) {
      if (planned.meet == meeting::atomics) return atomic_raise(&atomic_word(line), Op::to_atomic(part));
    }
    stored_partial(line, piece) = part;
  }

  /// For sinks with one result per line.
  AXISFOLD_DEVICE void write(const Op& line_op, const offsets& line, const partial& total) const {
    sink.write(line_op, total, line.number,
               [&](int64_t index) { return source.element(line.input + layout.reduced.locate(index).input); });
  }
};

/// Feeds an `across` accumulator the steps first, first + stride, ... below `end`, a few reads at a time.
template <class Op, class Accumulator, class Read>
AXISFOLD_DEVICE void fold_steps(const Op& op, Accumulator& accumulator, int first, int end, int stride, Read read) {
  using word = word_of<typename Op::format>;
  int step = first;
  AXISFOLD_NO_UNROLL
  for (; step + 3 * stride < end; step += 4 * stride) {
    const pack<word, 4> batch{{read(step), read(step + stride), read(step + 2 * stride), read(step + 3 * stride)}};
    accumulator.add(op, batch, step, stride);
  }
  AXISFOLD_NO_UNROLL
  for (; step < end; step += stride) accumulator.add(op, pack<word, 1>{{read(step)}}, step, stride);
}

}  // namespace axisfold::detail
