#include "compare.hpp"

#include <axisfold/reference.hpp>
#include <sstream>

namespace harness {
namespace {

namespace loops = axisfold::detail::loops;

template <class T>
T read(const bytes& elements, std::size_t i) {
  T element{};
  std::memcpy(static_cast<void*>(&element), &elements.at(i * sizeof(T)), sizeof(T));
  return element;
}

double allowed_error(const call& it, double expected) {
  const double size = it.is_logarithmic() ? std::max(1.0, std::fabs(expected)) : std::fabs(expected);
  if (size < 1e-30 && it.value_type() != type::f16) return 1e-30;
  switch (it.value_type()) {
    case type::f32:
      return 2e-5 * size;
    case type::f64:
      return 1e-12 * size;
    case type::f16:
      return std::ldexp(1.0, std::max(std::ilogb(size), -14) - 10);
    default:
      return std::ldexp(1.0, std::ilogb(size) - 7);
  }
}

bool is_close(const call& it, double expected, double actual) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  if (std::isinf(actual)) return actual == to_doubles(it.value_type(), from_doubles(it.value_type(), {expected}))[0];
  return std::fabs(actual - expected) <= allowed_error(it, expected);
}

template <class T>
std::string difference(const char* what, std::size_t i, T expected, T actual) {
  std::ostringstream text;
  text.precision(17);
  text << what << ' ' << i << " is " << actual << ", not " << expected;
  return text.str();
}

std::vector<int64_t> indices_of(const call& it, const bytes& raw) {
  std::vector<int64_t> indices(raw.size() / (it.narrow_index ? 4 : 8));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = it.narrow_index ? read<std::int32_t>(raw, i) : read<int64_t>(raw, i);
  }
  if (!it.makes_keys()) return indices;
  const auto keys = indices;
  axisfold::reference::indices_from_keys(keys.data(), indices.data(), keys.size());
  return indices;
}

/// Extremes match bit for bit, but without an index any zero or NaN will do.
bool same_extreme(const call& it, const results& expected, const results& actual, std::size_t i, bool has_index,
                  double wanted, double got) {
  const auto size = static_cast<std::size_t>(size_of(it.element));
  if (std::memcmp(&expected.values.at(i * size), &actual.values.at(i * size), size) == 0) return true;
  return !has_index && ((wanted == 0 && got == 0) || (std::isnan(wanted) && std::isnan(got)));
}

}  // namespace

std::vector<double> to_doubles(type element, const bytes& elements) {
  return visit_type(element, [&](auto zero) {
    std::vector<double> numbers(elements.size() / sizeof zero);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<double>(loops::number_of(read<decltype(zero)>(elements, i)));
    }
    return numbers;
  });
}

bytes from_doubles(type element, const std::vector<double>& numbers) {
  return visit_type(element, [&](auto stored) {
    bytes elements(numbers.size() * sizeof stored);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      loops::store_number(stored, numbers[i]);
      std::memcpy(&elements[i * sizeof stored], &stored, sizeof stored);
    }
    return elements;
  });
}

results expected_results(call it, const bytes& span) {
  bytes widened;
  if (it.is_softmax_family()) {
    widened = from_doubles(type::f64, to_doubles(it.element, span));
    it.element = type::f64;
    it.float_output = false;
  }
  it.options.workspace.reset();
  results expected{bytes(static_cast<std::size_t>(it.value_bytes())),
                   bytes(static_cast<std::size_t>(it.index_bytes()))};
  const unsigned char* x = (it.is_softmax_family() ? widened : span).data() - it.input().lowest * size_of(it.element);
  run_reference(it, {x, expected.values.data(), expected.indices.data()});
  return expected;
}

std::string first_mismatch(const call& it, const results& expected, const results& actual) {
  const auto wanted_indices = indices_of(it, expected.indices);
  const auto indices = indices_of(it, actual.indices);
  for (std::size_t i = 0; i < wanted_indices.size(); ++i) {
    if (indices.at(i) != wanted_indices[i]) return difference("index", i, wanted_indices[i], indices[i]);
  }
  const auto wanted = to_doubles(it.is_softmax_family() ? type::f64 : it.element, expected.values);
  const auto values = to_doubles(it.value_type(), actual.values);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const bool matches =
        it.is_softmax_family()
            ? is_close(it, wanted[i], values.at(i))
            : same_extreme(it, expected, actual, i, it.has_indices() && indices[i] >= 0, wanted[i], values.at(i));
    if (!matches) return difference("value", i, wanted[i], values[i]);
  }
  return "";
}

}  // namespace harness
