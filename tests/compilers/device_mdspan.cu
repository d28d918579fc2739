// cuda::device_mdspan and its relatives, which need CCCL 3.1 or later.
#include <axisfold/interop/mdspan.cuh>

#if CCCL_VERSION >= 3001000
using matrix = cuda::std::dextents<int, 2>;

// NOLINTNEXTLINE(misc-use-internal-linkage): it would be dropped as unused.
void call_on_each(cuda::device_mdspan<const float, matrix> x, cuda::managed_mdspan<float, matrix> value,
                  cuda::restrict_mdspan<int, matrix> index) {
  axisfold::max_with_index(x, value, index, 1);
}
#endif
