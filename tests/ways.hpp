// The many ways in which one experiment can be laid out and run.
#pragma once

#include "generator.hpp"

namespace harness {

inline std::vector<type> types_of(op operation) {
  std::vector<type> taken;
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    const auto element = static_cast<type>(i);
    if (call(operation, element, {}, {}).takes_element()) taken.push_back(element);
  }
  return taken;
}

/// By the default plan, by both strategies, and by `tunings` plans that cut it up as if it were large.
inline std::vector<experiment> every_plan(const experiment& it, unsigned tunings = 3) {
  std::vector<experiment> ways(3 + tunings, it);
  ways[1].what.options.strategy = axisfold::detail::strategy_kind::thread_per_output;
  ways[2].what.options.strategy = axisfold::detail::strategy_kind::block_per_output;
  ways[2].what.options.block_size = 64;
  generator random(static_cast<unsigned>(it.span.size()) + static_cast<unsigned>(it.what.element));
  for (std::size_t i = 3; i < ways.size(); ++i) {
    ways[i].tuned = random.tiny_tuning();
    ways[i].input_shift = static_cast<int>(i);
  }
  return ways;
}

/// Every plan for `copies` of one line, as the rows of a matrix and as its columns.
inline std::vector<experiment> every_way(op operation, type element, const std::vector<double>& line,
                                         int64_t copies = 5) {
  const auto length = static_cast<int64_t>(line.size());
  std::vector<double> rows;
  std::vector<double> columns;
  for (int64_t i = 0; i < copies; ++i) rows.insert(rows.end(), line.begin(), line.end());
  for (const double number : line) columns.insert(columns.end(), static_cast<std::size_t>(copies), number);

  auto ways = every_plan({{operation, element, {copies, length}, {1}}, rows});
  for (const experiment& it : every_plan({{operation, element, {length, copies}, {0}}, columns})) ways.push_back(it);
  return ways;
}

}  // namespace harness
