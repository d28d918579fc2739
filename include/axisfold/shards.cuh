// argmax and argmin over an axis that is split across GPUs.
//
// Each shard computes an int64_t key per line. One element-wise maximum (ncclMax, MPI_MAX) merges the shards' keys,
// and indices_from_keys then gives the unsharded answer. Keys are never negative, and are otherwise opaque: merge only
// those of one operation, type and library version. They take the order-based types of at most 32 bits.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
#include <axisfold/detail/platform/require_cuda.cuh>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/ops/argmax.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// A key for each line of one shard. Key 0 means no candidate: an empty shard, length 0, or only skipped NaNs.
/// Options: index_offset, skip_nan, lengths, a strategy, workspace.
template <class T, class Key, class... Options>
detail::outcome<Options...> argmax_keys(const T* shard, Key* keys, const detail::view& layout, const axes& reduced,
                                        cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmax_keys, stream, options...).run(layout, reduced, shard, keys);
}

/// As argmax_keys, for the least element. These keys merge by their maximum too.
template <class T, class Key, class... Options>
detail::outcome<Options...> argmin_keys(const T* shard, Key* keys, const detail::view& layout, const axes& reduced,
                                        cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmin_keys, stream, options...).run(layout, reduced, shard, keys);
}

/// The index in each of `count` merged keys, or -1 for key 0. Its type has to hold the whole axis's extent.
template <class Key, class Index, class... Options>
detail::outcome<Options...> indices_from_keys(const Key* keys, Index* index, detail::integer count,
                                              cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(
      detail::decode_keys(keys, index, count.value, stream, detail::option_set<>::gather(options...)));
}

template <class Key, class Index, class... Options>
detail::outcome<Options...> indices_from_keys(const Key* keys, const tensor<Index>& index, detail::integer count,
                                              cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(
      detail::decode_keys(keys, index, count.value, stream, detail::option_set<>::gather(options...)));
}

AXISFOLD_OPERAND_FORM(argmax_keys)
AXISFOLD_OPERAND_FORM(argmin_keys)
AXISFOLD_REFUSE_WRAPPED_POINTERS(indices_from_keys)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
