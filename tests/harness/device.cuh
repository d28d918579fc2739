// The device_*.cu files instantiate this, a few types each, so that they compile in parallel.
#pragma once

#include <axisfold/axisfold.cuh>

namespace library = axisfold;

#include "dispatch.hpp"

template <class T>
void harness::run_typed_on_device(const call& it, const operands& memory, cudaStream_t stream) {
  dispatch<T>(it, memory, stream);
}
