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

bool cub_applies(const workload& work);
contender cub_call(const harness::call& what);

/// Defined only where cuDNN is installed.
bool cudnn_applies(const workload& work);
contender cudnn_call(const harness::call& what);

}  // namespace bench
