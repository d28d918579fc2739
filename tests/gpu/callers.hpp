// What the tests of execution share.
#pragma once

#include "generator.hpp"
#include "harness/gpu.hpp"

namespace harness {

/// A small random experiment with any operation.
experiment any_experiment(unsigned seed);

/// Verifies random experiments, and requires that they reach each geometry and each way for pieces to meet.
void verify_every_kind(const caller& make_call);

/// Replaces a call's input with zeros, and can put it back in a stream's order.
class withheld_input {
 public:
  withheld_input(const call& it, const operands& memory);
  void restore(cudaStream_t stream) const;

  /// Leaves that to `copy(to, from, bytes)`.
  template <class Copy>
  void restore_by(Copy copy) const {
    copy(span_, saved_.get(), size_);
  }

 private:
  unsigned char* span_;
  std::size_t size_;
  std::shared_ptr<unsigned char> saved_;
};

}  // namespace harness
