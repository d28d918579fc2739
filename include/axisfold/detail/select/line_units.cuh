// Reads one line of any view in units of a few consecutive elements. The units of a contiguous
// line are aligned vectors, so the first and the last may hang over its ends.
#pragma once

#include <axisfold/detail/select/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The units that a thread reads in a turn.
struct unit_numbers {
  uint32_t first;
  uint32_t hop;  ///< It is at least 1.

  AXISFOLD_DEVICE uint32_t operator()(int i) const { return first + static_cast<uint32_t>(i) * hop; }
};

template <class Job>
class line_units {
 public:
  using format = typename Job::format;
  using key = typename Job::key;
  static constexpr int size = Job::unit_elements;
  using elements = batch<format, size>;
  /// An element that does not count has been replaced by one with the least key.
  using unit = masked_batch<elements>;

  /// This reads memory, so it has to follow the wait for earlier kernels.
  AXISFOLD_DEVICE line_units(const Job& job, const offsets& line) : line_units(job, line, positions_of(job, line)) {}

  [[nodiscard]] AXISFOLD_DEVICE const offsets& line() const { return line_; }
  /// A place counts from here, which is 0 but for a segment.
  [[nodiscard]] AXISFOLD_DEVICE int64_t start() const { return Job::has_segments ? line_.index() : 0; }
  /// The line's length, less what `lengths` cuts off.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t count() const { return count_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t units() const { return (lead_ + count() + size - 1) / size; }

  [[nodiscard]] AXISFOLD_DEVICE uint32_t chunks() const {
    return units() == 0 ? 0 : ((units() - 1) >> job_.planned.chunk_shift) + 1;
  }

  /// The index of a unit's first element. It wraps round where that is before the line's start.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t first_index(uint32_t number) const { return number * size - lead_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t unit_at(uint32_t index) const { return (index + lead_) / size; }

  /// The indices of the units from `first` up to `end`.
  [[nodiscard]] AXISFOLD_DEVICE segment indices_of(int64_t first, int64_t end) const {
    return {greater<int64_t>(first * size - lead_, 0), lesser<int64_t>(end * size - lead_, count_)};
  }

