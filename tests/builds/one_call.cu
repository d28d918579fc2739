// One call, chosen by -DCALL=..., for counting kernels and for the calls that must not compile.
#include <axisfold/axisfold.cuh>

#ifndef ONLY_POINTERS  // These headers take long to read.
#include <thrust/device_ptr.h>
#if __has_include(<cuda/std/mdspan>)
#include "../accessors.cuh"
#endif
#endif

#ifndef CALL
#define CALL argmax(x, index, shape, 1)
#endif

using namespace axisfold;

template <class T>
const T* constant(T* pointer) {  // NOLINT(misc-use-internal-linkage)
  return pointer;
}

// Each of these operators has one more member than the one before.
// NOLINTBEGIN(misc-use-internal-linkage)
struct no_state {};
struct large_state {
  using state = double[5];
};
struct no_identity {
  using state = float;
};
struct no_lift : no_identity {
  __device__ static state identity() { return 0; }
};
struct no_combine : no_lift {
  __device__ static state lift(float x, std::int64_t /*index*/) { return x; }
};
struct bad_finish : no_combine {
  __device__ static state combine(state a, state b) { return a + b; }
  __device__ static float finish(state total) { return total; }
};

struct whole_operator : no_combine {
  __device__ static state combine(state a, state b) { return a + b; }
};

struct first_of_five {
  __device__ float operator()(float first, float /*b*/, float /*c*/, float /*d*/, float /*e*/) const { return first; }
};
struct first_of_many {
  template <class... Others>
  __device__ float operator()(float first, Others... /*others*/) const {
    return first;
  }
};
struct not_const {
  __device__ float operator()(float result, float x) { return result * x; }  // NOLINT(*-const, *-to-static)
};
struct gives_struct {
  __device__ no_state operator()(float /*result*/, float /*x*/) const { return {}; }
};
// NOLINTEND(misc-use-internal-linkage)

struct operands {  // NOLINT(misc-use-internal-linkage): its call would be dropped as unused.
  float* x;
  __half* halves;
  double* doubles;
  long double* too_wide;
  int* index;
  std::int64_t* keys;
#ifndef ONLY_POINTERS
  thrust::device_ptr<float> wrapped;
#if __has_include(<cuda/std/mdspan>)
  using vector_of_int = harness::vector_span<int>;
  harness::vector_span<float, harness::negating_accessor> negated;
#endif
#endif
  axisfold::shape shape;
  cudaStream_t stream;

  void call() const;
};

void operands::call() const { CALL; }
