// The exception for CUDA failures. Misuse throws std::invalid_argument instead.
#pragma once

#include <driver_types.h>

#include <stdexcept>
#include <string>

namespace axisfold {

/// A CUDA runtime call failed inside axisfold.
class cuda_error : public std::runtime_error {
 public:
  cuda_error(cudaError_t code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

}  // namespace axisfold
