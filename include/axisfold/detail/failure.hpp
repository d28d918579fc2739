// How the layers below the public calls report bad input and CUDA's errors. None of them throws.
#pragma once

#include <axisfold/detail/config.hpp>
#include <axisfold/layout.hpp>
#include <cstdio>
#include <initializer_list>
#include <string>

/// Hands a failure on to the caller.
#define AXISFOLD_TRY(...) \
  if (auto failed = (__VA_ARGS__)) return failed

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// It is true where something failed. A message of its own would take a copy and a destructor at every check, which
/// every file that makes a call would have to compile.
struct [[nodiscard]] failure {
  const char* message = nullptr;  ///< It lasts until the thread's next failure.
  int cuda_code = 0;              ///< A cudaError_t, or 0 for misuse.

  explicit operator bool() const { return message != nullptr; }
};

AXISFOLD_SELDOM inline std::string to_text(const char* text) { return text; }

template <class T, if_integer<T> = 0>
AXISFOLD_SELDOM std::string to_text(T number) {
  return std::to_string(number);
}

template <class T>
std::string formatted(const char* format, T value) {
  char text[32];
  std::snprintf(text, sizeof text, format, value);
  return text;
}

inline std::string to_text(double number) { return formatted("%g", number); }
inline std::string to_text(const void* pointer) { return formatted("%p", pointer); }

AXISFOLD_SELDOM inline std::string to_text(const integer_list& numbers) {
  std::string text = "[";
  for (int i = 0; i < numbers.size() && i < max_rank; ++i) text += (i > 0 ? ", " : "") + std::to_string(numbers[i]);
  return text + (numbers.size() > max_rank ? ", ...]" : "]");
}

/// Refers to anything that has a text. It needs no destructor, so a message costs little code where it is raised.
class text_part {
 public:
  text_part(const char* text)
      : value_(text), write_([](const void* value) { return to_text(static_cast<const char*>(value)); }) {}

  template <class T>
  text_part(const T& value)
      : value_(static_cast<const void*>(&value)),
        write_([](const void* value) { return to_text(*static_cast<const T*>(value)); }) {}

  [[nodiscard]] std::string text() const { return write_(value_); }

 private:
  const void* value_;
  std::string (*write_)(const void*);
};

AXISFOLD_SELDOM inline std::string joined(std::initializer_list<text_part> parts) {
  std::string message;
  for (const text_part& part : parts) message += part.text();
  return message;
}

AXISFOLD_SELDOM inline failure fail(std::initializer_list<text_part> parts, int cuda_code = 0) {
  thread_local char message[1024];
  std::snprintf(message, sizeof message, "%s", joined(parts).c_str());
  return {message, cuda_code};
}

/// The message names the call. The parts give the bad value, and then what is allowed.
template <class... Parts>
AXISFOLD_SELDOM failure misuse(const char* call, const Parts&... parts) {
  return fail({"axisfold::", call, ": ", parts...});
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
