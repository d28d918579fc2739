// Sources that compute their elements from those of others: a map, a bias and a mask.
#pragma once

#include <axisfold/detail/contract/inputs.hpp>
#include <axisfold/detail/device/convert.cuh>
#include <axisfold/detail/operands/line_scale.cuh>
#include <axisfold/detail/operands/sources.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Stands for the input of a map that has only coordinates. Its odd size leaves it to the kernel that takes any
/// element.
struct no_input {
  char unused[3];
};

template <int Size, class Rule, class Cursors>
struct combined_cursor;

template <int Size, class Rule, std::size_t... Places, class... Cursors>
struct combined_cursor<Size, Rule, members<std::index_sequence<Places...>, Cursors...>> {
  static constexpr int size = Size;
  static constexpr bool has_slow_loads = (Cursors::has_slow_loads || ...);
  const Rule* rule;  ///< It stays in the kernel's argument.
  pack<Cursors...> parts;

  [[nodiscard]] AXISFOLD_DEVICE bool is_quick([[maybe_unused]] int64_t steps) const {
    return (member_at<Places>(parts).is_quick(steps) && ...);
  }
  AXISFOLD_DEVICE void advance(int steps) { (member_at<Places>(parts).advance(steps), ...); }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    return combine(member_pack(member_at<Places>(parts).read(wanted)...));
  }

 private:
  template <class Loaded>
  AXISFOLD_DEVICE auto combine(const Loaded& loaded) const {
    return [rule = rule, loaded](int k, uint32_t kept) {
      return rule->template make<Size>(k, kept, member_at<Places>(loaded)...);
    };
  }
};

template <class Rule, class Parts>
struct combined_source;

/// `rule.make<Size>(k, kept, what each part has loaded...)` is the k-th fragment. `Rule::input_place` is the part that
/// has the input.
template <class Rule, std::size_t... Places, class... Parts>
struct combined_source<Rule, members<std::index_sequence<Places...>, Parts...>> {
  using element = typename Rule::element;
  static constexpr bool masks = Rule::masks;
  static constexpr int read_bytes = (0 + ... + Parts::read_bytes);

  Rule rule;
  pack<Parts...> parts;

  AXISFOLD_HOST_DEVICE auto input() const {
    if constexpr (Rule::input_place < 0) {
      return tensor_span<no_input>{};
    } else {
      return member_at<Rule::input_place>(parts).input();
    }
  }

  void follow([[maybe_unused]] const problem& layout) { (member_at<Places>(parts).follow(layout), ...); }

  template <class Visit>
  AXISFOLD_DEVICE void for_each_staged([[maybe_unused]] Visit visit) const {
    (member_at<Places>(parts).for_each_staged(visit), ...);
  }

  template <int Size, bool Aligned = true, class Route>
  AXISFOLD_DEVICE auto cursor([[maybe_unused]] const Route& mine) const {
    auto cursors = member_pack(member_at<Places>(parts).template cursor<Size, Aligned>(mine)...);
    return combined_cursor<Size, Rule, decltype(cursors)>{&rule, cursors};
  }
};

template <class Rule, class... Parts>
combined_source<Rule, pack<Parts...>> combine_sources(const Rule& rule, const Parts&... parts) {
  return {rule, {{parts}...}};
}

/// `Element` has the bits of what the function returns.
template <class Element, class Value, class Function, int InputPlace>
struct mapping {
  using element = Element;
  static constexpr bool masks = false;
  static constexpr int input_place = InputPlace;

  Function function;

  template <int Size, class... Loaded>
  [[nodiscard]] AXISFOLD_DEVICE batch<Element, Size> make([[maybe_unused]] int k, uint32_t kept,
                                                          const Loaded&... operands) const {
    return bit_cast<batch<Element, Size>>(batch<Value, Size>::of([&](int i) -> Value {
      return (kept >> i & 1) != 0 ? function(element_at(operands(k, kept), i)...) : zeros<Value>();
    }));
  }

 private:
  template <class Batch>
  AXISFOLD_DEVICE static auto element_at(const Batch& values, int i) {
    if constexpr (std::is_same_v<typename Batch::element, std::uint8_t>) {
      return byte_of(values.words[i / 4], i % 4);
    } else {
      return values[i];
    }
  }
};

/// Gives each element the scale of its line. `Counter` is the operand that numbers the lines.
template <class Real, operand Counter>
struct scale_source : never_staged {
  line_scale<Real> scales;
  int64_t across = 0;

  void follow(const problem& layout) { across = layout.inner.step().number(); }

  template <int Size, bool Aligned = true>
  AXISFOLD_DEVICE auto cursor(const route& mine) const {
    const course lines = mine.through(mine.line.of[Counter], 0, across);
    const auto scale_at = [&](int i) {
      const uint32_t has_line = mine.is_across ? mine.kept >> i & 1 : mine.kept;
      return has_line != 0 ? scales.of_line(lines.first + i * lines.spacing, 1) : 1;
    };
    const Real first = scale_at(0);
    const auto of_lines =
        plain_batch<Real, Size>::of([&](int i) { return i > 0 && mine.is_across ? scale_at(i) : first; });
    return count_along<Size>({}, [of_lines](int64_t /*first*/, int64_t /*spacing*/) { return of_lines; });
  }
};

template <class Real>
struct biasing {
  using element = Real;
  static constexpr bool masks = false;
  static constexpr int input_place = 0;

  template <int Size, class Values, class Biases, class Scales>
  AXISFOLD_DEVICE static batch<Real, Size> make(int k, uint32_t kept, const Values& x, const Biases& biases,
                                                const Scales& scales) {
    const auto values = x(k, kept);
    return batch<Real, Size>::of(
        [&](int i) { return std::fma(scales(k, kept)[i], to_real(values[i]), convert<Real>(biases(k, kept)[i])); });
  }
};

template <class Element>
struct masking {
  using element = Element;
  static constexpr bool masks = true;
  static constexpr int input_place = 0;

  template <int Size, class Values, class Mask>
  AXISFOLD_DEVICE static auto make(int k, uint32_t kept, const Values& x, const Mask& mask) {
    kept &= bits_of_mask(mask(k, kept));
    return as_masked(x(k, kept), kept);
  }

 private:
  AXISFOLD_DEVICE static uint32_t bits_of_mask(uint32_t bits) { return bits; }

  template <int Size>
  AXISFOLD_DEVICE static uint32_t bits_of_mask(const word_batch<std::uint8_t, Size>& bytes) {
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

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
