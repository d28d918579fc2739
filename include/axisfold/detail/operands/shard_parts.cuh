// The two steps of a call on a shard. Each is another operator around the call's own, so the kernels know of neither.
//
// Before the gather, a line's result is its *part*: what the other ranks need to know of it. After it, the operator
// ignores its elements, and finishes the merge of all the ranks' parts.
#pragma once

#include <axisfold/detail/contract/request.hpp>
#include <axisfold/detail/device/both.cuh>
#include <axisfold/detail/device/extremum.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Its result is its state, and the count if `finish` would need that.
template <class Op>
struct unfinished : Op {
  static constexpr bool is_for_all_lines = std::is_reference_v<decltype(std::declval<const Op&>().for_line(0))>;
  using for_one_line = std::conditional_t<is_for_all_lines, const unfinished&, unfinished<line_operator<Op>>>;

  [[nodiscard]] AXISFOLD_DEVICE for_one_line for_line([[maybe_unused]] int64_t number) const {
    if constexpr (is_for_all_lines) return *this;
    if constexpr (!is_for_all_lines) return {Op::for_line(number)};
  }

  template <class State>
  AXISFOLD_DEVICE static std::conditional_t<Op::uses_count, pair_of<State, int64_t>, State> finish(
      const State& total, [[maybe_unused]] int64_t count) {
    if constexpr (Op::uses_count) return {total, count};
    if constexpr (!Op::uses_count) return total;
  }
};

/// The parts of a line's operator. `leave_parts(op)` is the operator for the first step, and `of` completes its result.
template <class Op>
struct parts {
  using part = result_of<unfinished<Op>>;
  using result = result_of<Op>;

  template <class Read>
  AXISFOLD_DEVICE static part of(const part& own, int64_t /*first_index*/, Read /*read*/) {
    return own;
  }

  AXISFOLD_DEVICE static part combine(const Op& op, const part& a, const part& b) {
    if constexpr (Op::uses_count) return {op.combine(a.first, b.first), a.second + b.second};
    if constexpr (!Op::uses_count) return op.combine(a, b);
  }

  AXISFOLD_DEVICE static result finish(const Op& op, const part& all) {
    if constexpr (Op::uses_count) return op.finish(all.first, all.second);
    if constexpr (!Op::uses_count) return op.finish(all, 0);
  }
};

template <class Op>
unfinished<Op> leave_parts(const Op& op) {
  return {op};
}

/// A rank's part is its winner. That brings its element along, since no other rank could read it.
template <class Format>
struct parts<extremum<Format>> {
  using word = word_of<Format>;

  struct part {
    word key;
    word bits;
    int64_t index;

    template <class Read>
    [[nodiscard]] AXISFOLD_DEVICE Format element(Read /*read*/) const {
      return bit_cast<Format>(static_cast<bits_of<Format>>(bits));
    }
  };
  using result = part;

  template <class Read>
  AXISFOLD_DEVICE static part of(const winner<word>& best, int64_t first_index, Read read) {
    if (best.index < 0) return {0, 0, -1};
    return {best.key, bit_cast<bits_of<Format>>(best.element(read)), first_index + best.index};
  }

  AXISFOLD_DEVICE static part combine(const extremum<Format>& op, const part& a, const part& b) {
    const auto ranked = [&](const part& some) -> candidate<word, uint64_t> {
      return {greater(some.key, op.rule.least_key()), op.rule.precedence(static_cast<uint64_t>(some.index))};
    };
    const bool takes_second = a.index < 0 || (b.index >= 0 && ranked(b).beats(ranked(a)));
    return {takes_second ? b.key : a.key, takes_second ? b.bits : a.bits, takes_second ? b.index : a.index};
  }

  AXISFOLD_DEVICE static part finish(const extremum<Format>& /*op*/, const part& best) { return best; }
};

template <class Format>
extremum<Format> leave_parts(const extremum<Format>& op) {
  return op;
}

template <class First, class Second>
struct parts<both<First, Second>> {
  using part = pair_of<typename parts<First>::part, typename parts<Second>::part>;
  using result = pair_of<typename parts<First>::result, typename parts<Second>::result>;

  template <class Result, class Read>
  AXISFOLD_DEVICE static part of(const Result& own, int64_t first_index, Read read) {
    return {parts<First>::of(own.first, first_index, read), parts<Second>::of(own.second, first_index, read)};
  }

  AXISFOLD_DEVICE static part combine(const both<First, Second>& op, const part& a, const part& b) {
    return {parts<First>::combine(op.first, a.first, b.first), parts<Second>::combine(op.second, a.second, b.second)};
  }

