// One call, chosen by -DCALL=..., for counting kernels and for the calls that must not compile.
#include <axisfold/axisfold.cuh>

#ifndef CALL
#define CALL argmax(x, index, shape, 1)
#endif

using namespace axisfold;

struct operands {  // NOLINT(misc-use-internal-linkage): its call would be dropped as unused.
  float* x;
  __half* halves;
  double* doubles;
  long double* too_wide;
  int* index;
  short* narrow_index;
  std::int64_t* keys;
  axisfold::shape shape;
  cudaStream_t stream;

  void call() const;
};

void operands::call() const { CALL; }
