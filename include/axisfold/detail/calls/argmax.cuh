// argmax, max_with_index, the keys of a sharded axis, and their mirror images. They all share their kernels.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/extremum.cuh>
#include <axisfold/detail/device/stores.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A shard key has the order's key above 31 bits that fall as the index rises, and never reach 0.
AXISFOLD_DEVICE int64_t shard_key(uint32_t key, int64_t index) { return int64_t{key} << 31 | (INT32_MAX - index); }
AXISFOLD_DEVICE int64_t index_of_shard_key(int64_t key) { return key == 0 ? -1 : INT32_MAX - (key & INT32_MAX); }

/// Writes a winner's index, its value and its index, or its shard key. `Value` differs from `Format` only under a bias.
template <class Format, class Value>
struct winner_store : store_base {
  order<Format> rule;
  index_output indices;
  Value* values = nullptr;
  int64_t* keys = nullptr;
  int64_t index_offset = 0;
  /// The most common case takes one test, which short lines need.
  bool has_only_wide_indices = indices.index_bytes == 8 && values == nullptr;

  [[nodiscard]] void* spare_words() const { return indices.index_bytes == 8 ? indices.data : keys; }

  template <class Winner, class Read>
  AXISFOLD_DEVICE void write(const Winner& best, const destination& to, Read read) const {
    if (has_only_wide_indices) return void(static_cast<int64_t*>(indices.data)[to.second] = best.index);
    indices.write(to.second, best.index);
    if (keys == nullptr && values == nullptr) return;
    if (keys != nullptr) {
      keys[to.first] = best.index < 0 ? 0 : shard_key(static_cast<uint32_t>(best.key), best.index + index_offset);
      return;
    }

    Format value = rule.element(best.key);
    if (best.index < 0) {
      value = bit_cast<Format>(bits_of<Format>{bit_patterns<Format>::absent});
    } else if (rule.shares_key(value)) {
      value = best.element(read);  // The key has lost a zero's sign or a NaN's payload.
    }
    values[to.first] = convert<Value>(value);
  }
};

template <class Reducer, class Input, class Value = element_of<Input>>
failure find_winners(direction wanted, const Reducer& lines, const Input& x, index_output indices,
                     Value* values = nullptr, void* keys = nullptr) {
  const auto op = extremum_of<element_of<Input>>(wanted, lines.options);
  using store = winner_store<format_of<element_of<Input>>, format_of<Value>>;
  return lines.without_repeats(x, /*keeps_indices=*/true)
      .reduce(as_format(x), op,
              store{{}, op.rule, indices, as_format(values), static_cast<int64_t*>(keys), lines.options.index_offset});
}

template <class Reducer, class Input, class Index>
failure enqueue(const index_call& call, const Reducer& lines, const Input& x, Index* index) {
  const settings& options = lines.options;
  const int64_t choices = lines.without_repeats(x, /*keeps_indices=*/true).input.length();
  const bool has_no_choice = choices == 1 && !options.skip_nan && !options.removes_elements() && !options.shard;
  if (has_no_choice && options.strategy == strategy_kind::fastest && sizeof(Index) >= 4 && lines.has_dense_outputs()) {
    return lines.clear(index, lines.input.lines() * int64_t{sizeof(Index)});
  }
  return find_winners(call.wanted, lines, x, index_output(index));
}

template <class Reducer, class Input, class Value, class Index>
failure enqueue(const value_and_index_call& call, const Reducer& lines, const Input& x, Value* value, Index* index) {
  return find_winners(call.wanted, lines, x, index_output(index), value);
}

template <class Reducer, class Input, class Key>
failure enqueue(const keys_call& call, const Reducer& lines, const Input& x, Key* keys) {
  return find_winners<Reducer, Input, element_of<Input>>(call.wanted, lines, x, {}, nullptr, keys);
}

template <class Key>
struct key_decoding {
  const Key* keys;
  index_output indices;
  int64_t count;
  int64_t stride;
  uint64_t largest_index;  ///< That the indices' type holds.
};

template <class Key>
__global__ void decode_keys_kernel(const key_decoding<Key> job) {
  await_earlier_kernels();
  const int64_t number = thread_in_grid();
  if (number >= job.count) return;
  const int64_t index = index_of_shard_key(job.keys[number]);
  job.indices.write(number * job.stride, static_cast<uint64_t>(index) > job.largest_index ? -1 : index);
}

template <class Key, class Index>
failure decode_keys([[maybe_unused]] const Key* keys, [[maybe_unused]] const Index& index,
                    [[maybe_unused]] int64_t count, [[maybe_unused]] cudaStream_t stream,
                    [[maybe_unused]] const settings& options) {
  if constexpr (takes_decoding<Key, Index>) {
    key_decoding<Key> job{keys, index_output(pointer_of(index)), count, 1, std::numeric_limits<value_in<Index>>::max()};
    AXISFOLD_TRY(validate_decoding(keys, index, count, job.stride));
    if (count == 0) return {};
    const kernel_handle kernel = handle_of(decode_keys_kernel<Key>);
    device_limits device;
    AXISFOLD_TRY(find_limits(stream, kernel, options.overlaps_launches, device));
    return launch(kernel, &job, {ceil_div(count, max_block_size), max_block_size}, device, stream);
  } else {
    return {};
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
