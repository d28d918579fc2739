// What the benchmark measures: the rows of workloads.csv, one from the command line, or seeded random ones.
#pragma once

#include <map>

#include "harness/call.hpp"

namespace bench {

using harness::int64_t;

enum class data_kind : std::uint8_t { random, ascending, constant, nans };

struct workload {
  std::string name;
  harness::call what;
  data_kind data = data_kind::random;
  bool is_one_of_many = false;  ///< It is then timed on fewer calls, with the cache emptied before them.
  bool has_lengths = false;     ///< Spread evenly from 1 to the extent.
};

/// `fields` are named like the columns of workloads.csv. Throws std::invalid_argument for a bad one.
workload parse_workload(std::map<std::string, std::string> fields);

/// The rows of workloads.csv, or of awkward.csv.
std::vector<workload> listed_workloads(bool awkward);

/// What random workloads are drawn from. Sizes and extents are log-uniform, and any element type and axis may come up.
struct population {
  std::vector<harness::op> operations;
  double least_bytes = 64e6;
  double most_bytes = 512e6;
  bool two_axes = false;  ///< Half of the workloads then reduce two axes, or with views a third.
  bool views = false;     ///< Half are then permuted, sliced, stepped, broadcast or flipped.
};

std::vector<workload> random_workloads(const population& among, int count, unsigned seed);

std::vector<std::string> split(const std::string& text, const std::string& separators);
int64_t parse_integer(const std::string& text, const std::string& what);

/// The position of `text` among `names`.
template <class Names>
std::size_t parse_name(const std::string& text, const Names& names, const std::string& what) {
  std::string choices;
  for (std::size_t i = 0; i < std::size(names); ++i) {
    if (text == names[i]) return i;
    choices += (i == 0 ? "" : ", ") + std::string(names[i]);
  }
  throw std::invalid_argument("unknown " + what + " '" + text + "'; expected one of " + choices);
}

}  // namespace bench
