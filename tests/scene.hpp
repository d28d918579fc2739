// A random shape with operands and outputs around it, each in a random layout, on the host and on the device alike.
#pragma once

#include <axisfold/detail/select/plan.hpp>
#include <axisfold/reference.hpp>
#include <catch2/catch_test_macros.hpp>
#include <functional>

#include "generator.hpp"

namespace harness {

enum class side : std::uint8_t { host, device };

/// The memory from a tensor's lowest address to its highest, on both sides.
template <class T>
class twin_array {
 public:
  twin_array(const axisfold::strided& layout, int64_t lowest, bytes span, int64_t shift)
      : layout_(layout),
        lowest_(lowest),
        on_host_(std::move(span)),
        on_device_(on_host_, static_cast<std::size_t>(shift) * sizeof(T)) {}

  [[nodiscard]] const axisfold::strided& layout() const { return layout_; }
  T* pointer(side on) { return reinterpret_cast<T*>(on == side::host ? on_host_.data() : on_device_.data()) - lowest_; }
  axisfold::tensor<T> tensor(side on) { return {pointer(on), layout_}; }
  axisfold::bias<T> bias(side on) { return {pointer(on), layout_}; }
  axisfold::mask mask(side on) { return {pointer(on), layout_}; }

  /// Requires the same values on both sides, gaps included, to within `tolerance` times the greater of the value and
  /// `least`.
  void require_alike(double tolerance = 0, double least = 0) const {
    const bytes from_device = on_device_.download();
    for (std::size_t i = 0; i < on_host_.size() / sizeof(T); ++i) {
      const double wanted = number_at(on_host_, i);
      const double got = number_at(from_device, i);
      const bool is_close =
          std::isfinite(wanted) && std::fabs(got - wanted) <= tolerance * std::max(std::fabs(wanted), least);
      if (got != wanted && !is_close && !(std::isnan(got) && std::isnan(wanted))) {
        FAIL("element " << i << " is " << got << ", not " << wanted);
      }
    }
  }

  void require_same_bits() const { REQUIRE(on_device_.download() == on_host_); }

  /// The whole span, gaps included.
  [[nodiscard]] bytes contents(side on) const { return on == side::host ? on_host_ : on_device_.download(); }
  [[nodiscard]] std::vector<double> numbers(side on) const {
    const bytes span = contents(on);
    std::vector<double> all(span.size() / sizeof(T));
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = number_at(span, i);
    return all;
  }

  /// Gives each element of the span the value of `next()`, on both sides.
  template <class Next>
  void overwrite(Next next) {
    for (std::size_t i = 0; i < on_host_.size() / sizeof(T); ++i) {
      axisfold::detail::loops::store_number(reinterpret_cast<T*>(on_host_.data())[i], next());
    }
    copy(on_device_.data(), on_host_.data(), on_host_.size());
  }

 private:
  static double number_at(const bytes& span, std::size_t i) {
    return static_cast<double>(axisfold::detail::loops::number_of(reinterpret_cast<const T*>(span.data())[i]));
  }

  axisfold::strided layout_;
  int64_t lowest_;
  bytes on_host_;
  device_array<unsigned char> on_device_;
};

enum class reduced_axes : std::uint8_t {
  any,
  one,
  apart,  ///< Two that a kept axis separates, in a dense input whose rows are often whole vectors.
};

class scene {
 public:
  /// Takes its shape, axes, options and tuning from a random experiment with that operation.
  scene(unsigned seed, op operation, reduced_axes wanted = reduced_axes::any, type element = type::f32);

  /// Makes it a scene for a selection, with a tuning of its own.
  void prepare_selection();
  /// From now on, outputs have a random k in the place of the reduced axis. Returns it.
  int64_t draw_k();
  /// Cuts the one reduced axis into segments, which outputs have in its place from now on. Unless they are `rising`,
  /// the offsets are in any order.
  void draw_segments(bool rising = true);
  axisfold::segments segments(side on) const;
  generator& random() { return random_; }
  [[nodiscard]] const axisfold::detail::selection_plan& planned_selection() const { return planned_selection_; }

  [[nodiscard]] axisfold::detail::view view() const { return basis_.what.view(); }
  [[nodiscard]] axisfold::axes axes() const { return {basis_.what.axes}; }
  [[nodiscard]] const call& what() const { return basis_.what; }
  [[nodiscard]] const axisfold::detail::plan& planned() const { return planned_; }
  axisfold::detail::settings options(side on);
  axisfold::bit_mask bit_mask(side on) { return {bits_.pointer(on), bit_pitch_}; }
  axisfold::coordinate any_coordinate() const { return axisfold::coordinate{coordinate_}; }

