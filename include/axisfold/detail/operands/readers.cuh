// Reads the operands of a load step. A reader's `start(number)` finds a line once, and `read<Count>(start, places)`
// then gives the values for a batch of that line. Where `has_aligned_runs<Count>(start, index)` holds, it also takes
// `aligned_places` for every Count-th index from that one on, and then has no branch. In a tile, what
// `cursor_at(start, places)` gives takes the place of the start.
#pragma once

#include <axisfold/detail/contract/check_operands.hpp>
#include <axisfold/detail/contract/settings.hpp>
#include <axisfold/detail/kernels/cursor.cuh>
#include <axisfold/detail/layout/operand_layout.hpp>
#include <axisfold/detail/plan/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <int MostTerms>
struct laid_out {
  operand_layout<MostTerms> layout;

  [[nodiscard]] AXISFOLD_DEVICE int64_t start(int64_t number) const {
    return offset_of(number, layout.line_step, 0, layout.line_terms);
  }
  [[nodiscard]] AXISFOLD_DEVICE int64_t offset_at(int64_t index) const {
    return offset_of(index, layout.index_step, layout.line_terms, layout.all_terms);
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE int64_t offset_of(int64_t count, uint64_t step, int first_term, int end_term) const {
    const auto dividend = static_cast<uint64_t>(count);
    uint64_t offset = dividend * step;
    // With an index in place of this pointer, nvcc reads much of the kernel's argument early, and then spills it.
    AXISFOLD_NO_UNROLL
    for (const quotient_term* term = layout.terms + first_term; term != layout.terms + end_term; ++term) {
      const int shift = layout.shifts[term - layout.terms];
      offset += term->weight * ((high_product(dividend, term->multiplier) + dividend) >> shift);
    }
    return static_cast<int64_t>(offset);
  }
};

/// For an array with a value for each line. At least one axis is reduced, so it has fewer terms.
using laid_out_lines = laid_out<max_rank - 2>;

/// For the readers that read no memory.
struct without_memory {
  static bool has_cursor() { return true; }
  AXISFOLD_DEVICE static int64_t cursor_at(int64_t start, const staged_places& /*from*/) { return start; }

  template <class Visit>
  AXISFOLD_DEVICE static void if_staged(Visit /*visit*/) {}

  template <int Count>
  AXISFOLD_DEVICE static bool has_aligned_runs(int64_t /*start*/, int64_t /*index*/) {
    return true;
  }
};

/// Stands for an operand that the geometry brings, or that the call does not have.
struct no_reader : without_memory {
  AXISFOLD_DEVICE static int64_t start(int64_t /*number*/) { return 0; }

  template <int Count>
  AXISFOLD_DEVICE static no_reader read(int64_t /*start*/, const places& /*at*/) {
    return {};
  }
};

/// The caches serve it, so one that is broadcast costs memory only once.
template <class T>
class tensor_reader : public laid_out<max_rank - 1> {
 public:
  tensor_reader(const T* data, const domain& elements, const domain& input, staged_operands& staged)
      : laid_out{operand_layout<>(elements)},
        source_(tensor_source<T>::of(data, elements)),
        is_contiguous_(layout.index_step == 1 && !layout.has_index_terms()),
        is_staged_(fits_words<T> && elements.has_strides_of(input)),
        bytes_before_(staged.bytes) {
    if (is_staged_) staged.add(sizeof(T));
  }

