#include "workload.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <random>
#include <regex>

#include "workloads_csv.hpp"

namespace bench {
namespace {

using harness::op;
using harness::type;

template <class T>
std::vector<T> parse_integers(const std::string& text, const std::string& what) {
  std::vector<T> numbers;
  for (const std::string& part : split(text, "x,")) numbers.push_back(static_cast<T>(parse_integer(part, what)));
  return numbers;
}

void apply_option(workload& it, const std::string& option) {
  constexpr std::array names = {"random",   "ascending", "constant", "nans",        "skip_nan",
                                "last_tie", "lengths",   "index32",  "float_output"};
  const std::size_t position = parse_name(option, names, "option");
  if (position <= static_cast<std::size_t>(data_kind::nans)) it.data = static_cast<data_kind>(position);
  it.what.options.skip_nan |= option == "skip_nan" && it.what.facts().takes_skip_nan;
  it.what.options.last_tie |= option == "last_tie" && it.what.facts().takes_last_tie;
  it.has_lengths |= option == "lengths" && !it.what.is_fused();
  it.what.narrow_index |= option == "index32";
  it.what.float_output |= option == "float_output" && it.what.takes_float_output();
}

}  // namespace

std::vector<std::string> split(const std::string& text, const std::string& separators) {
  if (text.empty()) return {};
  const std::regex separator("[" + separators + "]");
  return {std::sregex_token_iterator(text.begin(), text.end(), separator, -1), std::sregex_token_iterator()};
}

int64_t parse_integer(const std::string& text, const std::string& what) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw std::invalid_argument("'" + text + "' in " + what + " is not an integer");
  }
  return number;
}

workload parse_workload(std::map<std::string, std::string> fields) {
  workload it;
  harness::call& what = it.what;
  what.operation = static_cast<op>(parse_name(fields["op"], harness::op_names, "operation"));
  what.element = static_cast<type>(parse_name(fields["dtype"], harness::type_names, "element type"));
  if (!what.takes_element()) throw std::invalid_argument(fields["op"] + " does not take " + fields["dtype"]);
  what.extents = parse_integers<int64_t>(fields["shape"], "shape");
  what.strides = parse_integers<int64_t>(fields["strides"], "strides");
  what.axes = parse_integers<int>(fields["axis"], "axis");
  if (what.is_fused() == fields["softmax_axis"].empty() || (what.is_fused() && what.axes.size() != 1)) {
    throw std::invalid_argument("the fused calls, and no others, take one axis and one softmax_axis");
  }
  if (what.is_fused()) what.axes.push_back(static_cast<int>(parse_integer(fields["softmax_axis"], "softmax_axis")));
  for (const std::string& option : split(fields["options"], " ,")) apply_option(it, option);
  if (what.extents.empty() || what.input().size() == 0) throw std::invalid_argument("the shape has nothing to time");
  it.name = fields["name"];
  return it;
}

std::vector<workload> listed_workloads() {
  const auto rows = split(workloads_csv, "\n");
  const auto columns = split(rows.front(), ",");
  std::vector<workload> all;
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const auto cells = split(rows[row], ",");
    std::map<std::string, std::string> fields;
    for (std::size_t i = 0; i < cells.size(); ++i) fields[columns.at(i)] = cells[i];
    all.push_back(parse_workload(fields));
  }
  return all;
}

std::vector<workload> random_workloads(const population& among, int count, unsigned seed) {
  std::mt19937_64 random(seed);
  const auto fraction = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  std::vector<workload> all;
  while (static_cast<int>(all.size()) < count) {
    workload it{"shape_" + std::to_string(all.size()), {}};
    harness::call& what = it.what;
    what.operation = among.operations[all.size() % among.operations.size()];
    what.element = static_cast<type>(random() % harness::type_names.size());
    if (!what.takes_element()) continue;

    // Random cuts of the size's logarithm. The largest extent then takes up the rounding of the others.
    const double bytes = among.least_bytes * std::pow(among.most_bytes / among.least_bytes, fraction());
    const double size = bytes / static_cast<double>(size_of(what.element));
    std::vector<double> cuts(random() % 3 + (what.is_fused() ? 2 : 1));
    std::generate(cuts.begin(), cuts.end(), fraction);
    cuts.insert(cuts.end(), {0, 1});
    std::sort(cuts.begin(), cuts.end());
    double product = 1;
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      what.extents.push_back(std::llround(std::pow(size, cuts[i] - cuts[i - 1])));
      product *= static_cast<double>(what.extents.back());
    }
    int64_t& largest = *std::max_element(what.extents.begin(), what.extents.end());
    largest = std::llround(static_cast<double>(largest) * size / product);

    const std::size_t rank = what.extents.size();
    const std::size_t axis = random() % rank;
    what.axes = {static_cast<int>(axis)};
    if (what.is_fused() || (among.two_axes && random() % 2 == 0)) {
      what.axes.push_back(static_cast<int>((axis + 1 + random() % (rank - 1)) % rank));
    }
    all.push_back(it);
  }
  return all;
}

}  // namespace bench
