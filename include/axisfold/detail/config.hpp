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
#define AXISFOLD_UNROLL_BY_FOUR _Pragma("unroll 4")
#define AXISFOLD_NO_UNROLL _Pragma("unroll 1")
#else
#define AXISFOLD_UNROLL
#define AXISFOLD_UNROLL_BY_FOUR
#define AXISFOLD_NO_UNROLL
#endif

#ifdef __GNUC__
#define AXISFOLD_HIDDEN __attribute__((visibility("hidden")))
#else
#define AXISFOLD_HIDDEN
#endif

// Every file that makes a call compiles the host code again, so these two keep it small. The second also optimizes for
// size, and so do the paths that lead to it: it is only for what most calls skip, such as messages and planning.
#ifdef __GNUC__
#define AXISFOLD_NO_INLINE __attribute__((noinline))
#define AXISFOLD_SELDOM __attribute__((cold, noinline))
#else
#define AXISFOLD_NO_INLINE
#define AXISFOLD_SELDOM
#endif

// Where this is defined, stream 0 means the calling thread's own stream.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define AXISFOLD_STREAM_ZERO per_thread
#else
#define AXISFOLD_STREAM_ZERO legacy
#endif

#define AXISFOLD_PASTE(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, w, x, y, z, ...) \
  v##a##_##b##_##c##_##d##e##f##g##h##i##j##k##l##m##n##o##p##q##r##s##t##u##w##x##y##z
// MSVC's traditional preprocessor hands __VA_ARGS__ on as one argument, unless the call is formed in a second scan.
#define AXISFOLD_RESCAN(macro, arguments) macro arguments
#define AXISFOLD_VERSIONED_NAME(...)                                                                       \
  AXISFOLD_RESCAN(AXISFOLD_PASTE, (AXISFOLD_VERSION_MAJOR, AXISFOLD_VERSION_MINOR, AXISFOLD_VERSION_PATCH, \
                                   __VA_ARGS__, , , , , , , , , , , , , , , , , , , , , , ))

// A linker keeps one copy of each inline function, whichever file or library it came from. So all but the public types
// lives in one of two hidden inline namespaces, whose names say what the code depends on.

// For plain C++, which depends on the library's version alone.
#define AXISFOLD_THIS_VERSION AXISFOLD_VERSIONED_NAME(host) AXISFOLD_HIDDEN

// For kernels and all that leads to a launch, which also depend on the meaning of stream 0 and on the architectures.
#define AXISFOLD_THIS_BUILD AXISFOLD_VERSIONED_NAME(AXISFOLD_STREAM_ZERO, _sm, __CUDA_ARCH_LIST__) AXISFOLD_HIDDEN
