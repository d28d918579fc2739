// A source is where a kernel's elements come from. Each has these members:
//
//     element, masks, read_bytes   What its fragments hold, whether they are masked, and what it reads for an element.
//     cursor<Size, Aligned>(route) `Aligned` promises that the input's part of each fragment is one aligned load.
//     follow(layout)               On the host, it learns the axes that the kernel will walk.
//     for_each_staged(visit)       Calls `visit(span, bytes_before)` for each tensor that a slab copies.
//
// The one that a job has also gives `input()`, the span of the tensor whose strides chose the plan.
#pragma once

#include <axisfold/detail/device/threads.cuh>
#include <axisfold/detail/layout/operand_layout.hpp>
#include <axisfold/detail/operands/tensor_cursor.cuh>
#include <axisfold/detail/plan/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A route through a slab. Its line and its pitch count elements of shared memory, where each staged tensor has a copy.
struct slab_route : route {
  int room;        ///< The elements that each copy has.
  int64_t corner;  ///< The offset of the slab's first element in the input.

  /// Where a tensor has that element. It is as far from a vector's boundary as in global memory.
  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T* copy_of(const tensor_span<T>& span, int bytes_before) const {
    return shared_at<T>(room * bytes_before + misalignment_of(span.data + corner));
  }
};

/// The tensor whose strides chose the plan.
template <class T>
struct input_source {
  using element = T;
  static constexpr bool masks = false;
  static constexpr int read_bytes = sizeof(T);

  tensor_span<T> span;

  [[nodiscard]] AXISFOLD_HOST_DEVICE const tensor_span<T>& input() const { return span; }
  static void follow(const problem& /*layout*/) {}

  template <class Visit>
  AXISFOLD_DEVICE void for_each_staged(Visit visit) const {
    visit(span, 0);
  }

  template <int Size, bool Aligned = true, class Route>
  AXISFOLD_DEVICE auto cursor(const Route& mine) const {
    const course path = mine.through_input();
    if constexpr (std::is_same_v<Route, slab_route>) {
      return tensor_cursor<T, Size, access::aligned_shared>(&span, mine.copy_of(span, 0) + path.first, path, mine);
    } else {
      constexpr access how = Aligned ? access::aligned : access::strided;
      return tensor_cursor<T, Size, how>(&span, span.data + path.first, path, mine);
    }
  }
};

template <class Source>
using stored_of = std::decay_t<decltype(*std::declval<const Source&>().input().data)>;

/// For the sources that follow no tensor into a slab.
struct never_staged {
  static constexpr bool masks = false;
  static constexpr int read_bytes = 0;

  template <class Visit>
  AXISFOLD_DEVICE static void for_each_staged(Visit /*visit*/) {}
};

/// An operand with strides of its own. Where it does not continue from one axis to the next, simplify() keeps those
/// axes apart, so it has even steps along each axis that a kernel walks.
template <int MostTerms, class Step>
class own_strides : protected operand_layout<MostTerms> {
 public:
  explicit own_strides(const domain& elements) : operand_layout<MostTerms>(elements) {}

  void follow(const problem& layout) {
    const auto step_of = [&](const offsets& step) {
      return static_cast<Step>(this->of_element(layout.origin.plus(step)) - this->of_element(layout.origin));
    };
    along_ = step_of(layout.reduced.step());
    across_ = step_of(layout.inner.step());
  }

 protected:
  [[nodiscard]] AXISFOLD_DEVICE course course_of(const route& mine) const {
    return mine.through(this->of_element(mine.line), along_, across_);
  }

 private:
  Step along_ = 0;
  Step across_ = 0;
};

/// Any other tensor. The caches serve it, so one that is broadcast costs memory only once.
template <class T>
class operand_source : public own_strides<max_rank - 1, int64_t> {
 public:
  using element = T;
  static constexpr bool masks = false;
  static constexpr int read_bytes = sizeof(T);

  /// It adds itself to `all`.
  operand_source(const T* data, const domain& elements, const domain& input, operand_traits& all)
      : own_strides(elements),
        span_(tensor_span<T>::of(data, elements)),
        bytes_before_(fits_words<T> && elements.has_strides_of(input) ? all.stage(data) : not_staged) {
    ++all.count;
    if (bytes_before_ == not_staged) all.seams |= seams;
  }

  template <class Visit>
  AXISFOLD_DEVICE void for_each_staged([[maybe_unused]] Visit visit) const {
    if constexpr (fits_words<T>) {
      if (bytes_before_ != not_staged) visit(span_, bytes_before_);
    }
  }

  template <int Size, bool Aligned = true, class Route>
  AXISFOLD_DEVICE auto cursor(const Route& mine) const {
    constexpr bool in_slab = std::is_same_v<Route, slab_route>;
    const course path = bytes_before_ != not_staged ? mine.through_input() : course_of(mine);
    const T* data = span_.data;  // NOLINT(misc-const-correctness): a slab changes it.
    if constexpr (in_slab) {
      if (bytes_before_ != not_staged) data = mine.copy_of(span_, bytes_before_);
    }
    return tensor_cursor<T, Size, in_slab ? access::any_memory : access::any>(&span_, data + path.first, path, mine);
  }

 private:
  static constexpr int not_staged = -1;

  tensor_span<T> span_;
  int bytes_before_;  ///< For each element, in the tensors that a slab copies before this one.
};

