// argmax and argmin over an axis that is split across GPUs, by an all-reduce. shard.hpp has the way for any call.
//
// Each shard computes an int64_t key per line. One element-wise maximum (ncclMax, MPI_MAX) merges the shards' keys,
// and indices_from_keys then gives the unsharded answer. Keys are never negative, and are otherwise opaque: merge only
// those of one operation, type and library version. They take the order-based types of at most 32 bits.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/argmax.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// A key for each line of one shard. Key 0 means no candidate: an empty shard, length 0, or only skipped NaNs.
/// Options: index_offset, skip_nan, lengths, a strategy, workspace.
template <class Input, class Key, class... Options, detail::if_operands<Input, Key> = 0>
detail::outcome<Options...> argmax_keys(Input shard, Key keys, const detail::view& layout, const axes& reduced,
                                        cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmax_keys, stream, options...).run(layout, reduced, shard, keys);
}

/// As argmax_keys, for the least element. These keys merge by their maximum too.
template <class Input, class Key, class... Options, detail::if_operands<Input, Key> = 0>
detail::outcome<Options...> argmin_keys(Input shard, Key keys, const detail::view& layout, const axes& reduced,
                                        cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmin_keys, stream, options...).run(layout, reduced, shard, keys);
}

/// The index in each of `count` merged keys. Key 0 gives -1, and so does an index that its type cannot hold.
template <class Key, class Index, class... Options, detail::if_operands<const Key*, Index> = 0>
detail::outcome<Options...> indices_from_keys(const Key* keys, Index index, detail::integer count,
                                              cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(detail::decode_keys(keys, index, count.value, stream,
                                                        detail::gather_options<detail::decoding_options>(options...)));
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(argmax_keys)
AXISFOLD_REFUSE_WRAPPED_POINTERS(argmin_keys)
AXISFOLD_REFUSE_WRAPPED_POINTERS(indices_from_keys)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
