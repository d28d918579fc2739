// Checks the memory that a call touches: null, misaligned and overlapping pointers.
#pragma once

#include <axisfold/detail/failure.hpp>
#include <axisfold/detail/layout/domain.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Memory that a call touches.
struct buffer {
  const char* name = "";
  const void* pointer = nullptr;
  int64_t element_bytes = 1;
  int64_t alignment = 1;
  int64_t count = 0;
  bool written = false;
  int64_t first = 0;  ///< This is below 0 where strides are negative.

  template <class T>
  static buffer of(const char* name, const T* pointer, int64_t count, bool written) {
    return {name, pointer, sizeof(T), alignof(T), count, written};
  }

  [[nodiscard]] AXISFOLD_NO_INLINE buffer spanning(const domain& elements) const {
    buffer spanned = *this;
    spanned.first = elements.lowest;
    spanned.count = elements.size() == 0 ? 0 : elements.highest - elements.lowest + 1;
    return spanned;
  }

  [[nodiscard]] std::uintptr_t begin() const {
    return reinterpret_cast<std::uintptr_t>(pointer) + static_cast<std::uintptr_t>(first * element_bytes);
  }
  [[nodiscard]] std::uintptr_t end() const { return begin() + static_cast<std::uintptr_t>(count * element_bytes); }
};

inline failure check_buffer(const char* call, const buffer& memory) {
  if (memory.count > INT64_MAX / memory.element_bytes) {
    return misuse(call, "the ", memory.name, " spans ", memory.count, " elements of ", memory.element_bytes,
                  " bytes, which overflows; expected less than 2^63 bytes");
  }
  if (memory.pointer == nullptr) {
    return misuse(call, "the ", memory.name, " pointer is null; expected memory for ", memory.count, " elements");
  }
  if (memory.begin() % static_cast<std::uintptr_t>(memory.alignment) != 0) {
    return misuse(call, "the ", memory.name, " pointer ", memory.pointer, " is misaligned; expected a multiple of ",
                  memory.alignment);
  }
  return {};
}

inline failure check_buffers(const char* call, const buffer* buffers, int count) {
  for (const buffer* next = buffers; next != buffers + count; ++next) {
    if (next->count == 0) continue;
    AXISFOLD_TRY(check_buffer(call, *next));
    for (const buffer* other = buffers; other != next; ++other) {
      const bool overlap = other->count > 0 && next->begin() < other->end() && other->begin() < next->end();
      if (overlap && (next->written || other->written)) {
        return misuse(call, "the ", next->name, " at ", next->pointer, " overlaps the ", other->name, " at ",
                      other->pointer, "; expected separate memory");
      }
    }
  }
  return {};
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