  AXISFOLD_DEVICE static result finish(const both<First, Second>& op, const part& all) {
    return {parts<First>::finish(op.first, all.first), parts<Second>::finish(op.second, all.second)};
  }
};

template <class First, class Second>
auto leave_parts(const both<First, Second>& op) {
  return both_of(leave_parts(op.first), leave_parts(op.second));
}

/// A shard's memory. Each rank's parts lie side by side at the start of its stretch.
template <class Part>
class part_table {
 public:
  static_assert(sizeof(Part) <= part_bytes(1));

  part_table(const shard& mine, int64_t lines)
      : memory_(static_cast<unsigned char*>(mine.memory)), rank_bytes_(static_cast<int64_t>(part_bytes(lines))) {}

  [[nodiscard]] AXISFOLD_DEVICE Part read(int rank, int64_t number) const {
    const words stored = at(rank, number);
    auto part = zeros<Part>();
    memcpy(static_cast<void*>(&part), stored.at, sizeof part);
    return part;
  }

  AXISFOLD_DEVICE void write(int rank, int64_t number, const Part& part) const {
    words stored{};
    memcpy(stored.at, static_cast<const void*>(&part), sizeof part);
    at(rank, number) = stored;
  }

 private:
  using words = plain_batch<uint64_t, ceil_div<int>(sizeof(Part), sizeof(uint64_t))>;

  [[nodiscard]] AXISFOLD_DEVICE words& at(int rank, int64_t number) const {
    return reinterpret_cast<words*>(memory_ + rank * rank_bytes_)[number];
  }

  unsigned char* memory_;
  int64_t rank_bytes_;
};

/// The store of the first step.
template <class Op>
struct part_store : store_base {
  using rules = parts<line_operator<Op>>;

  part_table<typename rules::part> table;
  int64_t first_index;
  int rank;

  part_store(const shard& mine, int64_t lines)
      : table(mine, lines), first_index(mine.offset), rank(static_cast<int>(mine.rank)) {}

  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, const destination& to, Read read) const {
    table.write(rank, to.first, rules::of(result, first_index, read));
  }
};

/// The operator of the second step, for one line.
template <class Op>
struct gathered_line : default_hooks<gathered_line<Op>> {
  struct state {};
  static constexpr bool uses_indices = false;
  static constexpr bool takes_masks = true;

  Op op;
  typename parts<Op>::part whole;

  AXISFOLD_DEVICE static state identity() { return {}; }
  AXISFOLD_DEVICE static state combine(state /*a*/, state /*b*/) { return {}; }

  template <class Batch>
  AXISFOLD_DEVICE static state lift_batch(const Batch& /*x*/, const places& /*at*/) {
    return {};
  }
  template <class Team>
  AXISFOLD_DEVICE static state combine_team(state /*mine*/, const Team& /*team*/) {
    return {};
  }

  [[nodiscard]] AXISFOLD_DEVICE typename parts<Op>::result finish(state /*total*/, int64_t /*count*/) const {
    return parts<Op>::finish(op, whole);
  }
};

template <class Op>
struct gathered : default_hooks<gathered<Op>> {
  using rules = parts<line_operator<Op>>;
  using part = typename rules::part;
  static constexpr bool uses_count = false;

  Op op;
  part_table<part> table;
  int ranks;

  gathered(const Op& op, const shard& mine, int64_t lines)
      : op(op), table(mine, lines), ranks(static_cast<int>(mine.ranks)) {}

  /// Kernels call this while their elements are on the way, so the merge costs little time.
  [[nodiscard]] AXISFOLD_DEVICE gathered_line<line_operator<Op>> for_line(int64_t number) const {
    constexpr int in_flight = clamp<int>(128 / sizeof(part), 1, 8);
    const auto of_line = op.for_line(number);
    auto whole = zeros<part>();
    AXISFOLD_NO_UNROLL
    for (int done = 0; done < ranks; done += lesser(in_flight, ranks - done)) {
      const auto next = plain_batch<part, in_flight>::of(
          [&](int i) { return i < ranks - done ? table.read(done + i, number) : zeros<part>(); });
      whole = done == 0 ? next[0] : rules::combine(of_line, whole, next[0]);
      AXISFOLD_UNROLL
      for (int i = 1; i < in_flight; ++i) {
        if (i < ranks - done) whole = rules::combine(of_line, whole, next[i]);
      }
    }
    return {{}, of_line, whole};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
