// The softmax family: its table of special results, other libraries' faults, and accuracy on hard lines.
// Answers are written out where they can be, so these tests hold the reference to them too.
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "ways.hpp"

using namespace harness;

namespace {

const std::vector<type> all_types = types_of(op::softmax);

/// Requires the bounds against the reference, and against `expected`.
void require_values(const experiment& it, const std::vector<double>& expected) {
  const outcome result = verify(it);
  const std::string mismatch =
      first_mismatch(it.what, {from_doubles(type::f64, expected), result.got.indices}, result.got);
  CAPTURE(to_string(it.what), to_string(result.planned), mismatch);
  REQUIRE(mismatch.empty());
}

/// `expected` has one result for each element of the line, or one for the line.
void require_line(op operation, const std::vector<type>& elements, const std::vector<double>& line,
                  const std::vector<double>& expected) {
  constexpr std::size_t copies = 3;
  for (const type element : elements) {
    for (const experiment& it : every_way(operation, element, line, copies)) {
      std::vector<double> repeated(copies * expected.size());
      for (std::size_t i = 0; i < repeated.size(); ++i) {
        repeated[i] = expected[it.what.axes[0] == 0 ? i / copies : i % expected.size()];
      }
      require_values(it, repeated);
    }
  }
}

std::vector<double> filled(std::size_t length, double most, std::size_t position, double one) {
  std::vector<double> line(length, most);
  line.at(position) = one;
  return line;
}

}  // namespace

TEST_CASE("A line with NaN, with +inf, or of -inf alone has no softmax", "[softmax]") {
  // A line of 3 is padded, in registers.
  const std::pair<std::size_t, std::size_t> lengths_and_positions[] = {{1, 0}, {3, 2}, {70, 0}, {70, 35}, {70, 69}};
  for (const auto& [length, position] : lengths_and_positions) {
    const std::vector<double> all_nan(length, NAN);
    const std::pair<std::vector<double>, double> lines_and_logsumexp[] = {
        {filled(length, 1, position, NAN), NAN},
        {filled(length, INFINITY, position, -NAN), NAN},
        {filled(length, 1, position, INFINITY), INFINITY},
        {filled(length, -HUGE_VAL, position, -HUGE_VAL), -HUGE_VAL}};
    for (const auto& [line, logsumexp] : lines_and_logsumexp) {
      require_line(op::softmax, all_types, line, all_nan);
      require_line(op::log_softmax, {type::f32}, line, all_nan);
      require_line(op::argmax_logprob, {type::bf16}, line, {NAN});
      require_line(op::logsumexp, all_types, line, {logsumexp});
    }
  }
}

TEST_CASE("-inf among numbers has probability 0, in whole pieces too", "[softmax]") {
  require_line(op::softmax, all_types, {-HUGE_VAL, 3, 3}, {0, 0.5, 0.5});
  require_line(op::log_softmax, all_types, {7, -HUGE_VAL}, {0, -HUGE_VAL});
  const std::size_t length = device_is_fast() ? 131072 : 2048;
  for (const std::size_t position : {std::size_t{0}, length - 1}) {
    require_line(op::softmax, all_types, filled(length, -HUGE_VAL, position, 0), filled(length, 0, position, 1));
  }
}

TEST_CASE("An empty line has logsumexp -inf", "[softmax]") {
  for (const experiment& it : every_plan({{op::logsumexp, type::f32, {2, 0}, {1}}, {}})) {
    require_values(it, {-HUGE_VAL, -HUGE_VAL});
  }
}

TEST_CASE("The logarithm is not lost in a large maximum", "[softmax]") {
  const std::vector<type> wide = {type::f32, type::f64, type::bf16};
  require_line(op::log_softmax, wide, {1e8, 1e8}, {-std::log(2), -std::log(2)});
  require_line(op::argmax_logprob, wide, {1e8, 1e8}, {-std::log(2)});
  require_line(op::softmax, wide, {-3e38, 3e38, 3e38}, {0, 0.5, 0.5});
}

TEST_CASE("Zeros share the probability evenly at any width and alignment", "[softmax]") {
  for (const std::size_t length : {1U, 781U, 4096U}) {
    require_line(op::softmax, all_types, std::vector<double>(length),
                 std::vector<double>(length, 1 / static_cast<double>(length)));
  }
  require_values({{op::softmax, type::f32, {1, 2, 65536, 1}, {1}}, std::vector<double>(131072)},
                 std::vector<double>(131072, 0.5));
}

TEST_CASE("A very short line of any length takes no part of its neighbours or of padding", "[softmax]") {
  for (std::size_t length = 1; length <= 17; ++length) {
    // Far below 0, so that padding with anything but -inf would take all the probability.
    const double sum = static_cast<double>(length - 1) + std::exp(2);
    require_line(op::softmax, all_types, filled(length, -200, length - 1, -198),
                 filled(length, 1 / sum, length - 1, std::exp(2) / sum));
  }
}

