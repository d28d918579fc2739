// The two steps of a call on shards, against the plain call on the whole line, and on other libraries' faults.
#include <axisfold/axisfold.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "operators.cuh"
#include "split.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using floats = std::vector<float>;

namespace {

/// It compiles one kernel. The steps are the same for all calls, so only a few of those run on every geometry.
constexpr auto simply = af::strategy::thread_per_output;

/// Compares the steps on the device with the reference's plain call, and then with the reference's steps, by
/// `compare()`.
template <class Call, class Compare, class... Outputs>
void check_steps(scene& it, Call call, Compare compare, const Outputs&... of_lines) {
  const auto whole = it.what().input();
  run_in_shards(it, side::device, call, of_lines...);
  call(side::host, stretch(it, side::host, 0, whole.extents[whole.first_reduced_axis()]));
  compare();
  run_in_shards(it, side::host, call, of_lines...);
  compare();
}

template <class Check>
void for_some_scenes(op operation, Check check) {
  run_seeds(150, 30, {}, [&](unsigned seed) {
    scene it(seed, operation);
    CAPTURE(seed, to_string(it.what()));
    if (!it.what().extents.empty()) check(it);
    return std::string();
  });
}

struct plus_coordinate {
  __host__ __device__ int operator()(int x, int64_t coordinate) const { return x + 3 * static_cast<int>(coordinate); }
};

struct stamp_at {
  __host__ __device__ std::uint64_t operator()(const operators::census::state& all, int x, int64_t coordinate) const {
    return operators::stamp{}(all, x) + 1000 * static_cast<std::uint64_t>(coordinate);
  }
};

/// One line, as its ranks have it.
class split_line {
 public:
  explicit split_line(const std::vector<floats>& shards, int64_t first_index = 0)
      : memory_(output<unsigned char>(shards.size() * af::part_bytes(1))), offsets_{first_index} {
    for (const floats& each : shards) {
      shards_.emplace_back(each);
      offsets_.push_back(offsets_.back() + static_cast<int64_t>(each.size()));
    }
  }

  /// Runs `call(rank's elements, their shape, step)` for each step and rank, and `check()` after each second step.
  template <class Call, class Check>
  void run(Call call, Check check) const {
    const auto step_of = [&](std::size_t rank, auto step) {
      call(shards_[rank].data(), af::shape{offsets_[rank + 1] - offsets_[rank]}, step);
    };
    const auto shard_of = [&](std::size_t rank) {
      return af::shard(rank, shards_.size(), offsets_[rank], memory_.data());
    };
    for (std::size_t rank = 0; rank < shards_.size(); ++rank) step_of(rank, af::before_gather{shard_of(rank)});
    for (std::size_t rank = 0; rank < shards_.size(); ++rank) {
      step_of(rank, af::after_gather{shard_of(rank)});
      check();
    }
  }

  [[nodiscard]] floats elements() const {
    floats all;
    for (const auto& each : shards_) {
      for (const float x : each.download()) all.push_back(x);
    }
    return all;
  }

 private:
  std::vector<device_array<float>> shards_;
  device_array<unsigned char> memory_;
  std::vector<int64_t> offsets_;
};

bool are_near(const floats& got, const std::vector<double>& wanted) {
  return std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(),
                    [](double a, double b) { return std::abs(a - b) <= 1e-3 * std::abs(b); });
}

}  // namespace

TEST_CASE("Shards find the whole line's winner, with its own bits", "[shards][every_kernel]") {
  check_scenes(op::max_with_index, reduced_axes::any, [](scene& it) {
    if (it.what().extents.empty()) return;
    auto x = it.awkward_input<float>();
    auto value = it.result<float>();
    auto index = it.result<int>();
    const auto call = [&](side on, const stretch& mine, auto... step) {
      ON_SIDE(max_with_index, mine.of(x.tensor(on)).data, value.tensor(on), index.tensor(on), mine.view(), it.axes(),
              nullptr, mine.options(), step...);
    };
    const auto compare = [&] {
      index.require_alike();
      const auto found = index.numbers(side::host);  // A missing winner's NaN may have any bits.
      std::count(found.begin(), found.end(), -1) == 0 ? value.require_same_bits() : value.require_alike();
    };
    check_steps(it, call, compare, value, index);
  });
}

TEST_CASE("Shards give the whole line's weighted, smoothed loss, and their own gradients", "[shards][every_kernel]") {
  check_scenes(op::softmax, reduced_axes::one, [](scene& it) {
    if (it.what().extents.empty()) return;
    generator& random = it.random();
    const int64_t length = it.what().input().length();
    auto x = it.input<float>();
    auto dx = it.output<float>();
    auto loss = it.line_output<float>();
    auto targets = it.per_line<int>([&] {
      return static_cast<double>(random.one_in(6) ? random.pick<int64_t>({-100, -2, length})
                                                  : random.between(0, length - 1));
    });
    floats weights(static_cast<std::size_t>(length));
    for (float& weight : weights) weight = random.pick<float>({0.5F, 1, 3});
    const device_array<float> device_weights(weights);
    const af::label_smoothing smoothing{random.pick<double>({0, 0.1})};
    const auto call = [&](side on, const stretch& mine, auto... step) {
      ON_SIDE(cross_entropy, mine.of(x.tensor(on)).data, targets.tensor(on), loss.tensor(on), mine.view(), it.axes(),
              nullptr, mine.options(), af::gradient{mine.of(dx.tensor(on))}, smoothing, step...,
              af::class_weights{(on == side::host ? weights.data() : device_weights.data()) + mine.begin()});
    };
    const auto compare = [&] {
      loss.require_alike(2e-5, 1);
      dx.require_alike(2e-5, 6 * (it.options(side::host).line_scales ? 4.1 : it.what().options.scale));
    };
    check_steps(it, call, compare, loss);
  });
}

