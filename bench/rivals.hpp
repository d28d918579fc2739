// Other libraries' versions of a workload.
#pragma once

#include "testbed.hpp"

namespace bench {

/// Whether nothing but the operation, the type, a dense shape and one axis is asked for.
inline bool is_plain(const workload& work) {
  const harness::call& what = work.what;
  return !work.operands.is_used() && what.strides.empty() && what.axes.size() == 1 && work.data == data_kind::random &&
         !work.has_lengths && !what.options.skip_nan && !what.options.last_tie && !what.narrow_index &&
         !what.float_output;
}

/// The distance between a line's elements.
inline int64_t inner_extent(const harness::call& what) { return what.input().strides[what.first_axis()]; }

inline bool is_plain_topk(const workload& work) {
  return work.operands.call == typed_call::topk && work.what.strides.empty() && work.data == data_kind::random &&
         inner_extent(work.what) == 1 && work.what.input().size() <= INT32_MAX;
}

bool cub_applies(const workload& work);
contender cub_call(const workload& work);

// These two need CUB 3.5, and with an older one never apply.
bool cub_fixed_size_applies(const workload& work);
contender cub_fixed_size_call(const workload& work);
/// CUB's top-k leaves its winners unsorted, and takes one long line or many short ones.
bool cub_topk_applies(const workload& work);
contender cub_topk_call(const workload& work);

/// Defined only where cuDNN is installed.
bool cudnn_applies(const workload& work);
contender cudnn_call(const workload& work);

/// Defined only where the build was given FlashInfer's headers.
bool flashinfer_applies(const workload& work);
contender flashinfer_call(const workload& work);

}  // namespace bench
