#include "experiment.hpp"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>

namespace harness {
namespace {

constexpr unsigned char poison = 0xA5;

/// An output that starts as poison, between guards. A boolean's poison is neither false nor true.
class guarded_output {
 public:
  guarded_output(int64_t size, int64_t shift, bool guarded)
      : guard_(guarded ? 64 : 0),
        size_(static_cast<std::size_t>(size)),
        memory_(bytes(size_ + 2 * static_cast<std::size_t>(guard_), poison), static_cast<std::size_t>(shift)) {}

  [[nodiscard]] void* data() const { return size_ == 0 ? nullptr : memory_.data() + guard_; }

  [[nodiscard]] bytes download() const {
    const bytes all = memory_.download();
    const auto intact = [&](auto first) { return std::count(first, first + guard_, poison) == guard_; };
    if (!intact(all.begin()) || !intact(all.end() - guard_)) throw std::runtime_error("a write went outside an output");
    return {all.begin() + guard_, all.end() - guard_};
  }

 private:
  std::ptrdiff_t guard_;
  std::size_t size_;
  device_array<unsigned char> memory_;
};

}  // namespace

std::vector<int64_t> outcome::indices() const {
  const auto numbers = to_doubles(type::i64, got.indices);
  return {numbers.begin(), numbers.end()};
}

void call_directly(const call& it, const operands& memory) { run_on_device(it, memory); }

outcome perform(const experiment& it, const caller& make_call) {
  outcome result;
  call what = it.what;
  what.options.tuned = &it.tuned;
  what.options.chosen = &result.planned;

  const device_array<int64_t> lengths(it.lengths);
  const device_array<std::int32_t> narrow_lengths({it.lengths.begin(), it.lengths.end()});
  const device_array<float> scales(it.line_scales);
  const guarded_output workspace(static_cast<int64_t>(it.workspace_bytes.value_or(0)), it.input_shift, it.guarded);
  if (!it.lengths.empty()) {
    what.options.set(it.narrow_lengths ? axisfold::lengths{narrow_lengths.data()} : axisfold::lengths{lengths.data()});
  }
  if (!it.line_scales.empty()) what.options.set(axisfold::line_scales{scales.data()});
  if (it.workspace_bytes) what.options.set(axisfold::workspace{workspace.data(), *it.workspace_bytes});

  const int64_t element_bytes = size_of(what.element);
  const device_array<unsigned char> span(it.span, static_cast<std::size_t>(it.input_shift * element_bytes));
  unsigned char* x = span.data() - what.input().lowest * element_bytes;
  const guarded_output values(what.value_bytes(), it.output_shift * size_of(what.value_type()), it.guarded);
  const guarded_output indices(what.index_bytes(), int64_t{it.output_shift} * (what.narrow_index ? 4 : 8), it.guarded);
  make_call(what, {x, it.in_place ? x : values.data(), indices.data()});

  result.got = {it.in_place ? span.download() : values.download(), indices.download()};
  if (!it.in_place && span.download() != it.span) throw std::runtime_error("the input changed");
  static_cast<void>(workspace.download());
  return result;
}

std::string failure_of(const experiment& it, outcome& result, const caller& make_call) {
  call on_host = it.what;
  if (!it.lengths.empty()) on_host.options.set(axisfold::lengths{it.lengths.data()});
  if (!it.line_scales.empty()) on_host.options.set(axisfold::line_scales{it.line_scales.data()});
  const results expected = expected_results(on_host, it.span);
  result = perform(it, make_call);
  const std::string mismatch = first_mismatch(it.what, expected, result.got);
  return mismatch.empty() ? "" : to_string(it.what) + " by " + to_string(result.planned) + ": " + mismatch;
}

outcome verify(const experiment& it, const caller& make_call) {
  INFO(to_string(it.what));
  outcome result;
  const std::string failure = failure_of(it, result, make_call);
  INFO(failure);
  REQUIRE(failure.empty());
  return result;
}

std::string kind_of(const axisfold::detail::plan& planned) {
  std::string kind;
  const std::string text = to_string(planned);
  for (const char* word : {"rows", "columns", "slab", "direct", "joined", "backwards", "runs", "aligned", "alone",
                           "across", "far", "held", "fused", "transposed", "split", "cluster", "partials", "atomics"}) {
    if ((' ' + text).find(' ' + std::string(word)) != std::string::npos) {
      kind += (kind.empty() ? "" : " ") + std::string(word);
    }
  }
  return kind;
}

}  // namespace harness
