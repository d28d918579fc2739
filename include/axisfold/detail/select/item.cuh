// What a selection compares: a key, and the place that breaks its ties. Keys are in the low bits of their words here,
// so that neighbouring ones differ by 1.
#pragma once

#include <axisfold/detail/device/extremum.cuh>
#include <axisfold/detail/select/group.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// An element of a line, or a chunk of one. The greater item has the greater key, or else the lower place, so no two
/// items of a line are equal. It is made of 32-bit words, so that one with a 64-bit key takes only 12 bytes.
template <class Key>
class item {
 public:
  item() = default;  ///< With braces, it is below every other, and its place is past the end of any line.

  AXISFOLD_DEVICE item(Key key, uint32_t precedence) {
    parts_.words[0] = precedence;
    parts_.words[1] = static_cast<uint32_t>(key);
    if constexpr (is_wide) parts_.words[2] = static_cast<uint32_t>(key >> 32);
  }

  AXISFOLD_DEVICE static item at(Key key, uint32_t place) { return {key, ~place}; }

  [[nodiscard]] AXISFOLD_DEVICE Key key() const {
    if constexpr (is_wide) {
      return Key{parts_.words[2]} << 32 | parts_.words[1];
    } else {
      return parts_.words[1];
    }
  }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t precedence() const { return parts_.words[0]; }
  [[nodiscard]] AXISFOLD_DEVICE uint32_t place() const { return ~precedence(); }

  [[nodiscard]] AXISFOLD_DEVICE item just_above() const { return {key() + (place() == 0 ? 1 : 0), precedence() + 1}; }
  [[nodiscard]] AXISFOLD_DEVICE item just_below() const { return ~(~*this).just_above(); }

  /// This reverses the order of items.
  AXISFOLD_DEVICE item operator~() const { return {~key(), ~precedence()}; }

  AXISFOLD_DEVICE static item greatest_in_warp(const item& mine) {
    const Key top = team<true>{}.greatest(mine.key());
    return {top, team<true>{}.greatest(mine.key() == top ? mine.precedence() : 0)};
  }

  AXISFOLD_DEVICE bool operator<(const item& other) const {
    return candidate<Key, uint32_t>{other.key(), other.precedence()}.beats({key(), precedence()});
  }

 private:
  static constexpr bool is_wide = sizeof(Key) == 8;

  word_batch<uint32_t, is_wide ? 3 : 2> parts_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
