// Callers' operators against the reference, on seeded random views and plans.
#include <axisfold/reduce.cuh>
#include <axisfold/reference.hpp>
#include <set>

#include "generator.hpp"
#include "operators.cuh"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using namespace operators;

namespace {

template <class T>
T random_element(generator& random) {
  if constexpr (af::detail::is_floating<T>) return static_cast<T>(static_cast<float>(8 * random.fraction() - 3));
  if constexpr (!af::detail::is_floating<T>) {
    return static_cast<T>(static_cast<std::uint64_t>(random.between(0, 1 << 24)));
  }
}

/// Floats are compared as such, to a tolerance that suits plain sums of them. Anything else has to match exactly.
bool matches(const bytes& got, const bytes& wanted, bool as_floats) {
  if (!as_floats) return got == wanted;
  const auto numbers = to_doubles(type::f32, got);
  const auto expected = to_doubles(type::f32, wanted);
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 2e-4 * std::max(1.0, std::abs(b)); };
  return std::equal(numbers.begin(), numbers.end(), expected.begin(), expected.end(), is_close);
}

/// Checks reduce, or reduce_map where there is a function, and returns the kinds of plan that it reached.
template <class T, class Out, class Op, class... Function>
std::string check_operator(unsigned count, bool as_floats, const Op& on_device, const Op& on_host,
                           Function... function) {
  constexpr bool maps = sizeof...(Function) > 0;
  std::string kinds;
  for (unsigned seed = 0; seed < count; ++seed) {
    generator random(seed);
    const experiment it = random.next_like({op::inverse_rms, type::f32, {}, {}}, 6000);
    const auto input = it.what.input();
    std::vector<T> span;
    for (int64_t i = input.lowest; i <= input.highest; ++i) span.push_back(random_element<T>(random));
    bytes wanted(static_cast<std::size_t>(maps ? input.size() : input.lines()) * sizeof(Out), 0xA5);
    const device_array<unsigned char> x(
        {reinterpret_cast<unsigned char*>(span.data()), reinterpret_cast<unsigned char*>(span.data() + span.size())},
        it.input_shift * sizeof(T));
    const device_array<unsigned char> y(wanted, it.output_shift * sizeof(Out));
    const device_array<int64_t> lengths(it.lengths);

    af::detail::plan planned;
    af::detail::settings options = it.what.options;
    af::detail::settings host_options;
    options.tuned = &it.tuned;
    options.chosen = &planned;
    if (!it.lengths.empty()) options.set(af::lengths{lengths.data()});
    if (!it.lengths.empty()) host_options.set(af::lengths{it.lengths.data()});
    const T* first = reinterpret_cast<const T*>(x.data()) - input.lowest;
    const T* host_first = span.data() - input.lowest;
    auto* out = reinterpret_cast<Out*>(y.data());
    auto* host_out = reinterpret_cast<Out*>(wanted.data());
    const af::axes reduced(it.what.axes);
    if constexpr (maps) {
      af::reduce_map(first, out, it.what.view(), reduced, on_device, function..., nullptr, options);
      af::reference::reduce_map(host_first, host_out, it.what.view(), reduced, on_host, function..., host_options);
    } else {
      af::reduce(first, out, it.what.view(), reduced, on_device, nullptr, options);
      af::reference::reduce(host_first, host_out, it.what.view(), reduced, on_host, host_options);
    }
    CAPTURE(seed, to_string(it.what), to_string(planned));
    REQUIRE(matches(y.download(), wanted, as_floats));
    kinds += kind_of(planned) + ',';
  }
  return kinds;
}

void check_kinds(const std::string& kinds, const std::vector<std::string>& wanted) {
  for (const std::string& kind : wanted) {
    CAPTURE(kind);
    CHECK((kinds.find(kind) != std::string::npos || (kind == "cluster" && !kernels_have_sm90())));
  }
}

void check_every_geometry(const std::string& kinds) {
  check_kinds(kinds, {"rows", "slab", "slab runs", "alone", "direct", "partials", "cluster"});
}

}  // namespace

TEST_CASE("An operator with 32 bytes of state sees each element once, with argmax's index", "[operators]") {
  CHECK(check_operator<std::uint32_t, census::state>(200, false, census{}, census{}).find("columns") !=
        std::string::npos);
  check_every_geometry(check_operator<std::uint8_t, census::state>(600, false, census{}, census{}));
  check_every_geometry(check_operator<std::uint16_t, std::uint8_t>(600, false, census{}, census{}, stamp{}));
}

TEST_CASE("Elements and outputs need not be machine words", "[operators]") {
  check_operator<pixel, std::uint64_t>(60, false, census{}, census{}, stamp{});
  check_kinds(check_operator<std::uint32_t, pixel>(400, false, census{}, census{}, stamp{}),
              {"rows", "columns", "direct", "partials", "cluster"});
}

TEST_CASE("Welford's variance and a layer norm match the reference", "[operators]") {
  check_operator<float, welford::moments>(100, true, welford{}, welford{});
  check_operator<float, float>(100, true, welford{}, welford{}, standardize{});
}

TEST_CASE("An operator may hold a pointer", "[operators]") {
  std::vector<float> positions(100);
  for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = static_cast<float>(i * i % 37);
  const device_array<float> on_device(positions);
  check_operator<float, float>(100, true, soft_argmax{on_device.data()}, soft_argmax{positions.data()});
}

TEST_CASE("The two greatest elements match the reference", "[operators]") {
  check_operator<__half, top_two::state>(100, false, top_two{}, top_two{});
}

TEST_CASE("An empty line gives the finish of the identity", "[operators]") {
  const auto states = device_array<census::state>({{1, 1, 1, 1}, {1, 1, 1, 1}});
  af::reduce(static_cast<const std::uint8_t*>(nullptr), states.data(), {2, 0}, 1, census{});
  for (const census::state& empty : states.download()) CHECK((empty.count == 0 && empty.last == -1));
}
