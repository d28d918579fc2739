// Reads one line of any view, through the load step, in units of a few consecutive elements. The units of a contiguous
// line are aligned vectors, so the first and the last may hang over its ends.
#pragma once

#include <axisfold/detail/select/item.cuh>
#include <axisfold/detail/select/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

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
  AXISFOLD_DEVICE line_units(const Job& job, const offsets& line)
      : job_(job), line_(line), in_(job.load_step.find_line(line.number())), count_(job.length) {
    if (job.lengths.data != nullptr) {
      count_ = static_cast<uint32_t>(clamp<int64_t>(job.lengths[line.number()], 0, count_));
    }
    if constexpr (fits_words<stored>) {
      const auto past_boundary =
          static_cast<uint32_t>(misalignment_of(job.source.address(line.input()))) % alignof(stored_unit);
      has_vectors_ = job.step.input() == 1 && (job.aligns_units || past_boundary == 0);
      if (has_vectors_ && count_ != 0) lead_ = static_cast<uint32_t>(past_boundary / sizeof(stored));
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE const offsets& line() const { return line_; }
  /// The line's length, less what `lengths` cuts off.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t count() const { return count_; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t units() const { return (lead_ + count_ + size - 1) / size; }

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

  /// Reads the units `number(0)`, `number(1)` and so on, which may be past the line's end.
  template <int Count, class Number>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<unit, Count> read(Number number) const {
    const uint32_t first_whole = lead_ != 0 ? 1 : 0;
    const uint32_t end_whole = (lead_ + count_) / size;
    // Every read is made, at the nearest whole unit, since a branch here would serialize them.
    const auto nearest = [&](int i) { return clamp(number(i), first_whole, end_whole - 1); };
    auto loaded = first_whole < end_whole ? read_whole<Count>(nearest) : plain_batch<unit, Count>{};
    uint32_t moved = first_whole < end_whole ? 0 : 1;
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) moved |= number(i) ^ nearest(i);
    if (moved == 0) return loaded;
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) {
      if (number(i) < first_whole || number(i) >= end_whole) loaded.at[i] = read_partial(number(i));
    }
    return loaded;
  }

  [[nodiscard]] AXISFOLD_DEVICE masked_batch<batch<format, 1>> read_one(int64_t index) const {
    return with_neutrals(job_.load_step.load(batch_of_one(stored_at(index)), in_, {{index}}));
  }

  [[nodiscard]] AXISFOLD_DEVICE elements keys_of(const unit& some) const {
    elements keys = some.elements;
    AXISFOLD_UNROLL
    for (key& slotted : keys.words) slotted = job_.rule.keys(slotted);
    return keys;
  }

  /// One of a unit's keys, on top of a word.
  AXISFOLD_DEVICE static key key_in(const elements& keys, int i) {
    key slotted = keys.words[0];
    AXISFOLD_UNROLL
    for (int word = 1; word < elements::word_count; ++word) {
      if (i >= word * pattern::slots) slotted = keys.words[word];  // A variable index would put them in memory.
    }
    return pattern::on_top(slotted, i & (pattern::slots - 1)) & pattern::top_slot;
  }

  /// It is 0 where a mask has left nothing.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE key greatest_key(const plain_batch<unit, Count>& some) const {
    constexpr int words = elements::word_count;
    uint32_t kept = step_type::masks ? 0 : 1;
    AXISFOLD_UNROLL
    for (const unit& each : some.at) kept |= each.kept;
    const key top = job_.rule.template greatest_key<Count * words>(
        [&](int i) { return some[i / words].elements.words[i % words]; });
    return kept == 0 ? 0 : top;
  }

  /// Calls `visit(item)` for each element of a unit that counts and has such a key. Few do, as a rule.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_item(const unit& some, uint32_t number, const key_range<key>& wanted,
                                     Visit visit) const {
    const elements keys = keys_of(some);
    uint32_t matches = 0;
    AXISFOLD_UNROLL
    for (int i = 0; i < size; ++i) matches |= wanted.has(key_in(keys, i)) ? 1U << i : 0;
    AXISFOLD_NO_UNROLL
    for (matches &= some.kept; matches != 0;) {
      const int i = highest_one(matches);
      matches ^= 1U << i;
      visit(item<key>::at(key_in(keys, i), first_index(number) + static_cast<uint32_t>(i)));
    }
  }

 private:
  using stored = typename Job::stored;
  using stored_unit = batch<stored, size>;
  using step_type = typename Job::step_type;
  using pattern = bit_patterns<format>;
  static constexpr bool has_load_step = !std::is_same_v<step_type, no_load_step>;

  [[nodiscard]] AXISFOLD_DEVICE stored stored_at(int64_t index) const {
    return job_.source.read(line_.input() + index * job_.step.input());
  }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE masked_batch<Batch> with_neutrals(const masked_batch<Batch>& loaded) const {
    return {loaded.filled_with(job_.rule.least()), loaded.kept};
  }

  template <int Count>
  AXISFOLD_DEVICE static masked_batch<word_batch<format, Count>> with_neutrals(
      const word_batch<format, Count>& loaded) {
    return {loaded, (1U << Count) - 1};
  }

  template <int Count, class Number>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<unit, Count> read_whole(Number number) const {
    const auto places_of = [&](int i) { return places{{first_index(number(i))}}; };
    const auto load_each = [&](const auto& fetched) {
      return plain_batch<unit, Count>::of(
          [&](int i) { return with_neutrals(job_.load_step.load(fetched[i], in_, places_of(i))); });
    };
    if constexpr (fits_words<stored>) {
      const auto vector_of_unit = [&](int i) {
        return load_once(reinterpret_cast<const stored_unit*>(job_.source.address(line_.input()) - lead_) + number(i));
      };
      if constexpr (has_load_step) {
        if (has_vectors_ && job_.load_step.template has_aligned_runs<size>(in_, (size - lead_) % size)) {
          const auto fetch = [&](int i) {
            return job_.load_step.fetch(vector_of_unit(i), in_, aligned_places{places_of(i)});
          };
          return load_each(plain_batch<decltype(fetch(0)), Count>::of(fetch));
        }
      }
      return load_each(has_vectors_ ? plain_batch<stored_unit, Count>::of(vector_of_unit) : gather<Count>(number));
    } else {
      return load_each(gather<Count>(number));
    }
  }

  template <int Count, class Number>
  [[nodiscard]] AXISFOLD_DEVICE plain_batch<stored_unit, Count> gather(Number number) const {
    return plain_batch<stored_unit, Count>::of([&](int i) {
      const int64_t first = line_.input() + first_index(number(i)) * job_.step.input();
      const auto from_first = job_.source.from(first);
      return stored_unit::of([&](int j) { return from_first.read(j * job_.step.input()); });
    });
  }

  [[nodiscard]] AXISFOLD_DEVICE unit read_partial(uint32_t number) const {
    unit loaded{elements::of([&](int /*i*/) { return job_.rule.least(); }), 0};
    if (number >= units()) return loaded;
    const uint32_t first = first_index(number);
    if constexpr (has_load_step) {
      // Each element is pushed in at the front, so that a short loop can fill registers.
      AXISFOLD_NO_UNROLL
      for (uint32_t index = first + size; index-- != first;) {
        const auto next = index < count_ ? read_one(index) : decltype(read_one(0)){batch_of_one(job_.rule.least()), 0};
        loaded = {elements::of([&](int i) { return i == 0 ? next.elements[0] : loaded.elements[greater(i - 1, 0)]; }),
                  loaded.kept << 1 | (next.kept & 1)};
      }
    } else {
      loaded.elements = elements::of([&](int i) {
        const uint32_t index = first + static_cast<uint32_t>(i);
        loaded.kept |= index < count_ ? 1U << i : 0;
        return index < count_ ? stored_at(index) : job_.rule.least();
      });
    }
    return loaded;
  }

  const Job& job_;
  offsets line_;
  typename step_type::line in_;
  uint32_t count_;
  uint32_t lead_ = 0;  ///< The places of the first unit that are before the line's start.
  bool has_vectors_ = false;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
