// All of axisfold's device calls.
//
// Every call reads op(input, outputs..., shape, axis, stream = nullptr, options...), on device pointers.
// - It enqueues work on the stream, on the current device, and returns. It can be captured into a graph, and any
//   number of host threads may call at once.
// - It reads nothing outside the span of each input and writes nothing outside its outputs, at any alignment that the
//   element type allows.
// - Misuse throws std::invalid_argument before anything is launched. A CUDA failure throws axisfold::cuda_error.
//   With the option nothrow, a call returns an axisfold::status instead.
// - An input is a pointer, a tensor or a map. An output is a tensor, or a pointer to dense, row-major memory.
// - Every call but the fused ones takes a bias and masks.
//
// layout.hpp describes shapes, views and axes, options.hpp and line_values.hpp the options, operands.hpp tensors,
// maps, biases and masks, outputs.hpp several outputs, and shard.hpp an axis that is split across GPUs. docs/api.md is
// the full reference.
#pragma once

#include <axisfold/argminmax.cuh>
#include <axisfold/min_softmax.cuh>
#include <axisfold/norm.cuh>
#include <axisfold/reduce.cuh>
#include <axisfold/sample.cuh>
#include <axisfold/shards.cuh>
#include <axisfold/softmax.cuh>
#include <axisfold/sum.cuh>
#include <axisfold/topk.cuh>
#include <axisfold/training.cuh>
