// The CPU runner's version of the library's header.
#pragma once

#include <driver_types.h>

#include <axisfold/detail/arithmetic.hpp>

#include "harness/memory.hpp"

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

class pooled_scratch {
 public:
  pooled_scratch(int64_t bytes, cudaStream_t /*stream*/)
      : memory_(harness::allocate(static_cast<std::size_t>(bytes))) {}

  [[nodiscard]] void* memory() const { return memory_.get(); }

 private:
  std::shared_ptr<unsigned char> memory_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
