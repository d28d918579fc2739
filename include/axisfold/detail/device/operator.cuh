// What kernels ask of an operator. It defines `state`, `identity`, `lift` and `combine`, as docs/api.md describes, and
// inherits the rest from default_hooks. To go faster, it hides a hook with a member of the same name.
#pragma once

#include <axisfold/detail/device/batch.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// An accumulator is what one thread keeps in its registers while it follows a line. This one keeps a state.
template <class Op>
class state_accumulator {
 public:
  AXISFOLD_DEVICE explicit state_accumulator(const Op& op) : total_(op.identity()) {}

  template <class Batch>
  AXISFOLD_DEVICE void add(const Op& op, const Batch& elements, const places& at) {
    total_ = op.combine(total_, op.lift_batch(elements, at));
  }

  /// `from` is the ruler of all the places that were added. `slot` picks a line, where an accumulator follows several.
  AXISFOLD_DEVICE auto total(const Op& /*op*/, const ruler& /*from*/, int /*slot*/) const { return total_; }

 private:
  typename Op::state total_;
};

/// Where a line's results go in a call's first output and in its second.
struct destination {
  int64_t first;
  int64_t second;
};

template <class Op>
struct default_hooks {  // NOLINT(bugprone-crtp-constructor-accessibility): operators are aggregates.
  /// Without indices, a line's elements may be visited in the order of memory.
  static constexpr bool uses_indices = true;
  /// The most steps that an accumulator can count.
  static constexpr int max_steps = 1 << 30;
  /// The same for a word accumulator.
  static constexpr int max_word_steps = 1 << 30;
  /// Lines up to this length stay in one thread's registers. Each length costs code of its own.
  static constexpr int register_elements = 4;
  /// Whether `padding()` is an element that changes no state. Lengths up to a power of two then share their code.
  static constexpr bool has_padding = false;
  /// Whether `neutral()` is an element that can stand in for one that a mask removes, where there is no padding.
  static constexpr bool has_neutral = false;
  /// Whether it reads other operands for each batch, and so needs indices even to map elements.
  /// It then also has `can_fetch`, `fetch`, `fetcher` and a `step`, as in loading.cuh.
  static constexpr bool has_load_step = false;
  /// What a load step reads for each element, in all its operands.
  static constexpr int fetched_bytes = 0;
  /// Whether `to_atomic` and `from_atomic` map states to 64-bit words that combine by their maximum.
  static constexpr bool combines_atomically = false;

  using accumulator = state_accumulator<Op>;
  /// An accumulator for whole vectors of a contiguous line, or void to use the one above.
  using vector_accumulator = void;
  /// An accumulator for words, in which each slot belongs to another line, or void for none. It first gets its steps in
  /// order, counted from 0, and is not changed by one that comes again. Its operator is the same for all lines.
  using word_accumulator = void;

  /// The operator for the line with that number.
  [[nodiscard]] AXISFOLD_DEVICE const Op& for_line(int64_t /*number*/) const { return self(); }

  /// The state of several elements.
  template <class Batch>
  AXISFOLD_DEVICE auto lift_batch(const Batch& elements, const places& at) const {
    auto total = self().lift(elements[0], at.index(0));
    AXISFOLD_UNROLL
    for (int i = 1; i < Batch::size; ++i) total = self().combine(total, self().lift(elements[i], at.index(i)));
    return total;
  }

  /// Combines the states of some lanes of a warp, and gives them all the same bits. merge.cuh says what a team offers.
  template <class State, class Team>
  [[nodiscard]] AXISFOLD_DEVICE State combine_team(const State& mine, const Team& team) const {
    return team.first(team.exchange(mine, [&](const State& a, const State& b) { return self().combine(a, b); }));
  }

  /// The result of a line of `count` elements.
  template <class State>
  [[nodiscard]] AXISFOLD_DEVICE State finish(const State& total, int64_t /*count*/) const {
    return total;
  }

  /// Hands a result to the store. `read(index)` reads an element of its line again.
  template <class Store, class Result, class Read>
  AXISFOLD_DEVICE static void write(const Store& store, const Result& result, const destination& to, Read read) {
    store.write(result, to, read);
  }

  /// Has the store make the outputs of some elements.
  template <class Store, class Result, class Batch>
  AXISFOLD_DEVICE static auto map(const Store& store, const Result& result, const Batch& elements,
                                  const places& /*at*/) {
    return store.map(result, elements);
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE const Op& self() const { return static_cast<const Op&>(*this); }
};

template <class Op>
using vector_accumulator_of = std::conditional_t<std::is_void_v<typename Op::vector_accumulator>,
                                                 typename Op::accumulator, typename Op::vector_accumulator>;

template <class Op>
using result_of = decltype(std::declval<const Op&>().finish(std::declval<typename Op::state>(), int64_t{}));

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