  /// Reads those units, which may be past the line's end, with all their loads in flight on any layout.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<unit, Count> read(const unit_numbers& number) const {
    const uint32_t first_whole = lead_ != 0 ? 1 : 0;
    const uint32_t end_whole = (lead_ + count_) / size;
    // Every read is made, at the nearest whole unit, since a branch here would serialize them.
    const auto nearest = [&](int i) {
      return lesser(i == 0 ? greater(number(0), first_whole) : number(i), end_whole - 1);
    };
    auto loaded = first_whole >= end_whole ? plain_batch<unit, Count>{}
                  : is_quick_              ? read_whole<Count, true>(nearest)
                                           : read_whole<Count, false>(nearest);
    if (are_whole<Count>(number)) return loaded;
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (!is_whole(number(i))) loaded.at[i] = read_partial(opaque(number(i)));
    }
    return loaded;
  }

  /// The same in far fewer registers. Only whole, aligned units are in flight together.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<unit, Count> read_sparingly(const unit_numbers& number) const {
    if (is_quick_ && are_whole<Count>(number)) return read_whole<Count, true>(number);
    plain_batch<unit, Count> loaded{};
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < Count; ++i) {
      const uint32_t next = number(i);
      shift_in(loaded, is_whole(next) ? read_whole<1, false>([&](int /*i*/) { return next; })[0] : read_partial(next));
    }
    return loaded;
  }

  /// Starts bringing 8 KiB of a contiguous line into the L2 cache. Such parts count from its end.
  AXISFOLD_DEVICE void prefetch_part([[maybe_unused]] int part) const {
    if constexpr (fits_words<stored> && size == per_vector<stored>) {
      constexpr int part_units = 512;
      const int64_t first = int64_t{(lead_ + count_) / size} - int64_t{part + 1} * part_units;
      if (job_.step.input() != 1 || !job_.aligns_units || first < 1) return;
      prefetch(job_.source.input().data + line_.input() + (first * size - lead_), part_units * vector_bytes);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE masked_batch<batch<format, 1>> read_one(int64_t index) const {
    return padded(detail::read_one(job_.source, line_, job_.step.input(), index));
  }

  [[nodiscard]] AXISFOLD_DEVICE elements keys_of(const unit& some) const {
    elements keys = some.elements;
    AXISFOLD_UNROLL
    for (key& slotted : keys.words) slotted = job_.rule.keys(slotted);
    return keys;
  }

  AXISFOLD_DEVICE static key key_in(const elements& keys, int i) {
    return key_in(keys.words[i / pattern::slots], i % pattern::slots);
  }
  AXISFOLD_DEVICE static key key_in(key slotted, int slot) {
    return pattern::on_top(slotted, slot) >> pattern::top_shift;
  }

  [[nodiscard]] AXISFOLD_DEVICE key key_at(int64_t index) const { return job_.key_of(read_one(index).elements[0]); }

  /// It is 0 where a mask has left nothing.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE key greatest_key(const plain_batch<unit, Count>& some) const {
    constexpr int words = elements::word_count;
    uint32_t kept = Job::masks ? 0 : 1;
    AXISFOLD_UNROLL
    for (const unit& each : some.at) kept |= each.kept;
    const key top = job_.rule.template greatest_key<Count * words>(
        [&](int i) { return some[i / words].elements.words[i % words]; });
    return kept == 0 ? 0 : top >> pattern::top_shift;
  }

 private:
  using stored = typename Job::stored;
  using pattern = bit_patterns<format>;

  /// A turn of any whole units.
  template <int Count, bool Quick, class Number>
  struct numbered_turn : turn<Count, false, Quick> {
    Number step;
  };

  AXISFOLD_DEVICE line_units(const Job& job, const offsets& line, const segment& positions)
      : job_(job), line_(line), count_(static_cast<uint32_t>(positions.end - positions.begin)) {
    if constexpr (Job::has_segments) {
      line_.of[input_operand] += positions.begin * job.step.input();
      line_.of[index_operand] = positions.begin;
    }
    if (job.step.input() == 1 && job.aligns_units && count_ != 0) {
      lead_ = lead_of(job.source.input().data + line_.input());
    }
    is_quick_ = size > 1 && job.step.input() == 1 && make_cursor<true>().is_quick(1);
  }

  /// With segments, the line comes with the number of its segment as its index.
  AXISFOLD_DEVICE static segment positions_of(const Job& job, const offsets& line) {
    if (Job::has_segments) return job.lengths.segment_within(job.length, line.index());
    return {0, job.lengths.data == nullptr ? job.length : clamp<int64_t>(job.lengths[line.number()], 0, job.length)};
  }

  AXISFOLD_DEVICE static uint32_t lead_of(const stored* first) {
    return fits_words<stored> ? static_cast<uint32_t>(misalignment_of(first) / sizeof(stored) % size) : 0;
  }

  template <class Fragment>
  AXISFOLD_DEVICE auto padded(const Fragment& x) const {
    if constexpr (is_masked<Fragment>) {
      return Fragment{x.filled_with(job_.rule.least()), x.kept};
    } else {
      return as_masked(x);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE bool is_whole(uint32_t number) const {
    return (number != 0 || lead_ == 0) && number < (lead_ + count_) / size;
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE bool are_whole(const unit_numbers& number) const {
    return (number(0) != 0 || lead_ == 0) && number(Count - 1) < (lead_ + count_) / size;
  }

  /// A cursor that stayed from read to read would be spilled, and so would the offsets of a strided unit's elements.
  template <bool Quick>
  AXISFOLD_DEVICE auto make_cursor() const {
    return job_.source.template cursor<size, false>(
        route{line_, Quick ? 1 : opaque(job_.step.input()), -int64_t{lead_}, size});
  }

  template <int Count, bool Quick, class Number>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<unit, Count> read_whole(Number number) const {
    const auto loaded = read_turn(make_cursor<Quick>(), numbered_turn<Count, Quick, Number>{{}, number});
    return plain_batch<unit, Count>::of([&](int i) { return padded(loaded[i]); });
  }

  [[nodiscard]] AXISFOLD_DEVICE unit read_partial(uint32_t number) const {
    unit loaded{elements::of([&](int /*i*/) { return job_.rule.least(); }), 0};
    if (number >= units()) return loaded;
    const auto element_at = [&](int i) {
      const uint32_t index = first_index(number) + static_cast<uint32_t>(i);
      if (index >= count_) return job_.rule.least();
      const auto one = read_one(index);
      loaded.kept |= one.kept << i;
      return one.elements[0];
    };
    if constexpr (Job::is_plain) {
      loaded.elements = elements::of(element_at);
    } else {  // A computed element takes too much code to be there several times.
      AXISFOLD_NO_UNROLL
      for (int i = 0; i < size; ++i) shift_in(loaded.elements, element_at(i));
    }
    return loaded;
  }

  const Job& job_;
  offsets line_;
  uint32_t count_;
  uint32_t lead_ = 0;  ///< The places of the first unit that are before the line's start.
  bool is_quick_ = false;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
