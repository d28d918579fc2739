// The runner's device memory is the heap, where AddressSanitizer guards both ends.
#include <sanitizer/asan_interface.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "harness/memory.hpp"
#include "runner.hpp"

/// UndefinedBehaviorSanitizer traps, which compiles faster than its reports. AddressSanitizer then says where.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's own name.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() { return "handle_sigill=1"; }

namespace {

std::map<const unsigned char*, std::size_t> live;

}  // namespace

bool runner::is_device_memory(const void* start, std::size_t size) {
  const auto* first = static_cast<const unsigned char*>(start);
  auto after = live.upper_bound(first);
  if (after == live.begin()) return false;
  --after;
  return first + size <= after->first + after->second;
}

namespace harness {

std::optional<std::string> missing_device() { return std::nullopt; }

bool device_is_fast() { return false; }

bool kernels_have_sm90() { return true; }

std::shared_ptr<unsigned char> allocate(std::size_t size, std::size_t offset) {
  if (size == 0) return nullptr;
  void* memory = nullptr;
  runner::require(posix_memalign(&memory, 256, offset + size) == 0, "there is memory");
  std::memset(memory, 0xFB, offset + size);
  ASAN_POISON_MEMORY_REGION(memory, offset);
  unsigned char* start = static_cast<unsigned char*>(memory) + offset;
  live[start] = size;
  return {start, [memory](const unsigned char* released) {
            live.erase(released);
            std::free(memory);
          }};
}

void copy(void* to, const void* from, std::size_t size) {
  if (size != 0) std::memcpy(to, from, size);
}

}  // namespace harness
