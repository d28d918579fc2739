// The reference's operands. It stores what the device calls never do: the elements of a map, a bias and the masks, and
// a dense copy of each output that has strides.
#pragma once

#include <axisfold/detail/reference/lines.hpp>
#include <vector>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// Zeroed memory for elements of any type, which need not have a default constructor.
template <class T>
class dense_array {
 public:
  explicit dense_array(int64_t count) : cells_(static_cast<std::size_t>(count)) {}
  T* data() { return reinterpret_cast<T*>(cells_.data()); }

 private:
  struct cell {
    alignas(T) unsigned char bytes[sizeof(T)];
  };
  std::vector<cell> cells_;
};

/// An element's coordinate on each axis.
class coordinates {
 public:
  coordinates(const domain& all, int64_t dense) : rank_(all.rank) {
    for (int i = rank_ - 1; i >= 0; dense /= all.extents[i--]) on_[i] = dense % all.extents[i];
  }

  [[nodiscard]] int64_t on(int64_t axis) const { return on_[axis < 0 ? axis + rank_ : axis]; }

  [[nodiscard]] int64_t offset_in(const domain& array) const {
    int64_t offset = 0;
    for (int i = 0; i < rank_; ++i) offset += on_[i] * array.strides[i];
    return offset;
  }

  /// In a tensor that broadcasts.
  [[nodiscard]] int64_t offset_in(const view& layout) const {
    int64_t offset = 0;
    int64_t dense_stride = 1;
    for (auto i = static_cast<int>(layout.extents.size()) - 1; i >= 0; dense_stride *= layout.extents[i--]) {
      if (layout.extents[i] != 1) {
        offset += on(i - layout.extents.size()) * (layout.has_strides ? layout.strides[i] : dense_stride);
      }
    }
    return offset;
  }

 private:
  int rank_;
  int64_t on_[max_rank] = {};
};

template <class Operand>
value_in<Operand> value_at([[maybe_unused]] const Operand& operand, [[maybe_unused]] const domain& input,
                           [[maybe_unused]] const coordinates& at) {
  if constexpr (is_tensor<Operand>) {
    return operand.data[at.offset_in(operand.layout)];
  } else if constexpr (std::is_pointer_v<Operand>) {
    return operand[at.offset_in(input)];
  } else if constexpr (std::is_same_v<Operand, skipped>) {
    return {};
  } else {
    return input.counting_along(operand.value).lowest + at.on(operand.value);
  }
}

template <class Function, std::size_t... Places, class... Operands>
auto evaluate(const Function& function, const members<std::index_sequence<Places...>, Operands...>& operands,
              const domain& input, const coordinates& at) {
  return function(value_at(member_at<Places>(operands), input, at)...);
}

/// A line's own number, where the option holds an array of `Narrow` or of `Wide`.
template <class Narrow, class Wide>
double value_of_line(const untyped_values& given, const request& call, int64_t number) {
  if (!given.is_per_line()) return given.number;
  domain lines;
  static_cast<void>(check_line_layout("", "", given.layout, call.input, lines));  // The call has checked it.
  const int64_t offset = coordinates(lines, number).offset_in(lines);
  return given.element_bytes == sizeof(Wide) ? static_cast<double>(static_cast<const Wide*>(given.data)[offset])
                                             : static_cast<const Narrow*>(given.data)[offset];
}

inline bool is_kept(const request& call, const coordinates& at, int64_t number, int64_t index) {
  const settings& options = call.options;
  if (index >= length_of(call, number)) return false;
  if (options.mask && static_cast<const unsigned char*>(options.mask->data)[at.offset_in(*options.mask->layout)] == 0) {
    return false;
  }
  return !options.bit_mask ||
         (static_cast<const uint32_t*>(options.bit_mask->words)[number * call.bit_pitch() + index / 32] >> index % 32 &
          1) != 0;
}

/// `Types` is the input's input_types.
template <class Types>
typename Types::element element_at(const typename Types::map_type& x, const request& call, const coordinates& at,
                                   [[maybe_unused]] double scale) {
  const typename Types::value value = evaluate(x.function, x.operands, call.input, at);
  if constexpr (std::is_void_v<typename Types::bias>) {
    return value;
  } else {
    using real = typename Types::element;
    const untyped_tensor bias = call.options.bias.value_or(untyped_tensor{});
    const auto added = number_of(static_cast<const typename Types::bias*>(bias.data)[at.offset_in(*bias.layout)]);
    const double rounded = std::isnan(scale) ? 1
                                             : std::clamp<double>(scale, std::numeric_limits<real>::min(),
                                                                  std::numeric_limits<real>::max());
    return std::fma(static_cast<real>(rounded), static_cast<real>(number_of(value)), static_cast<real>(added));
  }
}

/// Returns `use(request, dense elements)`, in which one dense mask stands for all that removes elements.
/// Without `scales_before_bias`, the scale is left to `use`.
template <class Types, class Use>
void with_stored_elements(const typename Types::map_type& x, const request& call, bool scales_before_bias, Use use) {
  dense_array<typename Types::element> elements(call.input.size());
  dense_array<unsigned char> kept(call.input.size());
  for_each_stretch<false>(call, [&](const stretch& part) {
    for_each_place_in(part, call, [&](place next, int64_t index) {
      const coordinates at(call.input, next.dense);
      if (!is_kept(call, at, part.number, index)) return;
      kept.data()[next.dense] = 1;
      elements.data()[next.dense] =
          element_at<Types>(x, call, at, scales_before_bias ? scale_of(call.options, part.number) : 1);
    });
  });

  request stored = call;
  stored.input = call.input.dense();
  stored.options.mask = {kept.data(), nullptr, 1};
  use(stored, static_cast<const typename Types::element*>(elements.data()));
}

/// Gives the loops a dense output, and moves what they wrote to its place when it goes out of scope. What is
/// not wanted is dropped.
template <class Output>
class dense_output {
 public:
  dense_output(const Output& output, const domain& placed, bool is_wanted)
      : output_(pointer_of(output)),
        placed_(placed),
        is_wanted_(is_wanted),
        is_direct_((is_wanted && placed.is_dense()) || output_ == nullptr),
        copy_(is_direct_ ? 0 : placed.size()) {}
  dense_output(const dense_output&) = delete;
  dense_output& operator=(const dense_output&) = delete;

  ~dense_output() {
    for (int64_t i = 0; is_wanted_ && !is_direct_ && i < placed_.size(); ++i) {
      output_[coordinates(placed_, i).offset_in(placed_)] = copy_.data()[i];
    }
  }

  element_in<Output>* data() { return is_direct_ ? output_ : copy_.data(); }

 private:
  element_in<Output>* output_;
  const domain& placed_;
  bool is_wanted_;
  bool is_direct_;
  dense_array<element_in<Output>> copy_;
};

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
