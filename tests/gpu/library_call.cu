// Compiled into each of two shared libraries, as two translation units that export FUNCTION.
#include <axisfold/argminmax.cuh>

#ifndef FUNCTION
#define FUNCTION argmax_of_columns
#endif

extern "C" void FUNCTION(const float* x, int* index, int rows, int columns) {
  axisfold::argmax(x, index, {rows, columns}, 0);
}
