#include "testbed.hpp"

#include <algorithm>
#include <axisfold/detail/plan/plan.hpp>
#include <cmath>
#include <map>
#include <numeric>
#include <thread>

#include "harness/compare.hpp"
#include "operands.hpp"
#include "segments.hpp"

namespace bench {
namespace {

using axisfold::detail::ceil_div;
using axisfold::detail::domain;
using axisfold::detail::strategy_kind;
using harness::type;

/// Calls rotate over this much input, so that none finds its own in the L2 cache.
constexpr int64_t cold_bytes = 400'000'000;
constexpr int64_t most_copies = 1000;

/// One allocation serves every testbed in turn. The driver wipes freed memory in the background, which would slow the
/// next measurement by up to a fifth; so where the allocation has to grow, that is waited out.
unsigned char* arena(double bytes) {
  static std::shared_ptr<unsigned char> memory;
  static double size = 0;
  if (bytes <= size) return memory.get();

  memory.reset();
  size = 0;
  const std::size_t available = harness::free_device_bytes();
  if (bytes >= static_cast<double>(available)) {
    throw std::runtime_error("does not fit in GPU memory: it needs " + std::to_string(std::llround(bytes / 1e6)) +
                             " MB, and " + std::to_string(available / 1'000'000) + " MB are free");
  }
  const double roomy = std::max(bytes, std::min(2 * bytes, 0.9 * static_cast<double>(available)));
  memory = harness::allocate(static_cast<std::size_t>(roomy));
  size = roomy;
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  return memory.get();
}

/// Twice the softmax's bound, since both sides may be off by it. Sums of normal numbers stay well within that.
double tolerance_of(const harness::call& what) {
  if (!what.rounds()) return 0;
  const type out = what.value_type();
  return out == type::f64 ? 2e-12 : out == type::f32 ? 4e-5 : out == type::f16 ? 0x1p-9 : 0x1p-6;
}

/// The size that the tolerance is relative to, where a result is smaller by chance or through cancellation.
double least_size_of(const harness::call& what, typed_call call) {
  const double typical_sum = std::sqrt(static_cast<double>(what.input().length()));
  if (what.operation == harness::op::sum || call == typed_call::softmax_backward) return typical_sum;
  if (call == typed_call::filtered_softmax) return 0x1p-6;  // Two plans may cut a top-p a light token apart.
  if (call == typed_call::layer_norm || call == typed_call::group_norm) return 1;
  if (what.operation == harness::op::mean || what.operation == harness::op::var_mean) return 1 / typical_sum;
  return what.is_logarithmic() ? 1 : what.value_type() == type::f16 ? 0x1p-14 : 1e-30;
}

/// The bytes of the sectors that a view touches. It is made of equal runs, the first of which starts on a sector.
int64_t touched_bytes(const domain& input, int64_t element_bytes) {
  std::multimap<int64_t, int64_t> extents_by_stride;
  for (int axis = 0; axis < input.rank; ++axis) {
    extents_by_stride.emplace(std::abs(input.strides[axis]), input.extents[axis]);
  }
  constexpr int64_t sector = axisfold::detail::sector_bytes;
  int64_t run_bytes = element_bytes;
  int64_t runs = 1;
  int64_t alignment = sector;
  for (const auto& [stride, extent] : extents_by_stride) {
    const int64_t step = stride * element_bytes;
    if (step < run_bytes + sector) {
      run_bytes += (extent - 1) * step;
    } else {
      runs *= extent;
      alignment = std::gcd(alignment, step);
    }
  }
  return runs * (std::max(run_bytes, alignment) + sector - alignment);
}

/// Two plans round differently, so a uniform that falls on the border of two tokens may draw either.
void check_draws(const void* expected, const void* actual, int64_t lines) {
  std::vector<int64_t> wanted(static_cast<std::size_t>(lines));
  std::vector<int64_t> drawn(wanted.size());
  harness::copy(wanted.data(), expected, wanted.size() * sizeof(int64_t));
  harness::copy(drawn.data(), actual, drawn.size() * sizeof(int64_t));
  const int64_t differing =
      std::inner_product(wanted.begin(), wanted.end(), drawn.begin(), int64_t{0}, std::plus<>(), std::not_equal_to<>());
  if (differing > lines / 50) throw std::runtime_error("wrong result");
}

domain one_per_line(domain input) {
  for (int axis = 0; axis < input.rank; ++axis) {
    if (input.reduced[axis]) input.extents[axis] = 1;
  }
  return input.dense();
}

}  // namespace

void testbed::run(const harness::call& what, const harness::operands& memory, cudaStream_t stream) const {
  if (!form_.is_used()) return run_on_device(what, memory, stream);
  if (offsets_) return run_with_segments(what, memory, stream);
  const void* operand = static_cast<const char*>(memory.x) + operand_at_;
  if (!line_inputs_) return run_with_operands(what, form_, memory, operand, stream);
  harness::call typed = what;
  typed.options.is_batch_invariant = form_.is_batch_invariant;
  const typed_arguments given{typed, form_, *line_inputs_, memory, operand, stream};
  if (form_.call == typed_call::none) return run_batch_invariant(given);
  if (form_.selects()) return run_selection(given);
  form_.call <= typed_call::softmax_backward ? run_training(given) : run_norm(given);
}

contender testbed::library_call(const harness::call& what) const {
  return {[this, what](const harness::operands& memory, cudaStream_t stream) { run(what, memory, stream); }};
}

testbed::testbed(const workload& work, harness::stream_owner stream)
    : what_(work.what), form_(work.operands), is_one_of_many_(work.is_one_of_many), stream_(std::move(stream)) {
  const domain input = what_.input();
  const int64_t span = input.highest - input.lowest + 1;
  // In floating point first, so that an absurd shape is reported before its bytes overflow.
  arena(static_cast<double>(span) * static_cast<double>(size_of(what_.element)));
  span_bytes_ = span * size_of(what_.element);
  read_bytes_ = std::min(span_bytes_, touched_bytes(input, size_of(what_.element)));
  const auto [operand_type, operand_count] = operand_elements(what_, form_);
  operand_at_ = padded(span_bytes_);
  if (operand_count > 0) span_bytes_ = operand_at_ + operand_count * size_of(operand_type);
  read_bytes_ += operand_count * size_of(operand_type);

  value_bytes_ = what_.value_bytes() * form_.k;
  index_bytes_ = what_.index_bytes() * form_.index_bytes / 8 * (form_.k + (form_.call == typed_call::decode ? 1 : 0));
  if (form_.floats_per_line() != 0) index_bytes_ = input.lines() * form_.floats_per_line() * int64_t{sizeof(float)};
  if (form_.call == typed_call::quantize) value_bytes_ = input.size();
  if (form_.call == typed_call::add_rms_norm) {
    read_bytes_ += value_bytes_;
    value_bytes_ *= 2;
  }
  // The floor reads the bytes of offsets, and of a shard's second read, from after the input.
  const int64_t further_bytes = form_.segments * int64_t{sizeof(int)} + (form_.ranks != 0 ? read_bytes_ : 0);
  read_bytes_ += further_bytes;
  if (form_.segments != 0) {
    what_.options.set(axisfold::segments{offsets_.emplace(make_offsets(input.length(), form_)).data(), form_.segments});
    if (!what_.maps()) value_bytes_ *= form_.segments;
  }
  if (form_.is_typed()) line_inputs_.emplace(form_.call == typed_call::topk ? 0 : input.lines(), input.length(), form_);
  written_bytes_ = value_bytes_ + index_bytes_;
  if (const auto layout = output_layout(what_, form_); form_.output_pitch != 0 && layout.extents.size() > 1) {
    const int64_t count = layout.extents[0] * layout.strides[0];
    (what_.has_indices() ? index_bytes_ : value_bytes_) =
        count * (what_.has_indices() ? form_.index_bytes : size_of(what_.value_type()));
  }
  // Where the output is far larger than the input, it is what pushes the input out of the cache.
  copies_ =
      std::min(ceil_div(cold_bytes, std::max(read_bytes_, written_bytes_ / 2)), is_one_of_many_ ? 100 : most_copies);

  span_bytes_ += further_bytes;
  const int64_t input_bytes = copies_ * padded(span_bytes_);
  const int64_t output_bytes = (copies_ + 1) * (padded(value_bytes_) + padded(index_bytes_));
  inputs_ = arena(static_cast<double>(input_bytes + output_bytes) + axisfold::workspace_bytes());
  outputs_ = inputs_ + input_bytes;
  fill(inputs_, what_.element, input_bytes / size_of(what_.element), work.data, input.length());
  for (int64_t copy = 0; copy < copies_ && operand_count > 0; ++copy) {
    fill(inputs_ + copy * padded(span_bytes_) + operand_at_, operand_type, operand_count, data_kind::random);
  }
  for (int64_t copy = 0; copy < copies_ && form_.in_place; ++copy) reset_outputs(operands(copy));

  what_.options.set(axisfold::workspace{outputs_ + output_bytes, axisfold::workspace_bytes()});
  if (work.has_lengths) {
    std::vector<int64_t> lengths(static_cast<std::size_t>(input.lines()));
    for (int64_t line = 0; line < input.lines(); ++line) lengths[line] = line * 2654435761 % input.length() + 1;
    what_.options.set(axisfold::lengths{lengths_.emplace(lengths).data()});
  }
  compute_expected();
}

harness::operands testbed::operands(int64_t copy) const {
  unsigned char* values = outputs_ + copy * (padded(value_bytes_) + padded(index_bytes_));
  return {inputs_ + copy * padded(span_bytes_) - what_.input().lowest * size_of(what_.element), values,
          values + padded(value_bytes_)};
}

/// Poisons them, or for a call in place gives them the input.
void testbed::reset_outputs(const harness::operands& memory) const {
  const auto bytes = static_cast<std::size_t>(padded(value_bytes_) + padded(index_bytes_));
  harness::check(cudaMemsetAsync(memory.values, 0xFE, bytes, stream()));
  if (!form_.in_place) return;
  harness::check(cudaMemcpyAsync(memory.values, inputs_, static_cast<std::size_t>(std::min(span_bytes_, value_bytes_)),
                                 cudaMemcpyDeviceToDevice, stream()));
}

/// The host reference is too slow for gigabytes. So a textbook kernel computes all the lines, and the reference
/// vouches for a few of them, unless they are very long or have operands.
void testbed::compute_expected() {
  const domain input = what_.input();
  harness::call textbook = what_;
  const bool many_lines = input.lines() >= 1 << 16 || input.length() < 256;
  textbook.options.strategy = many_lines ? strategy_kind::thread_per_output : strategy_kind::block_per_output;
  if (form_.selects() && (form_.k > 8 || form_.call != typed_call::topk)) {
    textbook.options.strategy = strategy_kind::block_per_output;
  }
  textbook.options.block_size = many_lines ? 256 : 1024;
  reset_outputs(expected());
  run(textbook, expected(), stream());
  harness::check(cudaDeviceSynchronize());

  const int64_t samples = form_.is_used() ? 0 : std::min<int64_t>((int64_t{1} << 19) / input.length(), 4);
  for (int64_t i = 0; i < samples; ++i) {
    check_sample_on_host(1 - static_cast<double>(i) / static_cast<double>(std::max<int64_t>(samples - 1, 1)));
  }
}

void testbed::check_sample_on_host(double position) const {
  const domain input = what_.input();
  harness::call part = what_;
  part.strides.clear();
  for (std::size_t axis = 0; axis < part.extents.size(); ++axis) {
    if (!input.reduced[axis]) part.extents[axis] = 1;
  }
  harness::bytes length;
  if (lengths_) {
    length = sample(lengths_->data(), sizeof(int64_t), one_per_line(input), position);
    part.options.set(axisfold::lengths{reinterpret_cast<const int64_t*>(length.data())});
  }

  domain values = what_.maps() ? input.dense() : one_per_line(input);
  if (what_.is_fused()) values = input.first_along(what_.first_axis()).dense();
  harness::results got;
  for (int i = 0; i < what_.facts().value_outputs; ++i) {
    const auto* output = static_cast<const char*>(expected().values) + i * what_.value_bytes() / 2;
    const harness::bytes part_of_output = sample(output, size_of(what_.value_type()), values, position);
    got.values.insert(got.values.end(), part_of_output.begin(), part_of_output.end());
  }
  if (what_.has_indices()) {
    got.indices = sample(expected().indices, what_.narrow_index ? 4 : 8, one_per_line(input), position);
  }

  const auto wanted = expected_results(part, sample(operands().x, size_of(what_.element), input, position));
  const std::string mismatch = first_mismatch(part, wanted, got);
  if (!mismatch.empty()) throw std::runtime_error("the textbook kernel disagrees with the reference: " + mismatch);
}

void testbed::check(const contender& it) const {
  const harness::operands actual = operands();
  reset_outputs(actual);
  it.enqueue(actual, stream());
  harness::check(cudaDeviceSynchronize());
  if (it.convert) it.convert(actual);

  if (form_.call == typed_call::sample) return check_draws(expected().indices, actual.indices, what_.input().lines());
  const bool has_floats = form_.floats_per_line() != 0;
  const type written = form_.call == typed_call::quantize ? type::i8 : what_.value_type();
  if (!agree(expected().indices, actual.indices, has_floats ? type::f32 : type::i32,
             it.writes_line_outputs ? ceil_div(index_bytes_, 4) : 0, has_floats ? 4e-5 : 0, 1) ||
      !agree(expected().values, actual.values, written, value_bytes_ / size_of(written),
             written == type::i8 ? 0 : tolerance_of(what_), least_size_of(what_, form_.call))) {
    throw std::runtime_error("wrong result");
  }
}

double testbed::time(const contender& it) const {
  if (is_one_of_many_) return time(it, std::clamp<int64_t>(2'000'000'000 / bytes_moved(), 2, 100), true, true);
  return time(it,
              copies_ * std::clamp<int64_t>(2'000'000'000 / (copies_ * bytes_moved()), 1,
                                            std::min<int64_t>(most_copies / copies_, 4)),
              true);
}

double testbed::time_briefly(const contender& it, bool captured) const {
  return time(it, std::clamp<int64_t>(200'000'000 / bytes_moved(), 2, 24), captured);
}

double testbed::time(const contender& it, int64_t calls, bool captured, bool flushes) const {
  const auto enqueue = [&] {
    for (int64_t i = 0; i < calls; ++i) it.enqueue(operands(i % copies_), stream());
  };
  const auto graph = captured ? harness::instantiate(harness::capture(stream(), enqueue)) : nullptr;

  // Replays follow each other without a gap, and the first is a warm-up.
  constexpr std::size_t replays = 5;
  constexpr int64_t flush_bytes = int64_t{128} << 20;
  static const auto unrelated = harness::allocate(flush_bytes);
  std::array<std::pair<cudaEvent_t, cudaEvent_t>, replays + 1> marks{};
  for (auto& [start, end] : marks) {
    harness::check(cudaEventCreate(&start));
    harness::check(cudaEventCreate(&end));
  }
  for (const auto& [start, end] : marks) {
    if (flushes) {
      launch_floor(unrelated.get(), flush_bytes, unrelated.get(), 0, floor_block_bytes.back(), stream());
      harness::check(cudaEventRecord(start, stream()));
    }
    captured ? harness::check(cudaGraphLaunch(graph.get(), stream())) : enqueue();
    harness::check(cudaEventRecord(end, stream()));
  }
  harness::check(cudaStreamSynchronize(stream()));
  std::array<float, replays> milliseconds{};
  for (std::size_t i = 0; i < replays; ++i) {
    harness::check(
        cudaEventElapsedTime(&milliseconds[i], flushes ? marks[i + 1].first : marks[i].second, marks[i + 1].second));
  }
  for (const auto& [start, end] : marks) {
    harness::check(cudaEventDestroy(start));
    harness::check(cudaEventDestroy(end));
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  return milliseconds[replays / 2] * 1e-3 / static_cast<double>(calls);
}

double testbed::check_and_time(const contender& it) {
  check(it);
  return time(it);
}

double testbed::floor_seconds() {
  if (floor_seconds_ > 0) return floor_seconds_;
  floor_seconds_ = INFINITY;
  const int64_t before_x = what_.input().lowest * size_of(what_.element);
  for (const int block_bytes : floor_block_bytes) {
    const auto floor = [&](const harness::operands& memory, cudaStream_t on) {
      launch_floor(static_cast<const char*>(memory.x) + before_x, read_bytes_, memory.values, written_bytes_,
                   block_bytes, on);
    };
    floor_seconds_ = std::min(floor_seconds_, time({floor}));
  }
  return floor_seconds_;
}

}  // namespace bench
