// How a call reports a failure. It throws std::invalid_argument for misuse and cuda_error for the rest, or with the
// option nothrow it returns a status.
#pragma once

#include <driver_types.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace axisfold {

/// A CUDA runtime call failed inside axisfold.
class cuda_error : public std::runtime_error {
 public:
  cuda_error(cudaError_t code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

/// What a call returns where it is given `nothrow`.
class [[nodiscard]] status {
 public:
  status() = default;
  status(cudaError_t code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const noexcept { return code_ == cudaSuccess; }
  /// Misuse is cudaErrorInvalidValue.
  [[nodiscard]] cudaError_t code() const noexcept { return code_; }
  /// The text that the exception would have had. It is empty after a success.
  [[nodiscard]] const std::string& message() const noexcept { return message_; }

 private:
  cudaError_t code_ = cudaSuccess;
  std::string message_;
};

}  // namespace axisfold
