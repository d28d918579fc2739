// A kernel's one argument, and the steps that every geometry takes with it.
#pragma once

#include <axisfold/detail/device/stores.cuh>
#include <axisfold/detail/operands/folded.cuh>
#include <axisfold/detail/plan/plan.hpp>

// This allows a kernel 64 registers. Without the second bound, the compiler would spill to reach 32.
#define AXISFOLD_ANY_BLOCK_SIZE __launch_bounds__(max_block_size, 1)

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Which lines a block takes, and which piece of them.
struct block_place {
  int64_t band;
  int patch;  ///< Where the band is wider than a block.
  int piece;
};

/// Without `StridedResults`, a line's results are at its number, which saves registers.
template <class Source, class Op, class Store, bool StridedResults = false>
struct job : schedule {
  using source_type = Source;
  using op_type = line_operator<Op>;
  using store_type = Store;
  using stored = stored_of<Source>;          ///< The input's element,
  using element = typename Source::element;  ///< and the operator's.
  using state = typename op_type::state;
  using result = decltype(std::declval<const Store&>().for_line(0, std::declval<result_of<op_type>>()));

  /// Whether each element has an output, which is made from the element and its line's result.
  static constexpr bool maps = Store::maps;
  /// Whether elements wait in shared memory until that result is known.
  static constexpr bool holds = maps && sizeof(element) <= vector_bytes;
  static constexpr bool is_plain = std::is_same_v<Source, input_source<element>>;
  /// Whether its arithmetic takes longer than its loads, as the exponentials and the variance of doubles do.
  static constexpr bool is_slow = op_type::most_in_turn <= 4;
  static constexpr bool has_strided_results = StridedResults;
  static constexpr bool has_line_operators = !std::is_reference_v<decltype(std::declval<const Op&>().for_line(0))>;

  /// Whether a kernel works out a thread's place again after the fold. Keeping it would spill registers, or cost
  /// occupancy. But a fused call's threads have so few steps that the delay costs more.
  static constexpr bool relocates = !is_folded<Source>;

  /// What a thread has in its registers for each element that is on its way.
  static constexpr int loaded_bytes = greater<int>(Source::read_bytes, 2 * sizeof(element));

  /// The most elements of a fragment. They are a vector of the input, unless two such would not fit the registers.
  static constexpr int fragment_size =
      static_cast<int>(floor_power_of_two(lesser(per_vector<stored>, 64 / loaded_bytes)));
  /// The same where outputs are stored. More than a vector of them would leave gaps in the sectors of a warp's store.
  static constexpr int stored_size = static_cast<int>(
      floor_power_of_two(lesser(fragment_size, greater(vector_bytes / Store::output_bytes, per_word<stored>))));

  /// A slab has code of its own for each length up to this. With many operands, more of that would spill.
  static constexpr int longest_unrolled_line = Source::read_bytes <= 3 * sizeof(stored) ? 8 : 4;

  /// The fragments of that size in a turn. They make 64 bytes of the input, if all the operands' then fit in `Room`.
  template <int Size, int Room = 96>
  static constexpr int depth = [] {
    if (is_folded<Source>) return 1;
    if (Size == 1) return is_plain && sizeof(stored) <= 4 ? 8 : loaded_bytes <= 16 ? 4 : 2;
    const int wanted = clamp<int>(64 / (Size * sizeof(stored)), 2, 8);
    const int fitting = lesser(Room / greater(Size * Source::read_bytes, 1), op_type::most_in_turn / Size);
    return clamp(fitting, 1, wanted);
  }();

  Source source;
  Op op;
  Store store;

  /// A second read starts where the first one ended, since that part is still in the L2 cache.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t block_number() const {
    return only_maps() ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  }

  [[nodiscard]] AXISFOLD_DEVICE block_place place_of_block(uint32_t number) const {
    // Blocks go through memory in order, but the pieces of a cluster have to be neighbours.
    const bool pieces_first = maps && planned.meet == meeting::cluster;
    const auto [rest, fast] = (pieces_first ? planned.pieces : planned.patches).divide(number);
    const auto [band, slow] = (pieces_first ? planned.patches : planned.pieces).divide(static_cast<uint32_t>(rest));
    return {first_band + band, pieces_first ? slow : fast, pieces_first ? fast : slow};
  }

  /// Whether this launch has only to map elements, from totals that earlier launches left.
  [[nodiscard]] AXISFOLD_DEVICE bool only_maps() const { return maps && has_totals; }

  /// Whether this launch only leaves partials for the finishing one.
  [[nodiscard]] AXISFOLD_DEVICE bool defers() const { return planned.needs_finish() && !only_maps(); }

  [[nodiscard]] AXISFOLD_DEVICE segment piece_at(int piece) const {
    const int64_t begin = piece * planned.piece_length;
    return {begin, piece + 1 == planned.pieces ? layout.length() : begin + planned.piece_length};
  }

  /// The part of `piece` that counts, where the caller gave lengths.
  [[nodiscard]] AXISFOLD_DEVICE segment counted(const segment& piece, const offsets& line) const {
    if (lengths.data == nullptr) return piece;
    return {piece.begin, clamp(lengths[line.number()], piece.begin, piece.end)};
  }

  [[nodiscard]] AXISFOLD_DEVICE int64_t count(const offsets& line) const {
    return counted({0, layout.whole_length}, line).end;
  }

  /// For steps that start at `position`, and are `hop` positions apart.
  [[nodiscard]] AXISFOLD_DEVICE ruler ruler_at(const offsets& line, int64_t position, int hop = 1) const {
    return {line.index() + position * layout.index_step, hop * layout.index_step};
  }

  [[nodiscard]] AXISFOLD_DEVICE result finish(const op_type& of_line, const state& total, const offsets& line,
                                              int64_t count) const {
    return store.for_line(line.number(), of_line.finish(total, count));
  }

  /// Stores a whole line's one result. `read(index)` reads one of its elements again.
  template <class Read>
  AXISFOLD_DEVICE void write(const result& of_line, const offsets& line, Read read) const {
    const destination to = StridedResults ? destination{line.output(), line.of[second_output_operand]}
                                          : destination{line.number(), line.number()};
    store.write(of_line, to, [&](int64_t index) { return as_masked(read(index)).elements[0]; });
  }

  /// The same, from global memory. The line's index step is 1 or -1, and only with `AnyRank` may it have several axes.
  template <bool AnyRank = false>
  AXISFOLD_DEVICE void write(const result& of_line, const offsets& line) const {
    write(of_line, line, [&](int64_t index) {
      const int64_t position = (index - line.index()) * layout.index_step;
      return read_one(
          source, AnyRank ? layout.reduced.locate(line, position) : line.plus(layout.reduced.axes[0].stride, position));
    });
  }

  /// The outputs of a fragment's elements.
  template <class Fragment>
  AXISFOLD_DEVICE auto map(const result& of_line, const Fragment& x, const places& at) const {
    if constexpr (is_masked<Fragment>) {
      return batch<typename Store::output, Fragment::size>::of([&](int i) {
        return x.keeps(i) ? store.map(of_line, batch_of_one(x.elements[i]), at.after(i))[0] : store.filler();
      });
    } else {
      return store.map(of_line, x, at);
    }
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
