// Macros that every layer shares.
#pragma once

#include <axisfold/version.hpp>

#ifdef __CUDACC__
#define AXISFOLD_DEVICE __device__ __forceinline__
#define AXISFOLD_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define AXISFOLD_DEVICE inline
#define AXISFOLD_HOST_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define AXISFOLD_UNROLL _Pragma("unroll")
#define AXISFOLD_NO_UNROLL _Pragma("unroll 1")
#else
#define AXISFOLD_UNROLL
#define AXISFOLD_NO_UNROLL
#endif

#ifdef __GNUC__
#define AXISFOLD_HIDDEN __attribute__((visibility("hidden")))
#else
#define AXISFOLD_HIDDEN
#endif

#define AXISFOLD_PASTE(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) \
  v##a##_##b##_##c##_sm##d##e##f##g##h##i##j##k##l##m##n##o##p
#define AXISFOLD_EXPAND_AND_PASTE(...) AXISFOLD_PASTE(__VA_ARGS__, , , , , , , , , , , , , )

// The inline namespace of kernels and of everything that leads to a launch. Its name carries the version and the
// architectures, so that a linker cannot merge code that was built for different GPUs.
#define AXISFOLD_THIS_BUILD                                                                         \
  AXISFOLD_EXPAND_AND_PASTE(AXISFOLD_VERSION_MAJOR, AXISFOLD_VERSION_MINOR, AXISFOLD_VERSION_PATCH, \
                            __CUDA_ARCH_LIST__)                                                     \
  AXISFOLD_HIDDEN
