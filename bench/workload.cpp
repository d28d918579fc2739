#include "workload.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <functional>
#include <regex>

#include "workloads_csv.hpp"

namespace bench {
namespace {

using harness::op;
using harness::type;

constexpr std::array operand_names = {"", "bias", "float_bias", "mask", "bit_mask", "paths"};

template <class T>
std::vector<T> parse_integers(const std::string& text, const std::string& what) {
  std::vector<T> numbers;
  for (const std::string& part : split(text, "x,")) numbers.push_back(static_cast<T>(parse_integer(part, what)));
  return numbers;
}

/// Returns whether the option is one for operands. Some have a value, as in `bias=8x1`.
bool apply_operand_option(workload& it, const std::string& option) {
  const auto words = split(option, "=");
  const std::string value = words.size() > 1 ? words[1] : "";
  const std::map<std::string, std::function<void()>> setters = {
      {"shifted", [&] { it.operands.shift = 1; }},
      {"index8", [&] { it.operands.index_bytes = 1; }},
      {"index16", [&] { it.operands.index_bytes = 2; }},
      {"pitch", [&] { it.operands.output_pitch = parse_integer(value, "pitch"); }},
      {"in_place", [&] { it.operands.in_place = true; }},
      {"k", [&] { it.operands.k = parse_integer(value, "k"); }},
      {"top_k", [&] { it.operands.top_k = parse_integer(value, "top_k"); }},
      {"top_percent", [&] { it.operands.top_p = static_cast<double>(parse_integer(value, "top_percent")) / 100; }},
      {"line_filters", [&] { it.operands.has_line_filters = true; }},
      {"batch_invariant", [&] { it.operands.is_batch_invariant = true; }},
      {"class_weights", [&] { it.operands.has_class_weights = true; }},
      {"ranks", [&] { it.operands.ranks = parse_integer(value, "ranks"); }},
      {"segments", [&] { it.operands.segments = parse_integer(value, "segments"); }},
      {"skew_percent", [&] { it.operands.skew_percent = parse_integer(value, "skew_percent"); }},
      {"factor", [&] { it.what.options.scale = static_cast<double>(parse_integer(value, "factor")); }},
      {"divisor", [&] { it.what.options.scale = 1 / static_cast<double>(parse_integer(value, "divisor")); }}};
  if (const auto found = setters.find(words.at(0)); found != setters.end()) return found->second(), true;
  const auto* kind = std::find(operand_names.begin() + 1, operand_names.end(), words[0]);
  if (kind == operand_names.end()) return false;
  it.operands.kind = static_cast<operand_kind>(kind - operand_names.begin());
  it.operands.extents = parse_integers<int64_t>(value, words[0]);
  return true;
}

void apply_option(workload& it, const std::string& option) {
  if (apply_operand_option(it, option)) return;
  constexpr std::array names = {"random", "ascending", "constant", "nans",     "sorted",  "sparse",  "close",
                                "zipf",   "runs",      "skip_nan", "last_tie", "lengths", "index32", "float_output"};
  const std::size_t position = parse_name(option, names, "option");
  if (position <= static_cast<std::size_t>(data_kind::runs)) it.data = static_cast<data_kind>(position);
  it.what.options.skip_nan |= option == "skip_nan" && it.what.facts().takes_skip_nan;
  it.what.options.last_tie |= option == "last_tie" && it.what.facts().takes_last_tie;
  it.has_lengths |= option == "lengths" && !it.what.is_fused();
  it.what.narrow_index |= option == "index32";
  it.what.float_output |= option == "float_output" && it.what.takes_float_output();
}

void choose_operation(workload& it, const std::string& name) {
  std::vector<std::string> names(harness::op_names.begin(), harness::op_names.end());
  names.insert(names.end(), typed_call_names.begin() + 1, typed_call_names.end());
  const std::size_t position = parse_name(name, names, "operation");
  if (position < harness::op_names.size()) return void(it.what.operation = static_cast<op>(position));

  // A softmax stands in for all the later ones.
  constexpr std::array stand_ins = {op::max_with_index, op::argmax_logprob, op::argmax, op::argmax_logprob,
                                    op::softmax};
  it.what.operation = stand_ins.at(std::min(position - harness::op_names.size(), stand_ins.size() - 1));
  it.operands.call = static_cast<typed_call>(position - harness::op_names.size() + 1);
  if (it.operands.call == typed_call::decode) it.operands.kind = operand_kind::bit_mask;
  if (it.operands.call == typed_call::softmax_backward) {
    it.operands.kind = operand_kind::bias;  // The incoming gradient.
  }
  if (it.operands.call > typed_call::softmax_backward && it.operands.call != typed_call::quantize) {
    it.operands.kind = operand_kind::bias;
  }
  it.operands.in_place = it.operands.call == typed_call::add_rms_norm;  // The residual is the first of its outputs.
}

}  // namespace

std::string to_string(const workload& work) {
  const operand_form& form = work.operands;
  std::string text = to_string(work.what);
  if (form.call != typed_call::none) {
    text.replace(0, text.find(' '), typed_call_names.at(static_cast<std::size_t>(form.call)));
  }
  if (form.k != 1) text += " k=" + std::to_string(form.k);
  if (form.top_k != 0) text += " top_k=" + std::to_string(form.top_k);
  if (form.top_p != 1) text += " top_percent=" + std::to_string(std::lround(100 * form.top_p));
  if (form.has_line_filters) text += " line_filters";
  if (form.is_batch_invariant) text += " batch_invariant";
  if (form.has_class_weights) text += " class_weights";
  if (form.ranks != 0) text += " ranks=" + std::to_string(form.ranks);
  if (form.segments != 0) text += " segments=" + std::to_string(form.segments);
  if (form.skew_percent != 0) text += " skew_percent=" + std::to_string(form.skew_percent);
  if (form.kind != operand_kind::none && (form.call == typed_call::none || !form.extents.empty())) {
    text += std::string(" ") + operand_names.at(static_cast<std::size_t>(form.kind));
  }
  for (std::size_t i = 0; i < form.extents.size(); ++i) text += (i == 0 ? "=" : "x") + std::to_string(form.extents[i]);
  if (form.shift != 0) text += " shifted";
  if (form.index_bytes != 8) text += " index" + std::to_string(8 * form.index_bytes);
  if (form.output_pitch != 0) text += " pitch=" + std::to_string(form.output_pitch);
  return form.in_place ? text + " in_place" : text;
}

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
  choose_operation(it, fields["op"]);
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
  if ((it.operands.ranks != 0 || it.operands.has_class_weights) && it.operands.call != typed_call::cross_entropy) {
    throw std::invalid_argument("the benchmark has ranks and class_weights only for cross_entropy");
  }
  if (what.extents.empty() || what.input().size() == 0) throw std::invalid_argument("the shape has nothing to time");
  it.name = fields["name"];
  return it;
}

std::vector<workload> listed_workloads(bool awkward) {
  const auto rows = split(awkward ? awkward_csv : workloads_csv, "\n");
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

}  // namespace bench
