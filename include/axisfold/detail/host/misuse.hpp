// The one way that bad input is reported.
#pragma once

#include <axisfold/detail/config.hpp>
#include <axisfold/layout.hpp>
#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline std::string to_text(const char* text) { return text; }

template <class T, if_integer<T> = 0>
std::string to_text(T number) {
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

inline std::string to_text(const integer_list& numbers) {
  std::string text = "[";
  for (int i = 0; i < numbers.size() && i < max_rank; ++i) text += (i > 0 ? ", " : "") + std::to_string(numbers[i]);
  return text + (numbers.size() > max_rank ? ", ...]" : "]");
}

/// Not a template, so that a file compiles the joining once rather than for each message.
[[noreturn]] inline void throw_joined(std::initializer_list<std::string> parts) {
  std::string message;
  for (const std::string& part : parts) message += part;
  throw std::invalid_argument(message);
}

/// Throws a message that names the call. The parts give the bad value, then what is allowed.
template <class... Parts>
[[noreturn]] void misuse(const char* call, const Parts&... parts) {
  throw_joined({"axisfold::", call, ": ", to_text(parts)...});
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
