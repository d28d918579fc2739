#include <axisfold/reference.hpp>

namespace library = axisfold::reference;

#include "dispatch.hpp"

void harness::run_reference(const call& it, const operands& memory) {
  visit_type(it.element, [&](auto zero) { dispatch<decltype(zero)>(it, memory, nullptr); });
}