TEST_CASE("On shards, a caller's operator sees the whole line's indices, coordinates and count", "[shards]") {
  for_some_scenes(op::sum, [](scene& it) {
    auto x = it.input<int>();
    auto kept = it.mask();
    auto y = it.mapped<std::uint64_t>();
    auto mixed = it.result<std::uint64_t>();
    const auto call = [&](side on, const stretch& mine, auto... step) {
      const auto mask = mine.of(kept.tensor(on));
      ON_SIDE(reduce_map, af::map(plus_coordinate{}, mine.of(x.tensor(on)).data, it.any_coordinate()),
              mine.of(y.tensor(on)), mine.view(), it.axes(), operators::census{}, stamp_at{}, nullptr, mine.options(),
              simply, af::mask(mask.data, mask.layout), af::with(it.any_coordinate()),
              af::line_outputs(nullptr, nullptr, mixed.tensor(on), nullptr), step...);
    };
    const auto compare = [&] {
      y.require_same_bits();
      mixed.require_same_bits();
    };
    check_steps(it, call, compare, mixed);
  });
}

TEST_CASE("Shards give the whole line's means, variances and ranges", "[shards]") {
  for_some_scenes(op::sum, [](scene& it) {
    auto x = it.input<double>();
    auto kept = it.mask();
    std::array results = {it.result<double>(), it.result<double>()};
    const auto call = [&](side on, const stretch& mine, auto... step) {
      const auto mask = mine.of(kept.tensor(on));
      const auto own = mine.of(x.tensor(on));
      const auto y = [&](std::size_t place) { return results[place].tensor(on); };
      if (it.what().extents.size() % 2 == 0) {
        ON_SIDE(var_mean, own.data, y(0), y(1), mine.view(), it.axes(), nullptr, mine.options(), simply,
                af::mask(mask.data, mask.layout), step...);
      } else if (it.what().extents.front() % 2 == 0) {
        ON_SIDE(mean, own.data, y(0), mine.view(), it.axes(), nullptr, mine.options(), simply,
                af::mask(mask.data, mask.layout), step...);
      } else {
        ON_SIDE(aminmax, own.data, y(0), y(1), mine.view(), it.axes(), nullptr, mine.options(), simply, step...);
      }
    };
    const auto compare = [&] {
      for (const auto& each : results) each.require_alike(1e-12, 8);
    };
    check_steps(it, call, compare, results[0], results[1]);
  });
}

TEST_CASE("Shards give the whole line's greedy token under a mask, with its log-probability", "[shards]") {
  for_some_scenes(op::argmax_logprob, [](scene& it) {
    auto x = it.input<__half>();
    auto kept = it.mask();
    auto index = it.result<int64_t>();
    auto logprob = it.result<float>();
    const auto call = [&](side on, const stretch& mine, auto... step) {
      const auto mask = mine.of(kept.tensor(on));
      ON_SIDE(argmax_logprob, mine.of(x.tensor(on)).data, index.tensor(on), logprob.tensor(on), mine.view(), it.axes(),
              nullptr, mine.options(), simply, af::mask(mask.data, mask.layout), step...);
    };
    const auto compare = [&] {
      index.require_same_bits();
      logprob.require_alike(2e-5, 1);
    };
    check_steps(it, call, compare, index, logprob);
  });
}

TEST_CASE("Shards give the whole line's layer norm, and a backward pass", "[shards]") {
  for_some_scenes(op::sum, [](scene& it) {
    auto x = it.input<float>();
    auto weight = it.operand<float>();
    weight.overwrite([&] { return static_cast<double>(it.random().between(-2, 2)); });
    auto y = it.mapped<float>();
    auto mean = it.result<float>();
    const bool is_backward = it.random().one_in(2);
    const auto call = [&](side on, const stretch& mine, auto... step) {
      const auto own = mine.of(x.tensor(on));
      const auto weights = mine.of(weight.tensor(on));
      if (is_backward) {
        ON_SIDE(softmax_backward, own.data, weights, mine.of(y.tensor(on)), mine.view(), it.axes(), nullptr,
                mine.options(), simply, step...);
      } else {
        ON_SIDE(layer_norm, own.data, mine.of(y.tensor(on)), mine.view(), it.axes(), nullptr, mine.options(), simply,
                af::weight(weights.data, weights.layout), af::line_outputs(mean.tensor(on), nullptr), step...);
      }
    };
    const auto compare = [&] {
      y.require_alike(2e-5, 8);
      mean.require_alike(2e-5, 8);
    };
    check_steps(it, call, compare, mean);
  });
}

