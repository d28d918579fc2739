// Stops a build that cannot compile the kernels. A compiler carries on after #error, and buries it under hundreds of
// others, but it stops at a missing file. So the name of such a file is the message.
#pragma once

#ifndef __CUDACC__
#include "axisfold: a .cuh header needs a CUDA compiler; include it from a .cu file, or use reference.hpp on the host"
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#include "axisfold: the kernels need sm_70 or later; pass -arch=native or -arch=sm_70, or set CMAKE_CUDA_ARCHITECTURES"
#endif
