// The calls of `typed_call`, and those with batch_invariant. Each is compiled for a few element types only.
#pragma once

#include "harness/memory.hpp"
#include "workload.hpp"

namespace bench {

/// What those calls read for each line.
struct line_inputs {
  line_inputs(int64_t lines, int64_t length, const operand_form& form);

  harness::device_array<float> uniforms;
  harness::device_array<float> scales;  ///< Every fourth line is greedy.
  harness::device_array<int> top_k;
  harness::device_array<int> varied_top_k;  ///< From none to thousands.
  harness::device_array<float> top_p;
  harness::device_array<float> min_p;
  harness::device_array<int64_t> targets;
  harness::device_array<float> class_weights;
  harness::device_array<char> parts;
};

struct typed_arguments {
  const harness::call& what;
  const operand_form& form;
  const line_inputs& lines;
  harness::operands memory;  ///< Floats for each line take the place of the indices.
  const void* operand;
  cudaStream_t stream;

  template <class T>
  [[nodiscard]] const T* x() const {
    return static_cast<const T*>(memory.x);
  }
  template <class T>
  [[nodiscard]] T* values() const {
    return static_cast<T*>(memory.values);
  }
  [[nodiscard]] int64_t* indices() const { return static_cast<int64_t*>(memory.indices); }

  /// Calls `run` with a zero of the element type, which has to be among `Types`.
  template <class... Types, class Run>
  void for_element(Run run) const {
    visit_type(what.element, [&](auto zero) {
      if constexpr (axisfold::detail::is_one_of<decltype(zero), Types...>) {
        run(zero);
      } else {
        throw std::invalid_argument("the benchmark is not compiled for this call on this type");
      }
    });
  }
};

void run_selection(const typed_arguments& given);
void run_training(const typed_arguments& given);
void run_norm(const typed_arguments& given);  ///< And quantization.
void run_batch_invariant(const typed_arguments& given);

}  // namespace bench
