// A kernel's one argument, and the steps that every geometry takes with it. Each result passes through `write` or `map`
// on its way out.
#pragma once

#include <axisfold/detail/device/intrinsics.cuh>
#include <axisfold/detail/device/operator.cuh>
#include <axisfold/detail/plan/plan.hpp>

// This allows a kernel 64 registers. Without the second bound, the compiler would spill to reach 32.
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

/// The positions from `begin` up to `end`.
struct segment {
  int64_t begin;
  int64_t end;
};

/// Without `StridedResults`, a line's results are at its number, which saves registers.
template <class Source, class Op, class Store, bool StridedResults = false>
struct job : schedule {
  using source_type = Source;
  using op_type = std::decay_t<decltype(std::declval<const Op&>().for_line(0))>;
  using store_type = Store;
  using element = typename Source::element;
  using state = typename op_type::state;
  using result = result_of<op_type>;

  /// Whether each element has an output, which is made from the element and its line's result.
  static constexpr bool maps = Store::maps;
  static constexpr bool has_strided_results = StridedResults;
  static constexpr bool pads = op_type::has_padding;
  static constexpr int register_elements =
      pads ? 2 * per_vector<element> : lesser(op_type::register_elements, per_vector<element>);

  Source source;
  Op op;
  Store store;

  /// The store step, for a whole line's one result. Its index step is 1 or -1.
  AXISFOLD_DEVICE void write(const result& of_line, const offsets& line) const {
    const destination to = StridedResults ? destination{line.output(), line.of[second_output_operand]}
                                          : destination{line.number(), line.number()};
    op.write(store, of_line, to, [&](int64_t index) {
      return source.read(locate(line, (index - line.index()) * layout.index_step).input());
    });
  }

  /// The store step where each element has an output. The geometry moves the batch that this returns.
  template <class Batch>
  AXISFOLD_DEVICE auto map(const result& of_line, const Batch& elements, const places& at) const {
    return op.map(store, of_line, elements, at);
  }

  AXISFOLD_DEVICE auto map_one(const result& of_line, const element& one, const places& at) const {
    return map(of_line, batch_of_one(one), at)[0];
  }

  [[nodiscard]] AXISFOLD_DEVICE result finish(const op_type& line_op, const state& total, const offsets& line) const {
    return line_op.finish(total, count(line));
  }

  [[nodiscard]] AXISFOLD_DEVICE int64_t count(const offsets& line) const {
    return counted({0, layout.whole_length}, line).end;
  }

  /// Whether this launch has only to map elements, from totals that earlier launches left.
  [[nodiscard]] AXISFOLD_DEVICE bool only_maps() const { return maps && has_totals; }

  /// Whether this launch only leaves partials for the finishing one.
  [[nodiscard]] AXISFOLD_DEVICE bool defers() const { return planned.needs_finish() && !only_maps(); }

  /// A second read starts where the first one ended, since that part is still in the L2 cache.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t block_number() const {
    return only_maps() ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  }

  [[nodiscard]] AXISFOLD_DEVICE offsets locate(const offsets& line, int64_t position) const {
    return line.plus(layout.reduced.locate(position));
  }

  [[nodiscard]] AXISFOLD_DEVICE ruler ruler_at(const offsets& line, int64_t origin) const {
    return {origin, line.index(), layout.index_step};
  }

  [[nodiscard]] AXISFOLD_DEVICE segment piece_at(int piece) const {
    const int64_t begin = piece * planned.piece_length;
    return {begin, piece + 1 == planned.pieces ? layout.length() : begin + planned.piece_length};
  }

  /// The part of `piece` that counts, where the caller gave lengths.
  [[nodiscard]] AXISFOLD_DEVICE segment counted(const segment& piece, const offsets& line) const {
    if (lengths.data == nullptr) return piece;
    return {piece.begin, clamp(lengths[line.number()], piece.begin, piece.end)};
  }

  [[nodiscard]] AXISFOLD_DEVICE state& partial(const offsets& line, int which) const {
    return static_cast<state*>(scratch)[line.number() * planned.line_step + which * planned.partial_step];
  }

  /// Where the job maps, the finishing launch leaves a line's total in the place of its first partial.
  [[nodiscard]] AXISFOLD_DEVICE state& total_of(const offsets& line) const { return partial(line, 0); }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t& atomic_word(const offsets& line) const {
    return static_cast<uint64_t*>(scratch)[line.number()];
  }

  AXISFOLD_DEVICE void defer(const offsets& line, int piece, const state& of_piece) const {
    if constexpr (op_type::combines_atomically) {
      if (planned.meet == meeting::atomics) return atomic_raise(&atomic_word(line), op_type::to_atomic(of_piece));
    }
    partial(line, piece * static_cast<int>(layout.parts) + static_cast<int>(line.part())) = of_piece;
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
