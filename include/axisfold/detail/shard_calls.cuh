// Makes and decodes the keys of a sharded axis.
#pragma once

#include <axisfold/detail/extremum_calls.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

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

template <class T, class Key, class... Options>
void keys_call(const char* call, direction wanted, const T* x, Key* keys, const view& layout, const axes& reduced,
               cudaStream_t stream, const Options&... given) {
  if constexpr (takes_keys<T, Key>()) {
    const settings options = key_options::gather(given...);
    const tensor input = check_keys(call, x, keys, layout, reduced, options);
    const extremum_sink<format_of<T>> sink{{}, nullptr, reinterpret_cast<int64_t*>(keys), options.index_offset};
    reduce_by_order<kernels_for<Options...>>(wanted, x, sink, input, true, options, stream);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