/// A cursor whose fragments are `make(offset of the first element, spacing)`.
template <int Size, class Make>
struct counting_cursor {
  static constexpr int size = Size;
  static constexpr bool has_slow_loads = false;
  course path;
  Make make;

  AXISFOLD_DEVICE static bool is_quick(int64_t /*steps*/) { return true; }
  AXISFOLD_DEVICE void advance(int steps) { path.first += steps * path.hop; }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    return ready_for(wanted, [&](int k) {
      return make(path.first + (wanted.has(k) ? wanted.step(k) * path.hop : 0), path.spacing);
    });
  }
};

template <int Size, class Make>
AXISFOLD_DEVICE counting_cursor<Size, Make> count_along(const course& path, Make make) {
  return {path, make};
}

/// A coordinate is the offset in a tensor that has stride 1 on that axis, and 0 on the others. Its steps fit a byte.
struct coordinate_source : own_strides<2, std::int8_t>, never_staged {
  int64_t lowest;

  coordinate_source(const domain& positions, operand_traits& all) : own_strides(positions), lowest(positions.lowest) {
    all.seams |= seams;
  }

  template <int Size, bool Aligned = true>
  AXISFOLD_DEVICE auto cursor(const route& mine) const {
    course path = course_of(mine);
    path.first += lowest;
    return count_along<Size>(path, [](int64_t first, int64_t spacing) {
      return plain_batch<int64_t, Size>::of([&](int i) { return first + i * spacing; });
    });
  }
};

/// In place of a fragment, this gives a word whose lowest bits are the fragment's.
template <int Size>
struct bit_cursor {
  static constexpr int size = Size;
  static constexpr bool has_slow_loads = Size > 1;
  const uint32_t* words;
  course path;
  uint32_t kept;

  /// Along a line, each fragment is then within one byte, or is two whole ones. Across lines, a turn is within 32 bits
  /// of each.
  [[nodiscard]] AXISFOLD_DEVICE bool is_quick(int64_t /*steps*/) const {
    return path.is_across ? path.hop > 0 && path.hop <= most_bit_hop : path.spacing == 1 && path.first % Size == 0;
  }
  AXISFOLD_DEVICE void advance(int steps) { path.first += steps * path.hop; }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    const auto each = [&](auto bits_from) {
      return ready_for(wanted, [&](int k) { return bits_from(path.first + path.ahead(wanted, k)); });
    };
    if (Size > 1 && path.is_across) {
      if constexpr (Turn::is_quick) {
        static_assert((Turn::depth - 1) * most_bit_hop < 32);
        const auto hop = static_cast<int>(path.hop);
        const auto runs = runs_from(path.first, (wanted.count - 1) * hop);
        return ready_for(wanted, [&](int k) { return across(runs, k * hop); });
      } else {
        return each([&](int64_t bit) { return across(runs_from(bit, 0), 0); });
      }
    }
    if (Size == 1 || Turn::is_quick) {
      // Whole bytes need no shift, which would wait for its load before the next one starts.
      return each([&](int64_t bit) -> uint32_t {
        const auto* bytes = reinterpret_cast<const std::uint8_t*>(words) + (bit >> 3);
        return Size == 16 ? *reinterpret_cast<const std::uint16_t*>(bytes) : *bytes >> (Size == 8 ? 0 : bit & 7);
      });
    }
    // Indices may fall, and the fragment then has its bits in reverse.
    return each([&](int64_t first) {
      const int64_t bit = path.spacing > 0 ? first : first - (Size - 1);
      const uint32_t bits = funnel_shift(words[bit >> 5], words[(bit + Size - 1) >> 5], static_cast<uint32_t>(bit));
      return path.spacing > 0 ? bits : reversed_bits(bits) >> (32 - Size);
    });
  }

 private:
  using line_runs = plain_batch<uint32_t, Size>;

  /// For each of the neighbouring lines, its bit in the place of `first` and `further` more.
  [[nodiscard]] AXISFOLD_DEVICE line_runs runs_from(int64_t first, int further) const {
    const auto shift = static_cast<int>(first & 31);
    return line_runs::of([&](int i) -> uint32_t {
      if ((kept >> i & 1) == 0) return 0;
      const uint32_t* word = words + (first >> 5) + i * (path.spacing >> 5);
      return funnel_shift(word[0], shift + further > 31 ? word[1] : 0, static_cast<uint32_t>(shift));
    });
  }

  AXISFOLD_DEVICE static uint32_t across(const line_runs& runs, int place) {
    uint32_t bits = 0;
    AXISFOLD_UNROLL
    for (int i = 0; i < Size; ++i) bits |= (runs[i] >> place & 1) << i;
    return bits;
  }
};

/// A bit mask is a tensor of bits.
class bit_source : public never_staged {
 public:
  bit_source(const uint32_t* words, int64_t pitch) : words_(words), line_bits_(32 * pitch) {}

  void follow(const problem& layout) {
    along_ = layout.index_step;
    across_ = layout.inner.step().number() * line_bits_;
  }

  template <int Size, bool Aligned = true>
  AXISFOLD_DEVICE auto cursor(const route& mine) const {
    return bit_cursor<Size>{words_, mine.through(mine.line.number() * line_bits_ + mine.line.index(), along_, across_),
                            mine.kept};
  }

 private:
  const uint32_t* words_;
  int64_t line_bits_;
  int64_t along_ = 0;
  int64_t across_ = 0;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
