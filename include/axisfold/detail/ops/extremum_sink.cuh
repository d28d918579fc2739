// Writes what the order-based calls return for a line: its index, its value, both, or its shard key.
#pragma once

#include <axisfold/detail/ops/extremum.cuh>
#include <axisfold/detail/ops/real.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// An optional array of 32- or 64-bit indices. The width is a run-time value, so that both share their kernels.
struct index_output {
  void* data = nullptr;
  int index_bytes = 0;

  index_output() = default;

  template <class Index>
  explicit index_output(Index* index) : data(index), index_bytes(is_index<Index> ? sizeof(Index) : 0) {}

  AXISFOLD_DEVICE void write(int64_t number, int64_t index) const {
    if (index_bytes == 4) static_cast<std::int32_t*>(data)[number] = static_cast<std::int32_t>(index);
    if (index_bytes == 8) static_cast<int64_t*>(data)[number] = index;
  }
};

/// A shard key has the order's key above 31 bits that fall as the index rises, and never reach 0.
AXISFOLD_DEVICE int64_t shard_key(uint32_t key, int64_t index) { return int64_t{key} << 31 | (INT32_MAX - index); }
AXISFOLD_DEVICE int64_t index_of_shard_key(int64_t key) { return key == 0 ? -1 : INT32_MAX - (key & INT32_MAX); }

/// `Value` differs from `Format` only where a fused call widens 16-bit extremes to float.
template <class Format, class Value = Format>
struct extremum_sink {
  static constexpr bool maps = false;

  index_output indices;
  bits_of<Value>* values = nullptr;
  int64_t* keys = nullptr;
  int64_t index_offset = 0;

  /// An output that may hold one 64-bit word per line until it is written.
  [[nodiscard]] void* spare_words() const { return indices.index_bytes == 8 ? indices.data : keys; }

  template <class Line>
  AXISFOLD_DEVICE void write(const extremum<Format>& op, const typename extremum<Format>::partial& winner,
                             const Line& line) const {
    const int64_t number = line.number();
    const int64_t index = op.index(winner, line);
    indices.write(number, index);
    if (keys == nullptr && values == nullptr) return;
    if (keys != nullptr) {
      keys[number] = index < 0 ? 0 : shard_key(static_cast<uint32_t>(winner.key), index + index_offset);
      return;
    }

    auto element = op.rule.element(winner.key);
    if (index < 0) {
      element = absent;
    } else if (op.rule.shares_key(element)) {
      element = line.element(index);  // The key has lost a zero's sign and a NaN's payload.
    }
    if constexpr (std::is_same_v<Value, Format>) {
      values[number] = element;
    } else {
      values[number] = to_bits<Value>(to_real<Format>(element));
    }
  }

 private:
  /// NaN in every floating-point format.
  static constexpr auto absent =
      static_cast<bits_of<Format>>(is_floating<Format> ? (uint64_t{1} << (8 * sizeof(Format) - 1)) - 1 : 0);
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
