// With nothrow, a file compiles under -fno-exceptions.
#include <axisfold/axisfold.cuh>

namespace af = axisfold;

// NOLINTNEXTLINE(misc-use-internal-linkage): it would be dropped as unused.
bool decode(const float* x, std::int64_t* keys, int* index) {
  return af::argmax_keys(x, keys, {3, 4}, 1, nullptr, af::nothrow).ok() &&
         af::indices_from_keys(keys, index, 3, nullptr, af::nothrow).ok();
}
