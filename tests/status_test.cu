// The option nothrow. These calls name a strategy, which compiles one kernel: only the reporting is new here.
#include <axisfold/axisfold.cuh>

#include "typed.hpp"

namespace af = axisfold;

namespace {

constexpr auto simply = af::strategy::thread_per_output;

}  // namespace

TEST_CASE("With nothrow, a call that succeeds returns a status that says so", "[status]") {
  const harness::device_array<float> x({1, 5, 3});
  const auto index = harness::output<int>(1);
  const af::status outcome =
      af::argmax(x.data(), index.data(), {3}, 0, nullptr, af::nothrow, simply, af::no_launch_overlap);
  CHECK(outcome.ok());
  CHECK(outcome.code() == cudaSuccess);
  CHECK(outcome.message().empty());
  CHECK(index.download()[0] == 1);
}

TEST_CASE("With nothrow, misuse returns the exception's message, and writes nothing", "[status][misuse]") {
  const auto x = harness::output<float>(4);
  const auto index = harness::output<std::int64_t>(2);
  const auto check_misuse = [](const af::status& outcome, const std::string& message) {
    CHECK_FALSE(outcome.ok());
    CHECK(outcome.code() == cudaErrorInvalidValue);
    CHECK(outcome.message() == message);
  };
  check_misuse(af::argmin<float, 2>(x.data(), index.data(), {2, 2}, nullptr, simply, af::nothrow),
               "axisfold::argmin: axis 2 is out of range for shape [2, 2]; expected -2..1");
  check_misuse(af::max_softmax<float, 0, 0>(x.data(), x.data() + 2, {1, 2}, nullptr, simply, af::nothrow),
               "axisfold::max_softmax: reduce_axis 0 and softmax_axis 0 are the same axis of shape [1, 2]; expected "
               "different axes");
  check_misuse(af::indices_from_keys(index.data(), index.data() + 1, -1, nullptr, af::nothrow),
               "axisfold::indices_from_keys: the count -1 is negative; expected 0 or more");
  CHECK(x.download() == harness::output<float>(4).download());
  CHECK(index.download() == harness::output<std::int64_t>(2).download());
}
