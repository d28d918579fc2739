// Makes the source for a call's input, which may be computed from a map, a bias and masks.
#pragma once

#include <axisfold/detail/contract/validate.hpp>
#include <axisfold/detail/operands/combined.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// An input whose elements are computed, as the files of calls/ see it. It stands where a `const T*` would.
template <class T, class Declared, class Types>
struct computed {
  const typename Types::map_type& x;
};

template <class T, class Declared, class Types>
computed<format_of<T>, Declared, Types> as_format(const computed<T, Declared, Types>& input) {
  return {input.x};
}

template <class Input>
struct elements_of;

/// `type` is what an operator sees, and `declared` is the type that 16-bit outputs have.
template <class T>
struct elements_of<const T*> {
  using type = T;
  using declared = T;
};
template <class T, class Declared, class Types>
struct elements_of<computed<T, Declared, Types>> {
  using type = T;
  using declared = Declared;
};

template <class Input>
using element_of = typename elements_of<Input>::type;

/// Makes the sources of one call, and notes for the planner what they read.
class source_maker {
 public:
  explicit source_maker(const request& call) : call_(call) {}

  [[nodiscard]] const operand_traits& operands() const { return operands_; }

  template <class T>
  input_source<T> source_of(const T* x) {
    operands_.stage(x);
    return {tensor_span<T>::of(x, call_.input)};
  }

  template <class T, class Declared, class Types>
  auto source_of(const computed<T, Declared, Types>& input) {
    constexpr bool has_bias = !std::is_void_v<typename Types::bias>;
    using value = std::conditional_t<has_bias, typename Types::value, T>;
    const auto values = mapped<value, Types>(input.x.function, input.x.operands);
    return with_bit_mask<Types::has_bit_mask>(
        with_mask<Types::has_mask>(with_bias<typename Types::bias, Types::has_segments>(values)));
  }

 private:
  template <class Element, class Types, class Function, std::size_t... Places, class... Operands>
  auto mapped([[maybe_unused]] const Function& function,
              const members<std::index_sequence<Places...>, Operands...>& all) {
    if constexpr (std::is_same_v<Function, unchanged>) {
      return source_of(reinterpret_cast<const Element*>(pointer_of(member_at<0>(all))));
    } else {
      // A slab copies the input first.
      if constexpr (Types::streamed >= 0) operands_.stage(pointer_of(member_at<Types::streamed>(all)));
      return combine_sources(mapping<Element, typename Types::value, Function, Types::streamed>{function},
                             part_of<static_cast<int>(Places) == Types::streamed>(member_at<Places>(all))...);
    }
  }

  template <bool IsInput, class Operand>
  auto part_of(const Operand& operand) {
    if constexpr (IsInput) {
      return input_source<value_in<Operand>>{tensor_span<value_in<Operand>>::of(pointer_of(operand), call_.input)};
    } else if constexpr (is_array<Operand>) {
      return tensor_of<value_in<Operand>>(pointer_of(operand), layout_of(operand));
    } else {
      return coordinate_source(call_.input.counting_along(operand.value), operands_);
    }
  }

  /// Without a layout, it has the input's.
  template <class T>
  operand_source<T> tensor_of(const void* data, const view* layout) {
    return {static_cast<const T*>(data), layout != nullptr ? broadcast_to(call_.input, *layout) : call_.input,
            call_.input, operands_};
  }

  template <class T>
  operand_source<T> tensor_of(const std::optional<untyped_tensor>& option) {
    const untyped_tensor given = option.value_or(untyped_tensor{});
    return tensor_of<T>(given.data, given.layout);
  }

  template <class Bias, bool HasSegments, class Source>
  auto with_bias(const Source& values) {
    if constexpr (std::is_void_v<Bias>) {
      return values;
    } else {
      using real = real_of<typename Source::element>;
      return combine_sources(
          biasing<real>{}, values, tensor_of<Bias>(call_.options.bias),
          scale_source<real, HasSegments ? part_operand : line_operand>{{}, line_scale<real>(call_.options)});
    }
  }

  template <bool HasMask, class Source>
  auto with_mask(const Source& values) {
    if constexpr (HasMask) {
      return combine_sources(masking<typename Source::element>{}, values, tensor_of<std::uint8_t>(call_.options.mask));
    } else {
      return values;
    }
  }

  template <bool HasBitMask, class Source>
  auto with_bit_mask(const Source& values) {
    if constexpr (HasBitMask) {
      ++operands_.count;
      operands_.has_bit_mask = true;
      const void* words = call_.options.bit_mask ? call_.options.bit_mask->words : nullptr;
      return combine_sources(masking<typename Source::element>{}, values,
                             bit_source(static_cast<const uint32_t*>(words), call_.bit_pitch()));
    } else {
      return values;
    }
  }

  const request& call_;
  operand_traits operands_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
