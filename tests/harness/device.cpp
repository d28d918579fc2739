#include "call.hpp"

void harness::run_on_device(const call& it, const operands& memory, cudaStream_t stream) {
  visit_type(it.element, [&](auto zero) { run_typed_on_device<decltype(zero)>(it, memory, stream); });
}
