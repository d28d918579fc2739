// The cursor that reads a tensor.
#pragma once

#include <axisfold/detail/layout/domain.hpp>
#include <axisfold/detail/operands/cursor.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A tensor's memory. Nothing outside it is read.
template <class T>
struct tensor_span {
  const T* data;
  const T* begin;
  const T* end;

  static tensor_span of(const T* data, const domain& elements) {
    return {data, data + elements.lowest, data + elements.highest + 1};
  }

  /// Whether all of `count` elements are within it.
  [[nodiscard]] AXISFOLD_DEVICE bool has(const T* first, int count) const {
    return first >= begin && first + count <= end;
  }
};

/// What a cursor has to be ready for.
enum class access : std::uint8_t {
  aligned,         ///< Each fragment is one aligned load.
  aligned_shared,  ///< The same, in shared memory.
  strided,         ///< That, or any spacing.
  any,             ///< Those, and also misaligned runs, and one element for all the lines of a fragment, at full speed.
  any_memory,      ///< Like `strided`, in global or in shared memory.
};

template <class T, int Size, access Access>
class tensor_cursor {
 public:
  static constexpr int size = Size;
  static constexpr bool has_slow_loads = Access != access::aligned && Access != access::aligned_shared && Size > 1;

  /// `span` stays in the kernel's argument. `first` stands for the element at `path.first`.
  AXISFOLD_DEVICE tensor_cursor(const tensor_span<T>* span, const T* first, const course& path, const route& mine)
      : span_(span),
        next_(first),
        path_(path),
        kept_(mine.kept | ~low_bits(Size)),
        leaves_input_(mine.leaves_input),
        is_aligned_(!has_slow_loads ||
                    (path_.spacing == 1 && is_aligned<Size>(first) && is_aligned<Size>(first + path_.hop))) {}

  AXISFOLD_DEVICE void advance(int steps) { next_ += steps * path_.hop; }

