// argmax, max_with_index, the keys of a sharded axis, and their mirror images. They all share their kernels.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/ops/extremum.cuh>
#include <axisfold/detail/ops/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A shard key has the order's key above 31 bits that fall as the index rises, and never reach 0.
AXISFOLD_DEVICE int64_t shard_key(uint32_t key, int64_t index) { return int64_t{key} << 31 | (INT32_MAX - index); }
AXISFOLD_DEVICE int64_t index_of_shard_key(int64_t key) { return key == 0 ? -1 : INT32_MAX - (key & INT32_MAX); }

/// Writes a winner's index, its index and its value, or its shard key.
template <class Format>
struct winner_store : store_base {
  order<Format> rule;
  index_output indices;
  Format* values = nullptr;
  int64_t* keys = nullptr;
  int64_t index_offset = 0;

  [[nodiscard]] void* spare_words() const { return indices.index_bytes == 8 ? indices.data : keys; }

  template <class Read>
  AXISFOLD_DEVICE void write(const winner<word_of<Format>>& best, int64_t number, Read read) const {
    indices.write(number, best.index);
    if (keys == nullptr && values == nullptr) return;
    if (keys != nullptr) {
      keys[number] = best.index < 0 ? 0 : shard_key(static_cast<uint32_t>(best.key), best.index + index_offset);
      return;
    }

    Format value = rule.element(best.key);
    if (best.index < 0) {
      value = bit_cast<Format>(bits_of<Format>{bit_patterns<Format>::absent});
    } else if (rule.shares_key(value)) {
      value = read(best.index);  // The key has lost a zero's sign or a NaN's payload.
    }
    values[number] = value;
  }
};

template <class Reducer, class T>
failure find_winners(direction wanted, const Reducer& lines, const T* x, index_output indices, T* values,
                     int64_t* keys = nullptr) {
  const auto op = extremum_of<T>(wanted, lines.options);
  return lines.reduce(
      as_format(x), op,
      winner_store<format_of<T>>{{}, op.rule, indices, as_format(values), keys, lines.options.index_offset});
}

template <class Reducer, class T, class Index>
failure enqueue(const index_call& call, const Reducer& lines, const T* x, Index* index) {
  const settings& options = lines.options;
  const bool has_no_choice = lines.input.length() == 1 && !options.skip_nan && !options.lengths;
  if (has_no_choice && options.strategy == strategy_kind::fastest)
    return lines.clear(index, lines.input.lines() * int64_t{sizeof(Index)});
  return find_winners<Reducer, T>(call.wanted, lines, x, index_output(index), nullptr);
}

template <class Reducer, class T, class Index>
failure enqueue(const value_and_index_call& call, const Reducer& lines, const T* x, T* value, Index* index) {
  return find_winners(call.wanted, lines, x, index_output(index), value);
}

template <class Reducer, class T, class Key>
failure enqueue(const keys_call& call, const Reducer& lines, const T* x, Key* keys) {
  return find_winners<Reducer, T>(call.wanted, lines, x, {}, nullptr, reinterpret_cast<int64_t*>(keys));
}

template <class Key>
struct key_decoding {
  const Key* keys;
  index_output indices;
  int64_t count;
};

template <class Key>
__global__ void decode_keys_kernel(const key_decoding<Key> job) {
  await_earlier_kernels();
  const int64_t number = thread_in_grid();
  if (number < job.count) job.indices.write(number, index_of_shard_key(job.keys[number]));
}

template <class Key, class Index>
failure decode_keys([[maybe_unused]] const Key* keys, [[maybe_unused]] Index* index, [[maybe_unused]] int64_t count,
                    [[maybe_unused]] cudaStream_t stream, [[maybe_unused]] const settings& options) {
  if constexpr (takes_decoding<Key, Index>) {
    AXISFOLD_TRY(validate_decoding(keys, index, count));
    if (count == 0) return {};
    const kernel_handle kernel = handle_of(decode_keys_kernel<Key>);
    device_limits device;
    AXISFOLD_TRY(find_limits(stream, kernel, options.overlaps_launches, device));
    key_decoding<Key> job{keys, index_output(index), count};
    return launch(kernel, &job, {ceil_div(count, max_block_size), max_block_size}, device, stream);
  } else {
    return {};
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
