// A kernel's one argument, and the steps that every geometry takes with it.
#pragma once

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/detail/ops/words.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>
#include <axisfold/detail/problem.hpp>

// Allows a kernel 64 registers. Without the second bound, the compiler would spill to reach 32.
#define AXISFOLD_ANY_BLOCK_SIZE __launch_bounds__(max_block_size, 1)

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
AXISFOLD_DEVICE T* shared_at(int byte) {
  return reinterpret_cast<T*>(shared_memory() + byte);
}

AXISFOLD_DEVICE int thread_in_block() { return static_cast<int>(threadIdx.x); }
AXISFOLD_DEVICE int threads_in_block() { return static_cast<int>(blockDim.x); }
AXISFOLD_DEVICE int lane_in_warp() { return static_cast<int>(threadIdx.x % warp_size); }
AXISFOLD_DEVICE int warp_in_block() { return static_cast<int>(threadIdx.x / warp_size); }
AXISFOLD_DEVICE int warps_in_block() { return static_cast<int>(blockDim.x / warp_size); }

/// The indices from `begin` up to `end`.
struct segment {
  int64_t begin;
  int64_t end;
};

template <class Source, class Op, class Sink>
struct job {
  using source_type = Source;
  using op_type = Op;
  using sink_type = Sink;
  using partial = typename Op::partial;

  plan planned;
  Source source;
  Op op;
  Sink sink;
  const void* lengths = nullptr;
  bool wide_lengths = false;
  bool has_totals = false;  ///< Set for the last launch of a softmax whose pieces met in scratch.
  void* scratch = nullptr;
  int64_t first_group = 0;  ///< Above 0 only where one grid cannot hold all the blocks.
  problem layout;

  /// Whether this launch has only to map elements, from totals that earlier ones left.
  [[nodiscard]] AXISFOLD_DEVICE bool only_maps() const { return Sink::maps && has_totals; }

  /// Whether this launch only leaves partials for the finishing one.
  [[nodiscard]] AXISFOLD_DEVICE bool defers() const { return planned.needs_finish() && !only_maps(); }

  /// A second read starts where the first one ended, since that part is still in the L2 cache.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t block_number() const {
    return only_maps() ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  }

  /// Where the layout is not flat, both positions fit a `Position`.
  template <class Position = int64_t>
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int64_t outer, int64_t inner) const {
    if (!layout.is_flat) {
      return layout.origin.plus(layout.outer.locate(static_cast<Position>(outer)))
          .plus(layout.inner.locate(static_cast<Position>(inner)));
    }
    return layout.origin.plus(layout.outer.axes[0].stride, outer).plus(layout.inner.axes[0].stride, inner);
  }

  /// Lines are counted in memory order.
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int64_t ordinal) const {
    const int64_t outer = layout.inner.rank == 0 ? ordinal : ordinal / layout.inner.size;
    return line_at(outer, ordinal - outer * layout.inner.size);
  }

  [[nodiscard]] AXISFOLD_DEVICE segment piece_at(int piece) const {
    const int64_t begin = piece * planned.piece_length;
    return {begin, piece + 1 == planned.pieces ? layout.length() : begin + planned.piece_length};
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
    return static_cast<partial*>(scratch)[piece * layout.lines + line.number];
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t& atomic_word(const offsets& line) const {
    return static_cast<uint64_t*>(scratch)[line.number];
  }

  AXISFOLD_DEVICE void defer(const offsets& line, int piece, const partial& part) const {
    if constexpr (Op::merges_atomically) {
      if (planned.meet == meeting::atomics) return atomic_raise(&atomic_word(line), Op::to_atomic(part));
    }
    stored_partial(line, piece) = part;
  }

  /// For sinks with one result per line.
  AXISFOLD_DEVICE void write(const Op& line_op, const offsets& line, const partial& total) const {
    sink.write(line_op, total, line_facts{*this, line});
  }

  /// What a sink may ask about its line.
  struct line_facts {
    const job& whole;
    const offsets& start;

    [[nodiscard]] AXISFOLD_DEVICE int64_t number() const { return start.number; }
    [[nodiscard]] AXISFOLD_DEVICE int64_t length() const {
      return whole.unmasked({0, whole.layout.length()}, start).end;
    }
    AXISFOLD_DEVICE auto element(int64_t index) const {
      return whole.source.element(start.input + whole.layout.reduced.locate(index).input);
    }
  };
};

/// Visits the steps first, first + stride, ... below `end`: by `visit(step, count)` four at a time, so that their
/// reads overlap, and then singly. `count` is a type whose `value` says how many.
template <class Visit>
AXISFOLD_DEVICE void in_batches(int first, int end, int stride, Visit visit) {
  int step = first;
  AXISFOLD_NO_UNROLL
  for (; step < end - 3 * stride; step += 4 * stride) visit(step, std::integral_constant<int, 4>{});
  AXISFOLD_NO_UNROLL
  for (; step < end; step += stride) visit(step, std::integral_constant<int, 1>{});
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