  /// Laid out as view() says.
  template <class T>
  twin_array<T> input() {
    return filled<T>(what().extents, what().strides, contents::numbers);
  }
  /// The same with the experiment's own data, which has the element type that the scene was given.
  template <class T>
  twin_array<T> awkward_input() {
    const auto all = what().input();
    return {{what().extents, axisfold::shape(all.strides, what().extents.size())},
            all.lowest,
            basis_.span,
            basis_.input_shift};
  }
  /// A tensor that broadcasts to the kept axes.
  template <class T, class Next>
  twin_array<T> per_line(Next next) {
    const auto extents = broadcasting(line_extents());
    auto values = filled<T>(extents, distinct_strides(extents), contents::numbers);
    values.overwrite(next);
    return values;
  }
  template <class T>
  twin_array<T> operand() {
    return beside_input<T>(contents::numbers);
  }
  twin_array<std::uint8_t> mask() { return beside_input<std::uint8_t>(contents::flags); }
  template <class T>
  twin_array<T> line_output() {
    const auto extents = line_extents();
    return filled<T>(extents, distinct_strides(extents), contents::numbers);
  }
  /// It starts with numbers, so that it can be an operand in place.
  template <class T>
  twin_array<T> output() {
    const auto extents = result_extents();
    return filled<T>(extents, distinct_strides(extents), contents::numbers);
  }
  /// An output with the strides of another.
  template <class T, class Other>
  twin_array<T> output_like(const twin_array<Other>& other) {
    const auto as_vector = [](const axisfold::detail::integer_list& list) {
      std::vector<int64_t> all(static_cast<std::size_t>(list.size()));
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = list[static_cast<int>(i)];
      return all;
    };
    return filled<T>(as_vector(other.layout().extents), as_vector(other.layout().strides), contents::numbers);
  }
  /// An output with a value for each element, whatever the operation.
  template <class T>
  twin_array<T> mapped() {
    return filled<T>(what().extents, distinct_strides(what().extents), contents::numbers);
  }
  /// An output with a value for each line, whatever the operation.
  template <class T>
  twin_array<T> result() {
    const auto extents = extents_without(/*drops_reduced=*/true);
    return filled<T>(extents, distinct_strides(extents), contents::numbers);
  }

 private:
  enum class contents : std::uint8_t { numbers, flags };

  /// With the input's layout, so that slabs stage it, or with a shape that broadcasts.
  template <class T>
  twin_array<T> beside_input(contents kind) {
    if (mirrors_all_ || random_.one_in(5)) return filled<T>(what().extents, what().strides, kind);
    const auto extents = broadcasting(what().extents);
    return filled<T>(extents, distinct_strides(extents), kind);
  }

  template <class T>
  twin_array<T> filled(const std::vector<int64_t>& extents, const std::vector<int64_t>& strides, contents kind) {
    call own(op::sum, type::f32, extents, {0});
    own.strides = strides;
    const auto all = own.input();
    const auto numbers =
        draw(all.highest - all.lowest + 1, kind, axisfold::detail::is_floating<T>, std::is_unsigned_v<T>);
    bytes span(numbers.size() * sizeof(T));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      axisfold::detail::loops::store_number(reinterpret_cast<T*>(span.data())[i], numbers[i]);
    }
    const axisfold::shape full_strides(all.strides, extents.size());
    return {{extents, full_strides}, all.lowest, span, random_.one_in(2) ? 0 : random_.between(1, 9)};
  }

  std::vector<double> draw(int64_t count, contents kind, bool has_special_values, bool is_unsigned);
  std::vector<int64_t> broadcasting(std::vector<int64_t> extents);
  std::vector<int64_t> line_extents() const;
  std::vector<int64_t> result_extents();
  std::vector<int64_t> extents_without(bool drops_reduced);
  std::vector<int64_t> distinct_strides(const std::vector<int64_t>& extents);
  twin_array<std::uint32_t> draw_bits();

  generator random_;
  experiment basis_;
  axisfold::detail::plan planned_;
  axisfold::detail::selection_plan planned_selection_;
  std::optional<int64_t> k_;
  std::vector<int> offsets_;
  device_array<int> device_offsets_{offsets_};
  device_array<int64_t> lengths_;
  device_array<float> line_scales_;
  int64_t coordinate_;
  int64_t bit_pitch_;
  twin_array<std::uint32_t> bits_;
  bool mirrors_all_;
};

/// Calls `run(seed)`, which names the plan that it took, and requires that each of the `kinds` is among those. The CPU
/// runner is slow, so it stops after `fewest` seeds if they are.
void run_seeds(unsigned most, unsigned fewest, const std::vector<const char*>& kinds,
               const std::function<std::string(unsigned)>& run);

/// Runs `check(scene)` on seeded random scenes, and requires that they reach every geometry, and the `further` kinds.
template <class Check>
void check_scenes(op operation, reduced_axes wanted, Check check, const std::vector<const char*>& further = {}) {
  std::vector<const char*> kinds = {"rows", "slab", "direct", "partials"};
  for (const char* kind : further) kinds.push_back(kind);
  run_seeds(250, 100, kinds, [&](unsigned seed) {
    scene it(seed, operation, wanted);
    CAPTURE(seed, to_string(it.what()));
    check(it);
    return kind_of(it.planned());
  });
}

}  // namespace harness

/// Makes the call on the side that `on` names. Its arguments may use `on` too.
#define ON_SIDE(call, ...) \
  (on == harness::side::host ? axisfold::reference::call(__VA_ARGS__) : axisfold::call(__VA_ARGS__))

#define ON_BOTH_SIDES(call, ...) \
  for (const harness::side on : {harness::side::host, harness::side::device}) ON_SIDE(call, __VA_ARGS__)
