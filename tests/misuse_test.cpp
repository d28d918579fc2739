// Every misuse gets its message, from the device call and from the reference, before anything is written.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>

#include "ways.hpp"

using namespace harness;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;

namespace {

using spoiler = std::function<void(call&, operands&)>;

std::vector<op> ops_that(const std::function<bool(const call&)>& qualify) {
  std::vector<op> chosen;
  for (std::size_t i = 0; i < op_names.size(); ++i) {
    const auto operation = static_cast<op>(i);
    if (qualify({operation, type::f32, {}, {}})) chosen.push_back(operation);
  }
  return chosen;
}

std::string message_of(const std::function<void()>& misuse) {
  try {
    misuse();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// Spoils a sound call of each operation on a float [4, 6, 8] tensor.
void expect_misuse(const std::vector<op>& operations, const std::string& text, const spoiler& spoil) {
  REQUIRE(!operations.empty());
  const bytes poison(3072, 0xA5);
  for (const op operation : operations) {
    const device_array<unsigned char> memory(poison);
    operands pointers{memory.data() + 2048, memory.data() + 1024, memory.data()};
    call it(operation, type::f32, {4, 6, 8}, {1});
    if (it.is_fused()) it.axes = {1, 2};
    spoil(it, pointers);

    const std::string name = it.facts().library_name;
    const std::string message = message_of([&] { run_on_device(it, pointers); });
    REQUIRE_THAT(message,
                 StartsWith("axisfold::" + name + ": ") && ContainsSubstring(text) && ContainsSubstring("; expected "));
    REQUIRE(memory.download() == poison);
    REQUIRE(message_of([&] { run_reference(it, pointers); }) == message);
  }
}

void expect_misuse(const std::vector<op>& operations, const std::string& text,
                   const std::function<void(call&)>& spoil) {
  expect_misuse(operations, text, spoiler([&](call& it, operands& /*pointers*/) { spoil(it); }));
}

void* shifted(const void* pointer, std::ptrdiff_t offset) {
  return const_cast<char*>(static_cast<const char*>(pointer)) + offset;
}

const std::vector<op> all_ops = ops_that([](const call& /*it*/) { return true; });
const std::vector<op> unfused = ops_that([](const call& it) { return !it.is_fused(); });
const std::vector<op> fused = ops_that(&call::is_fused);

}  // namespace

TEST_CASE("A bad axis is misuse", "[misuse]") {
  expect_misuse({op::argmin}, "axisfold::argmin: axis 4 is out of range for shape [8, 3, 32, 32]; expected -4..3",
                [](call& it) { it = {op::argmin, type::f32, {8, 3, 32, 32}, {4}}; });
  expect_misuse(all_ops, "axis 3 is out of range", [](call& it) { it.axes.front() = 3; });
  expect_misuse(all_ops, "axis -4 is out of range", [](call& it) { it.axes.back() = -4; });
  expect_misuse(unfused, "axis 1 is repeated in [1, -2]", [](call& it) { it.axes = {1, -2}; });
  expect_misuse(unfused, "the list of axes is empty", [](call& it) { it.axes.clear(); });
  expect_misuse(fused, "are the same axis", [](call& it) { it.axes = {2, -1}; });
}

TEST_CASE("A bad shape or view is misuse", "[misuse]") {
  constexpr int64_t huge = int64_t{1} << 31;
  expect_misuse(all_ops, "extent -6 of shape [4, -6, 8] is negative", [](call& it) { it.extents[1] = -6; });
  expect_misuse(all_ops, "rank 9 is out of range", [](call& it) { it.extents.assign(9, 1); });
  expect_misuse(all_ops, "2 strides were given", [](call& it) { it.strides = {8, 1}; });
  expect_misuse(all_ops, "overflow", [](call& it) { it.extents = {huge, 6, huge}; });
  expect_misuse(all_ops, "overflow", [](call& it) { it.extents = {huge, 1, huge}; });
  expect_misuse(all_ops, "overflow", [](call& it) { it.strides = {INT64_MAX / 2, 8, 1}; });
  expect_misuse(all_ops, "overflow", [](call& it) { it.strides = {48, INT64_MIN, 1}; });
}

TEST_CASE("An empty line has no extreme", "[misuse]") {
  const auto picks = [](const call& it) {
    return it.is_fused() || it.facts().kind == axisfold::detail::call_kind::picks;
  };
  expect_misuse(ops_that(picks), "is empty", [](call& it) { it.extents[1] = 0; });
  expect_misuse(ops_that(picks), "is empty", [](call& it) { it.extents = {0, 0, 8}; });
}

TEST_CASE("An index that cannot count the line is misuse", "[misuse]") {
  expect_misuse(ops_that([](const call& it) { return it.has_indices() && !it.makes_keys(); }), "too narrow",
                [](call& it) {
                  it.extents[1] = (int64_t{1} << 31) + 1;
                  it.narrow_index = true;
                });
  for (const int64_t offset : {int64_t{-1}, int64_t{INT32_MAX} - 5, INT64_MAX}) {
    expect_misuse(ops_that(&call::makes_keys), "index_offset " + std::to_string(offset),
                  [&](call& it) { it.options.index_offset = offset; });
  }
}

TEST_CASE("A null or misaligned pointer is misuse", "[misuse]") {
  const auto with_values = ops_that(&call::has_values);
  const auto with_indices = ops_that(&call::has_indices);
  expect_misuse(all_ops, "input pointer is null", [](call&, operands& at) { at.x = nullptr; });
  expect_misuse(with_values, "pointer is null", [](call&, operands& at) { at.values = nullptr; });
  expect_misuse(with_indices, "pointer is null", [](call&, operands& at) { at.indices = nullptr; });
  expect_misuse(all_ops, "is misaligned", [](call&, operands& at) { at.x = shifted(at.x, 2); });
  expect_misuse(with_values, "is misaligned", [](call&, operands& at) { at.values = shifted(at.values, 1); });
  expect_misuse(with_indices, "is misaligned", [](call&, operands& at) { at.indices = shifted(at.indices, 4); });
  expect_misuse(all_ops, "workspace pointer is null",
                [](call& it) { it.options.set(axisfold::workspace{nullptr, 8}); });
  expect_misuse(unfused, "lengths pointer is null",
                [](call& it) { it.options.set(axisfold::lengths{static_cast<const int*>(nullptr)}); });
  expect_misuse({op::softmax, op::logsumexp}, "line_scales pointer is null",
                [](call& it) { it.options.set(axisfold::line_scales{nullptr}); });
}

TEST_CASE("Overlapping memory is misuse", "[misuse]") {
  const auto two_outputs = ops_that([](const call& it) { return it.has_values() && it.has_indices(); });
  const auto output = [](const call& it, operands& at) -> void*& { return it.has_values() ? at.values : at.indices; };
  expect_misuse(all_ops, "overlaps the input", [&](call& it, operands& at) { output(it, at) = shifted(at.x, 760); });
  expect_misuse(all_ops, "overlaps the input", [&](call& it, operands& at) { output(it, at) = shifted(at.x, -8); });
  expect_misuse(two_outputs, "expected separate memory", [](call&, operands& at) { at.indices = at.values; });
  expect_misuse(all_ops, "overlaps the workspace",
                [&](call& it, operands& at) { it.options.set(axisfold::workspace{shifted(output(it, at), 7), 1}); });
  expect_misuse(all_ops, "workspace at",
                [](call& it, operands& at) { it.options.set(axisfold::workspace{shifted(at.x, 0), 4}); });
  expect_misuse(unfused, "overlaps the lengths", [&](call& it, operands& at) {
    it.options.set(axisfold::lengths{static_cast<const int*>(output(it, at))});
  });
  // A negative stride puts the span below the pointer.
  expect_misuse(ops_that(&call::has_values), "overlaps the input", [](call& it) { it.strides = {-84, 8, 1}; });
}

TEST_CASE("Only a call that maps runs in place, on an input with its output's type and strides", "[misuse]") {
  const auto in_place = [](call& /*it*/, operands& at) { at.values = shifted(at.x, 0); };
  expect_misuse(ops_that([](const call& it) { return it.has_values() && !it.maps(); }), "overlaps", in_place);
  expect_misuse(ops_that(&call::maps), "axisfold::tensor(output, the input's layout)", [&](call& it, operands& at) {
    it.strides = {1, 4, 24};
    in_place(it, at);
  });
  expect_misuse({op::softmax, op::log_softmax}, "separate memory, or one type", [&](call& it, operands& at) {
    it.element = type::f16;
    it.float_output = true;
    in_place(it, at);
  });
}

TEST_CASE("A bad option value is misuse", "[misuse]") {
  for (const double factor : {0.0, -1.0, double{INFINITY}, double{NAN}}) {
    expect_misuse(ops_that(&call::is_softmax_family), "expected a finite, positive number",
                  [&](call& it) { it.options.scale = factor; });
  }
  expect_misuse(unfused, "lengths were given with 2 reduced axes", [](call& it, operands& at) {
    it.axes = {0, 1};
    it.options.set(axisfold::lengths{static_cast<const int*>(at.x)});
  });
}