  template <class Visit>
  AXISFOLD_DEVICE void if_staged([[maybe_unused]] Visit visit) const {
    if constexpr (fits_words<T>) {
      if (is_staged_) visit(source_, bytes_before_);
    }
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE bool has_aligned_runs(int64_t start, int64_t index) const {
    return is_contiguous_ && is_aligned<Count>(source_.address(start + index));
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE batch<T, Count> read(int64_t start, const aligned_places& at) const {
    return read_aligned<Count>(source_.data + start + at.first_consecutive());
  }

  [[nodiscard]] bool has_cursor() const { return is_staged_ || !layout.has_index_terms(); }

  [[nodiscard]] AXISFOLD_DEVICE cursor<T> cursor_at(int64_t start, const staged_places& from) const {
    if (fits_words<T> && is_staged_) {
      return {shared_at<T>(from.buffer.first_byte(source_, bytes_before_)) + from.element, from.hop, true};
    }
    return {address_at(start, from), hop_of(from), false};
  }

  template <int Count>
  AXISFOLD_DEVICE static batch<T, Count> read(cursor<T>& next, const places& /*at*/) {
    return next.template read<Count>();
  }

  template <int Count>
  AXISFOLD_DEVICE static batch<T, Count> read(cursor<T>& next, const contiguous_places& /*at*/) {
    return next.read_four();
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE batch<T, Count> read(int64_t start, const places& at) const {
    if constexpr (Count > 1 && is_whole_words<Count>) {
      if (is_contiguous_ && at.are_consecutive()) return read_run<Count>(source_.data + start + at.first_consecutive());
    }
    if (layout.has_index_terms()) return read_in_turn<Count>(start, at);
    const T* first = address_at(start, at);
    return batch<T, Count>::of([&](int i) { return first[i * hop_of(at)]; });
  }

 private:
  template <int Count>
  static constexpr bool is_whole_words = fits_words<T> && sizeof(batch<T, Count>) == Count * sizeof(T);

  template <int Count>
  AXISFOLD_DEVICE static bool is_aligned(const T* first) {
    return !is_whole_words<Count> || reinterpret_cast<std::uintptr_t>(first) % alignof(batch<T, Count>) == 0;
  }

  template <int Count>
  AXISFOLD_DEVICE static batch<T, Count> read_aligned(const T* first) {
    if constexpr (is_whole_words<Count>) {
      return load_once(reinterpret_cast<const batch<T, Count>*>(first));
    } else {
      return batch<T, Count>::of([&](int i) { return first[i]; });
    }
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE batch<T, Count> read_run(const T* first) const {
    if (is_aligned<Count>(first)) return read_aligned<Count>(first);
    if constexpr (per_word<T> > 1 && Count > per_word<T>) {
      const int64_t byte = (first - source_.data) * int64_t{sizeof(T)};
      const bool has_room = byte - 3 >= source_.span_begin && byte + Count * int64_t{sizeof(T)} + 4 <= source_.span_end;
      if (has_room) return read_shifted<Count>(first);
    }
    return batch<T, Count>::of([&](int i) { return first[i]; });
  }

  /// Takes aligned words, which reach a little past both ends of the batch.
  template <int Count>
  AXISFOLD_DEVICE static batch<T, Count> read_shifted(const T* first) {
    const auto phase = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(first) % 4);
    const auto* words = reinterpret_cast<const uint32_t*>(reinterpret_cast<const unsigned char*>(first) - phase);
    batch<T, Count> shifted;
    AXISFOLD_UNROLL
    for (int i = 0; i < shifted.word_count; ++i) shifted.words[i] = funnel_shift(words[i], words[i + 1], 8 * phase);
    return shifted;
  }

  // These two are for a layout without terms for the index.
  [[nodiscard]] AXISFOLD_DEVICE const T* address_at(int64_t start, const places& at) const {
    return source_.address(start + at.index(0) * static_cast<int64_t>(layout.index_step));
  }
  [[nodiscard]] AXISFOLD_DEVICE int64_t hop_of(const places& at) const {
    return at.stride * at.from.index_step * static_cast<int64_t>(layout.index_step);
  }

  /// For reduced axes that do not merge in this operand. Each element is pushed in at the front, so that a short loop
  /// can fill registers.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE batch<T, Count> read_in_turn(int64_t start, const places& at) const {
    auto values = batch<T, Count>::of([](int /*i*/) { return zeros<T>(); });
    AXISFOLD_NO_UNROLL
    for (int next = Count - 1; next >= 0; --next) {
      const T value = source_.read(start + offset_at(at.index(next)));
      values = batch<T, Count>::of([&](int i) { return i == 0 ? value : values[greater(i - 1, 0)]; });
    }
    return values;
  }

  tensor_source<T> source_;
  bool is_contiguous_;  ///< Along a line.
  bool is_staged_;
  int bytes_before_;  ///< For each element, in the operands that are staged before this one.
};

/// A coordinate is the offset in a tensor that has stride 1 on that axis, and 0 on the others.
struct coordinate_reader : laid_out<2>, without_memory {
  /// They are worked out as they are used, since a batch of them would take many registers.
  struct coordinates {
    const coordinate_reader& reader;
    int64_t start;
    places at;

    AXISFOLD_DEVICE int64_t operator[](int i) const { return start + reader.offset_at(at.index(i)); }
  };

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE coordinates read(int64_t start, const places& at) const {
    return {*this, start, at};
  }
};

/// One number for all lines, or one for each in an array of `Narrow` or of `Wide`.
template <class Narrow, class Wide>
class line_reader {
 public:
  line_reader(const untyped_values& given, const domain& input)
      : number_(static_cast<Wide>(std::is_integral_v<Wide> ? clamp(given.number, -0x1p62, 0x1p62) : given.number)),
        data_(given.data),
        is_wide_(given.element_bytes == sizeof(Wide)),
        places_{operand_layout<max_rank - 2>(spread_over_lines(given, input))} {}

  AXISFOLD_DEVICE Wide operator[](int64_t line_number) const {
    if (data_ == nullptr) return number_;
    const int64_t offset = places_.start(line_number);
    return is_wide_ ? static_cast<const Wide*>(data_)[offset] : static_cast<const Narrow*>(data_)[offset];
  }

 private:
  static domain spread_over_lines(const untyped_values& given, const domain& input) {
    domain lines;
    if (given.is_per_line()) {
      static_cast<void>(check_line_layout("", "", given.layout, input, lines));  // The call has checked it.
    }
    return lines;
  }

  Wide number_;
  const void* data_;
  bool is_wide_;
  laid_out_lines places_;
};

using line_integers = line_reader<std::int32_t, int64_t>;
using line_reals = line_reader<float, double>;

// `kept` turns what a mask's reader has read into a bit for each element, which is set where it is kept.

struct mask_reader : tensor_reader<std::uint8_t> {
  using tensor_reader::tensor_reader;

  template <class Bytes>
  AXISFOLD_DEVICE static uint32_t kept(const Bytes& bytes) {
    uint32_t bits = 0;
    AXISFOLD_UNROLL
    for (int i = 0; i < bytes.word_count; ++i) {
      // The sum carries into the top bit of each byte that is not 0, and the product gathers those bits.
      const uint32_t tops = (((bytes.words[i] & 0x7F7F7F7FU) + 0x7F7F7F7FU) | bytes.words[i]) & 0x80808080U;
      bits |= tops * 0x00204081U >> 28 << 4 * i;
    }
    return bits;
  }
};

struct bit_mask_reader {
  const uint32_t* words;
  int64_t pitch;

  /// A batch's bits start at bit `first`, modulo 32, of `word`.
  template <int Count>
  struct window {
    uint32_t word;
    uint32_t first;
  };

  [[nodiscard]] AXISFOLD_DEVICE int64_t start(int64_t number) const { return number * pitch; }

  template <int Count>
  AXISFOLD_DEVICE static bool has_aligned_runs(int64_t /*start*/, int64_t index) {
    return index % Count == 0;
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE window<Count> read(int64_t start, const aligned_places& at) const {
    return {words[start + (at.first_consecutive() >> 5)], static_cast<uint32_t>(at.first_consecutive())};
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE window<Count> read(int64_t start, const places& at) const {
    const uint32_t* line = words + start;
    if (Count > 1 && at.are_consecutive()) {
      const auto first = static_cast<uint32_t>(at.first_consecutive());
      const uint32_t* word = line + (at.first_consecutive() >> 5);
      return {funnel_shift(word[0], first % 32 + Count > 32 ? word[1] : 0, first), 0};
    }
    uint32_t bits = 0;
    const int64_t hop = at.stride * at.from.index_step;
    int64_t index = at.index(0);
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i, index += hop) bits |= (line[index >> 5] >> (index & 31) & 1) << i;
    return {bits, 0};
  }

  template <int Count>
  AXISFOLD_DEVICE static uint32_t kept(const window<Count>& bits) {
    return bits.word >> bits.first % 32 & ((1U << Count) - 1);
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
