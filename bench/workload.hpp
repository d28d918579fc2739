// What the benchmark measures: the rows of workloads.csv, one from the command line, or seeded random ones.
#pragma once

#include <map>

#include "harness/call.hpp"

namespace bench {

using harness::int64_t;

enum class data_kind : std::uint8_t { random, ascending, constant, nans, sorted, sparse, close, zipf, runs };

enum class operand_kind : std::uint8_t { none, bias, float_bias, mask, bit_mask, paths };

/// The calls that harness::call cannot describe. There, a call with similar outputs stands in for each. `decode` is
/// sample with a bit mask and filters for each line, followed by topk_log_softmax. The norms take their bias as the
/// weight, layer_norm also as the shift, and `quantize` writes int8 with a scale for each line.
enum class typed_call : std::uint8_t {
  none,
  topk,
  topk_log_softmax,
  sample,
  decode,
  filtered_softmax,
  cross_entropy,
  softmax_backward,
  weighted_rms_norm,
  add_rms_norm,
  layer_norm,
  group_norm,
  quantize
};
inline constexpr std::array typed_call_names = {"",
                                                "topk",
                                                "topk_log_softmax",
                                                "sample",
                                                "decode",
                                                "filtered_softmax",
                                                "cross_entropy",
                                                "softmax_backward",
                                                "weighted_rms_norm",
                                                "add_rms_norm",
                                                "layer_norm",
                                                "group_norm",
                                                "quantize"};

/// What a call has beyond a plain input and dense outputs.
struct operand_form {
  operand_kind kind = operand_kind::none;  ///< With `paths`, the input is the sum of four tensors.
  std::vector<int64_t> extents;            ///< Of a bias or a mask, or empty for the input's.
  int shift = 0;                           ///< The operand starts this many elements past an aligned address.
  int index_bytes = 8;
  int64_t output_pitch = 0;  ///< Of the output's last axis, or 0 for a dense one.
  bool in_place = false;

  typed_call call = typed_call::none;
  int64_t k = 1;  ///< The results of each line.
  int64_t top_k = 0;
  double top_p = 1;
  bool has_line_filters = false;  ///< Each line has its own top_k, top_p and min_p.
  bool is_batch_invariant = false;
  bool has_class_weights = false;
  int64_t ranks = 0;  ///< With any, a loss takes both steps of the first one's shard, and no gather.
  int64_t segments = 0;
  int64_t skew_percent = 0;  ///< Their lengths are in proportion to u^-skew, for u spread evenly over 0..1.

  [[nodiscard]] bool selects() const { return call >= typed_call::topk && call <= typed_call::filtered_softmax; }
  [[nodiscard]] int floats_per_line() const {
    return call == typed_call::layer_norm                                      ? 2
           : call == typed_call::cross_entropy || call == typed_call::quantize ? 1
                                                                               : 0;
  }
  [[nodiscard]] bool is_typed() const { return call != typed_call::none || is_batch_invariant; }
  [[nodiscard]] bool is_used() const {
    return is_typed() || kind != operand_kind::none || index_bytes != 8 || output_pitch != 0 || segments != 0;
  }
};

struct workload {
  std::string name;
  harness::call what;
  data_kind data = data_kind::random;
  bool is_one_of_many = false;  ///< It is then timed on fewer calls, with the cache emptied before them.
  bool has_lengths = false;     ///< Spread evenly from 1 to the extent.
  operand_form operands = {};
};

std::string to_string(const workload& work);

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
  bool operands = false;  ///< Each then has one of the forms of operands.hpp, in place of `operations`.
  bool topk = false;      ///< Each is then topk, with a log-uniform k.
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