TEST_CASE("A smoothed loss averages over the whole vocabulary, and every rank gets its gradient", "[shards]") {
  const device_array<int> target({0});
  const auto gradient_of = [&](const std::vector<floats>& shards, double smoothing, double wanted) {
    const split_line line(shards);
    const auto loss = output<float>(1);
    line.run(
        [&](float* x, const af::shape& shape, auto step) {
          af::cross_entropy(x, target.data(), loss.data(), shape, 0, nullptr, simply, af::gradient{x},
                            af::label_smoothing{smoothing}, step);
        },
        [&] { CHECK(are_near(loss.download(), {wanted})); });
    return line.elements();
  };
  CHECK(are_near(gradient_of({{1, 2}, {3, 4}}, 0.1, 3.2902), {-0.8929, 0.06214, 0.2119, 0.6189}));
  CHECK(are_near(gradient_of({{1, 2}, {}, {3, 4}}, 0, 3.4402), {-0.9679, 0.08714, 0.2369, 0.6439}));
  CHECK(are_near(gradient_of({{1000, 0}, {0, -1000}}, 0.1, 100), {0.075, -0.025, -0.025, -0.025}));
}

TEST_CASE("Empty parts merge without a NaN, and padding that is cut off gains no mass", "[shards]") {
  const auto softmax_of = [](const std::vector<floats>& shards, int length) {
    const split_line line(shards);
    const device_array<int> lengths({length});
    line.run([&](float* x, const af::shape& shape,
                 auto step) { af::softmax(x, x, shape, 0, nullptr, simply, af::lengths{lengths.data()}, step); },
             [] {});
    return line.elements();
  };
  CHECK(are_near(softmax_of({{-INFINITY}, {}, {1, -1}}, 9), {0, 0.8808, 0.1192}));
  CHECK(are_near(softmax_of({{-5}, {-5}, {-5, 0}}, 1), {1.0 / 3, 1.0 / 3, 1.0 / 3, 0}));

  const auto value = output<float>(1);
  split_line(std::vector<floats>(2))
      .run([&](float* x, const af::shape& shape,
               auto step) { af::logsumexp(x, value.data(), shape, 0, nullptr, simply, step); },
           [&] { CHECK(value.download() == floats{-INFINITY}); });
}

TEST_CASE("A winner's index is exact however large, and a tie goes to the first", "[shards]") {
  const auto index = output<int64_t>(1);
  const auto require_winner = [&](const std::vector<floats>& shards, int64_t first_index, int64_t wanted) {
    split_line(shards, first_index)
        .run([&](float* x, const af::shape& shape,
                 auto step) { af::argmax(x, index.data(), shape, 0, nullptr, simply, step); },
             [&] { CHECK(index.download()[0] == wanted); });
  };
  require_winner({{1, 5}, {5, 3}}, 1 << 24, (1 << 24) + 1);
  require_winner({{1}, {}, {5}}, int64_t{1} << 60, (int64_t{1} << 60) + 1);
  require_winner({{}, {-INFINITY}, {-INFINITY}}, 0, 0);
  require_winner({{INFINITY}, {NAN}, {NAN}}, 0, 1);
  require_winner({{}, {}}, 0, -1);
}

TEST_CASE("Misuse of a shard gets one clear error", "[shards][misuse]") {
  const auto x = output<float>(6);
  const auto index = output<std::int8_t>(2);
  const auto memory = output<char>(2 * af::part_bytes(2) + 1);
  const auto before = [&](const af::shard& mine) {
    af::argmax(x.data(), index.data(), {2, 3}, 1, nullptr, simply, af::before_gather{mine});
  };
  CHECK_THROWS_WITH(before({2, 2, 0, memory.data()}), ContainsSubstring("argmax: rank 2 of 2 is out of range"));
  CHECK_THROWS_WITH(before({-1, 2, 0, memory.data()}), ContainsSubstring("rank -1 of 2"));
  CHECK_THROWS_WITH(before({0, 2, -1, memory.data()}), ContainsSubstring("offset -1 is out of range"));
  CHECK_THROWS_WITH(before({0, 2, INT64_MAX, memory.data()}), ContainsSubstring("is out of range"));
  CHECK_THROWS_WITH(before({1, 2, 126, memory.data()}), ContainsSubstring("too narrow for lines of 129"));
  CHECK_THROWS_WITH(before({0, 2, 0, nullptr}), ContainsSubstring("the shard's memory pointer is null"));
  CHECK_THROWS_WITH(before({0, 2, 0, memory.data() + 1}), ContainsSubstring("misaligned"));
  CHECK_THROWS_WITH(before({0, 2, 0, x.data()}), ContainsSubstring("overlaps"));
  CHECK(memory.download() == output<char>(2 * af::part_bytes(2) + 1).download());
}