TEST_CASE("A line that stays in registers may have any special value in any place", "[softmax]") {
  const std::vector<double> values = {NAN, INFINITY, -HUGE_VAL, 6e4, -6e4, 0.5};
  for (int64_t length = 1, lines = 6; length <= 4; ++length, lines *= 6) {
    std::vector<double> all_lines;
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t weight = 1; weight < lines; weight *= 6) all_lines.push_back(values.at(line / weight % 6));
    }
    for (const op operation : {op::softmax, op::log_softmax, op::logsumexp}) {
      for (const type element : all_types) {
        experiment it{{operation, element, {lines, length}, {1}}, all_lines};
        it.tuned.forced_geometry = by_slab;
        it.input_shift = 1;  // An aligned line could be read as a vector.
        CHECK(verify(it).planned.slab.unrolled_length == length);
      }
    }
  }
}

TEST_CASE("Input and output may be misaligned differently", "[softmax]") {
  generator random(1);
  for (const type element : all_types) {
    std::vector<double> logits(std::size_t{2} * 30522);
    for (double& logit : logits) logit = 8 * random.fraction();
    experiment it({op::softmax, element, {2, 30522}, {1}}, logits);
    it.input_shift = 1;
    it.output_shift = 2;
    verify(it);
  }
}

TEST_CASE("A fused call subtracts the maximum, and keeps a NaN to its softmax line", "[softmax]") {
  constexpr std::size_t channels = 24;
  constexpr std::size_t depth = 3;
  constexpr std::size_t width = 20;
  std::vector<double> volume(channels * depth * width, 1000);
  volume[(5 * depth + 2) * width + 7] = NAN;
  std::vector<double> expected(channels * width);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = i % width == 7 ? NAN : 1.0 / channels;
  for (const type element : all_types) {
    for (const op operation : {op::min_softmax, op::max_softmax}) {
      for (const experiment& it : every_plan({{operation, element, {channels, depth, width}, {1, 0}}, volume})) {
        require_values(it, expected);
      }
    }
  }
}

TEST_CASE("Scales and lengths act on their own lines", "[softmax]") {
  experiment lines({op::softmax, type::f64, {4, 3}, {1}}, {0, 1, 9, NAN, 1, 9, 0, 1, 9, 0, 1, 9});
  lines.lengths = {2, 2, 0, 2};
  lines.line_scales = {2, 1, 1, -1};
  const double low = 1 / (1 + std::exp(2));
  for (const experiment& it : every_plan(lines)) {
    require_values(it, {low, 1 - low, 0, NAN, NAN, 0, 0, 0, 0, NAN, NAN, 0});
  }
}

TEST_CASE("A row's masked rest is filled for any length and alignment", "[softmax]") {
  constexpr int64_t extent = 41;
  for (const type element : types_of(op::log_softmax)) {
    for (int shift = 0; shift < 8; ++shift) {
      experiment it;
      it.what = {op::log_softmax, element, {extent + 1, extent}, {1}};
      it.span = from_doubles(element, std::vector<double>((extent + 1) * extent, 1.0));
      for (int64_t length = 0; length <= extent; ++length) it.lengths.push_back(length);
      it.what.float_output = size_of(element) == 2 && shift % 2 == 1;
      it.output_shift = shift;
      it.tuned.forced_geometry = by_vectors;
      CHECK(verify(it).planned.kind == axisfold::detail::geometry::rows);

      // The same rows, with an output in which they are columns.
      it.what.extents = {extent, extent + 1};
      it.what.strides = {1, extent};
      it.what.axes = {0};
      CHECK(verify(it).planned.kind == axisfold::detail::geometry::rows);
    }
  }
}

TEST_CASE("Hard lines meet the bounds by every plan", "[softmax][accuracy]") {
  const std::size_t length = device_is_fast() ? 60001 : 6001;
  generator random(2);
  std::vector<double> near_1e4(length);
  std::vector<double> rising(length);
  for (std::size_t i = 0; i < length; ++i) {
    near_1e4[i] = 1e4 + 20 * random.fraction();
    rising[i] = 60 * static_cast<double>(i) / static_cast<double>(length);
  }
  for (const auto& line : {filled(length, 0, 0, 16.7), near_1e4, rising}) {
    for (const type element : all_types) {
      for (experiment it :
           every_way(random.pick<op>({op::softmax, op::log_softmax, op::logsumexp}), element, line, 2)) {
        it.what.options.scale = random.pick<double>({1, 1, 100, 0.3});
        verify(it);
      }
    }
  }
}

TEST_CASE("One peak over a very long flat tail meets the bounds", "[softmax][accuracy]") {
  const std::size_t length = device_is_fast() ? 30'000'001 : 300'001;
  experiment peak({op::argmax_logprob, type::f32, {static_cast<int64_t>(length)}, {0}}, filled(length, 0, 0, 17));
  const double logprob = -std::log1p(static_cast<double>(length - 1) * std::exp(-17));
  for (const experiment& it : every_plan(peak, 0)) {
    const double got = to_doubles(type::f32, perform(it).got.values).at(0);
    CHECK(std::fabs(got - logprob) <= 2e-5 * std::fmax(1, -logprob));
  }
  peak.what.operation = op::softmax;
  verify(peak);
}
