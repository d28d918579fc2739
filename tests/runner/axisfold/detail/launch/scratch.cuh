// The CPU runner's version of the library's header.
#pragma once

#include <driver_types.h>

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/failure.hpp>

#include "harness/memory.hpp"

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

class pooled_scratch {
 public:
  explicit pooled_scratch(cudaStream_t /*stream*/) {}

  failure allocate(int64_t bytes, void*& memory) {
    owned_ = harness::allocate(static_cast<std::size_t>(bytes));
    memory = owned_.get();
    return {};
  }

 private:
  std::shared_ptr<unsigned char> owned_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