  /// Whether a walk can load whole fragments without a check. Only a walk across lines has any that hang over.
  [[nodiscard]] AXISFOLD_DEVICE bool is_quick(int64_t steps) const {
    if (!has_slow_loads || is_broadcast()) return true;
    // Threads that came to the same answer by different branches would stay apart for their whole walk.
    const bool starts_inside = span_->has(next_, Size);
    const bool ends_inside = span_->has(next_ + (steps - 1) * path_.hop, Size);
    return is_aligned_ && (!path_.is_across || opaque(kept_ == ~0U || (starts_inside && ends_inside) ? 1 : 0) != 0);
  }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    return ready<plain_batch<fragment, Turn::depth>>{load(wanted)};
  }

  /// Whether its fragments can go to shared memory without passing through registers.
  [[nodiscard]] AXISFOLD_DEVICE bool can_copy() const { return is_copyable && is_aligned_ && !leaves_input_; }

  /// Starts copying `count` of them, to slots that are `hop` elements apart.
  AXISFOLD_DEVICE void copy_to([[maybe_unused]] T* slot, [[maybe_unused]] int hop, [[maybe_unused]] int count) const {
    if constexpr (is_copyable) {
      const T* from = next_;
      AXISFOLD_NO_UNROLL
      for (; count > 0; --count, slot += hop, from += path_.hop) copy_async<sizeof(fragment)>(slot, from);
    }
  }

 private:
  using fragment = batch<T, Size>;
  static constexpr bool is_copyable = is_whole_words<T, Size> && sizeof(fragment) <= vector_bytes;

  [[nodiscard]] AXISFOLD_DEVICE bool is_broadcast() const {
    return Access == access::any && has_slow_loads && path_.is_across && path_.spacing == 0;
  }

  /// The way to load is chosen once for the whole turn. Between its loads, a choice would make them wait for each
  /// other.
  template <class Turn>
  AXISFOLD_DEVICE auto load(const Turn& wanted) const {
    using fragments = plain_batch<fragment, Turn::depth>;
    const auto each = [&](auto load_at) {
      return fragments::of([&](int k) { return load_at(next_ + path_.ahead(wanted, k)); });
    };
    if constexpr (Access == access::aligned && Turn::is_partial) {
      if (leaves_input_) return load_within_span(wanted);
    }
    if (is_broadcast()) return each([](const T* only) { return fragment::of([&](int /*i*/) { return *only; }); });
    if constexpr (has_slow_loads && !Turn::is_quick) {
      if (!is_aligned_ || (kept_ != ~0U && !stays_inside(wanted, 0))) {
        if constexpr (Access == access::any && is_whole_words<T, Size>) {
          // Across lines a fragment has few elements, and whole words among them are quicker one by one.
          const bool shifts = path_.spacing == 1 && (sizeof(T) < 4 || !path_.is_across);
          if (shifts && stays_inside(wanted, alignof(fragment) / sizeof(T))) {
            return each([](const T* first) { return load_misaligned(first); });
          }
        }
        return each([&](const T* first) {
          return fragment::of([&](int i) { return (kept_ >> i & 1) != 0 ? first[i * path_.spacing] : zeros<T>(); });
        });
      }
    }
    return fragments::of(
        [&](int k) { return wanted.has(k) ? load_aligned(next_ + path_.ahead(wanted, k)) : zeros<fragment>(); });
  }

  AXISFOLD_DEVICE static fragment load_aligned(const T* first) {
    if constexpr (is_whole_words<T, Size> && Access != access::aligned_shared && Access != access::any_memory) {
      return load_now(reinterpret_cast<const fragment*>(first));
    } else {
      return load_batch<Size>(first);
    }
  }

  /// Loads the aligned words around a fragment, and shifts them into place.
  AXISFOLD_DEVICE static fragment load_misaligned(const T* first) {
    constexpr int unit = alignof(fragment) / sizeof(uint32_t);
    constexpr int count = sizeof(fragment) / sizeof(uint32_t);
    const auto lead = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(first) % alignof(fragment));
    const auto* units =
        reinterpret_cast<const word_batch<uint32_t, unit>*>(reinterpret_cast<const char*>(first) - lead);
    auto around = bit_cast<plain_batch<uint32_t, count + unit>>(
        plain_batch<word_batch<uint32_t, unit>, count / unit + 1>::of([&](int i) { return load_now(units + i); }));
    // The steps are written out, since a loop that the compiler left rolled would put the words in local memory.
    const auto skip = [&](int words) {
      around = decltype(around)::of([&](int i) -> uint32_t {
        const uint32_t further = around[lesser(i + words, count + unit - 1)];
        return (lead / 4 & words) != 0 ? further : uint32_t{around[i]};
      });
    };
    if constexpr (unit > 2) skip(2);
    if constexpr (unit > 1) skip(1);
    return bit_cast<fragment>(plain_batch<uint32_t, count>::of(
        [&](int i) { return sizeof(T) >= 4 ? around[i] : funnel_shift(around[i], around[i + 1], 8 * lead); }));
  }

  /// Whether a turn's fragments are in the tensor, with `margin` elements on each side.
  template <class Turn>
  [[nodiscard]] AXISFOLD_DEVICE bool stays_inside(const Turn& wanted, int margin) const {
    const auto has = [&](int k) { return span_->has(next_ + wanted.step(k) * path_.hop - margin, Size + 2 * margin); };
    return has(0) && has(wanted.count - 1);
  }

  /// Few threads of a grid come here, so it is short rather than quick.
  template <class Turn>
  AXISFOLD_DEVICE auto load_within_span(const Turn& wanted) const {
    auto loaded = zeros<plain_batch<fragment, Turn::depth>>();
    AXISFOLD_NO_UNROLL
    for (int k = 0; k < Turn::depth; ++k) {
      const T* first = next_ + lesser(k, wanted.count - 1) * path_.hop;
      if (span_->has(first, Size)) {
        shift_in(loaded, load_aligned(first));
        continue;
      }
      auto partial = zeros<fragment>();
      AXISFOLD_NO_UNROLL
      for (int i = 0; i < Size; ++i) shift_in(partial, span_->has(first + i, 1) ? first[i] : zeros<T>());
      shift_in(loaded, partial);
    }
    return loaded;
  }

  const tensor_span<T>* span_;
  const T* next_;
  course path_;
  uint32_t kept_;
  bool leaves_input_;
  bool is_aligned_;
};

template <class Cursor>
inline constexpr bool is_tensor_cursor = false;
template <class T, int Size, access Access>
inline constexpr bool is_tensor_cursor<tensor_cursor<T, Size, Access>> = true;

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
