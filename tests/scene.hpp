// A random shape with operands and outputs around it, each in a random layout, on the host and on the device alike.
#pragma once

#include <axisfold/reference.hpp>
#include <catch2/catch_test_macros.hpp>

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

 private:
  static double number_at(const bytes& span, std::size_t i) {
    return static_cast<double>(axisfold::detail::loops::number_of(reinterpret_cast<const T*>(span.data())[i]));
  }

  axisfold::strided layout_;
  int64_t lowest_;
  bytes on_host_;
  device_array<unsigned char> on_device_;
};

class scene {
 public:
  /// Takes its shape, axes, options and tuning from a random experiment with that operation.
  scene(unsigned seed, op operation, bool has_one_axis = false);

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
  /// Of a shape that broadcasts.
  template <class T>
  twin_array<T> operand() {
    const auto extents = broadcasting_extents();
    return filled<T>(extents, distinct_strides(extents), contents::numbers);
  }
  twin_array<std::uint8_t> mask() {
    const auto extents = broadcasting_extents();
    return filled<std::uint8_t>(extents, distinct_strides(extents), contents::flags);
  }
  /// It starts with numbers, so that it can be an operand in place.
  template <class T>
  twin_array<T> output() {
    const auto extents = result_extents();
    return filled<T>(extents, distinct_strides(extents), contents::numbers);
  }

 private:
  enum class contents : std::uint8_t { numbers, flags };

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
  std::vector<int64_t> broadcasting_extents();
  std::vector<int64_t> result_extents();
  std::vector<int64_t> distinct_strides(const std::vector<int64_t>& extents);
  twin_array<std::uint32_t> draw_bits();

  generator random_;
  experiment basis_;
  axisfold::detail::plan planned_;
  device_array<int64_t> lengths_;
  device_array<float> line_scales_;
  int64_t coordinate_;
  int64_t bit_pitch_;
  twin_array<std::uint32_t> bits_;
};

}  // namespace harness
