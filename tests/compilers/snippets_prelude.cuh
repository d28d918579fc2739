// What the snippets of the manual may take for granted.
#pragma once

#include <axisfold/interop/dlpack.cuh>
#include <axisfold/interop/mdspan.cuh>
#include <axisfold/interop/nccl.cuh>
#include <axisfold/reference.hpp>
#include <vector>

namespace af = axisfold;

extern float *x, *y, *value, *logprob, *least, *greatest, *variance, *mean, *inverse_temperatures;
extern const float *norms, *slopes, *uniforms, *top_ps, *weights, *shifts, *dy;
extern float *loss, *dx, *hidden;
extern const int *targets, *top_ks, *offsets;
extern const bool* allowed;
extern const std::uint32_t* words;
extern std::uint8_t* labels;
extern int* valid;
extern std::int64_t* keys;
extern void* memory;
extern int n, c, d, h, w, k, pitch, rank, ranks, nodes;
extern float temperature;
extern std::vector<std::int64_t> dims, strides;
extern cudaStream_t stream;
extern ncclComm_t communicator;
extern DLTensor input_tensor, index_tensor;

// The C library has a function called index.
#define index index_array
extern std::int64_t* index;
