// Device memory, on a GPU or in the CPU runner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace harness {

using bytes = std::vector<unsigned char>;

/// Why there is no device to run on, if there is none.
std::optional<std::string> missing_device();

/// Whether kernels run at a GPU's speed, so that tests can afford more.
bool device_is_fast();

/// Whether the kernels that the device runs were built for sm_90 or later, and so have clusters.
bool kernels_have_sm90();

/// `size` bytes that start `offset` bytes after a well-aligned address, and end where their allocation does.
std::shared_ptr<unsigned char> allocate(std::size_t size, std::size_t offset = 0);

/// In either direction, after all earlier work on the device.
void copy(void* to, const void* from, std::size_t size);

template <class T>
class device_array {
 public:
  explicit device_array(const std::vector<T>& contents, std::size_t offset_bytes = 0)
      : size_(contents.size()), memory_(allocate(size_ * sizeof(T), offset_bytes)) {
    copy(data(), contents.data(), size_ * sizeof(T));
  }

  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.get()); }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> contents(size_);
    copy(contents.data(), data(), size_ * sizeof(T));
    return contents;
  }

 private:
  std::size_t size_;
  std::shared_ptr<unsigned char> memory_;
};

}  // namespace harness
