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

/// One unit in the last place of a 16-bit output, or else 0.
double last_place(type output, double size) {
  if (output == type::f16) return std::ldexp(1.0, std::max(std::ilogb(size), -14) - 10);
  return output == type::bf16 ? std::ldexp(1.0, std::max(std::ilogb(size), -126) - 7) : 0;
}

double allowed_softmax_error(const call& it, double expected) {
  const double size = it.is_logarithmic() ? std::max(1.0, std::fabs(expected)) : std::fabs(expected);
  if (size < 1e-30 && it.value_type() != type::f16) return 1e-30;
  if (size_of(it.value_type()) == 2) return last_place(it.value_type(), size);
  return (it.element == type::f64 ? 1e-12 : 2e-5) * size;
}

/// For value `i`, which is a sum, a mean, a variance, or made from the plain sum of rms.hpp.
double allowed_sum_error(const call& it, const results& expected, std::size_t i, double wanted) {
  const bool is_double = it.element == type::f64;
  const double rounding = last_place(it.value_type(), std::fabs(wanted));
  if (it.has_own_operator()) {
    return rounding + (1e-6 + 0x1p-25 * static_cast<double>(it.input().length())) * std::fabs(wanted);
  }
  const std::size_t lines = expected.magnitudes.size();
  if (it.operation == op::var_mean && i < lines) return rounding + (is_double ? 1e-12 : 1e-4) * wanted;
  return rounding + (is_double ? 1e-14 : 2e-6) * expected.magnitudes.at(i % lines);
}

bool is_close(const call& it, double expected, double actual, double allowed_error) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  if (std::isinf(actual)) {  // The output's type may be too narrow for the result.
    const double furthest = expected + std::copysign(allowed_error, expected);
    return actual == to_doubles(it.value_type(), from_doubles(it.value_type(), {furthest}))[0];
  }
  return std::fabs(actual - expected) <= allowed_error;
}

/// The sums or the means of the lines' magnitudes, which bound the errors. `it` takes doubles.
std::vector<double> magnitudes_of(call it, std::vector<double> numbers) {
  for (double& number : numbers) number = std::fabs(number);
  if (it.operation != op::sum) it.operation = op::mean;
  std::vector<double> magnitudes(static_cast<std::size_t>(it.value_count()));
  run_reference(it, {numbers.data() - it.input().lowest, magnitudes.data(), nullptr});
  return magnitudes;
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

/// Extremes and sums of integers match bit for bit, but without an index any zero or NaN will do.
bool same_exact_value(const call& it, const results& expected, const results& actual, std::size_t i, bool has_index,
                      double wanted, double got) {
  const auto size = static_cast<std::size_t>(size_of(it.value_type()));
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
  const std::vector<double> numbers = it.rounds() ? to_doubles(it.element, span) : std::vector<double>{};
  const void* lowest = it.rounds() ? static_cast<const void*>(numbers.data()) : span.data();
  if (it.rounds()) it.element = type::f64;
  it.float_output = false;
  it.options.workspace.reset();
  results expected{bytes(static_cast<std::size_t>(it.value_bytes())),
                   bytes(static_cast<std::size_t>(it.index_bytes()))};
  const auto* x = static_cast<const unsigned char*>(lowest) - it.input().lowest * size_of(it.element);
  run_reference(it, {x, expected.values.data(), expected.indices.data()});
  if (it.rounds() && !it.is_softmax_family() && !it.has_own_operator()) {
    expected.magnitudes = magnitudes_of(it, numbers);
  }
  return expected;
}

std::string first_mismatch(const call& it, const results& expected, const results& actual) {
  const auto wanted_indices = indices_of(it, expected.indices);
  const auto indices = indices_of(it, actual.indices);
  for (std::size_t i = 0; i < wanted_indices.size(); ++i) {
    if (indices.at(i) != wanted_indices[i]) return difference("index", i, wanted_indices[i], indices[i]);
  }
  const auto wanted = to_doubles(it.rounds() ? type::f64 : it.value_type(), expected.values);
  const auto values = to_doubles(it.value_type(), actual.values);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const bool matches =
        !it.rounds()
            ? same_exact_value(it, expected, actual, i, it.has_indices() && indices[i] >= 0, wanted[i], values.at(i))
        : it.is_softmax_family() ? is_close(it, wanted[i], values.at(i), allowed_softmax_error(it, wanted[i]))
                                 : is_close(it, wanted[i], values.at(i), allowed_sum_error(it, expected, i, wanted[i]));
    if (!matches) return difference("value", i, wanted[i], values[i]);
  }
  return "";
}

}  // namespace harness
