// The load step: it turns the elements that a geometry brings into those that an operator sees. It reads the other
// operands, and applies the caller's function, the bias and the masks.
#pragma once

#include <axisfold/detail/contract/validate.hpp>
#include <axisfold/detail/operands/line_scale.cuh>
#include <axisfold/detail/operands/masked.cuh>
#include <axisfold/detail/operands/readers.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The same strides and span, on the axes of `input`.
inline domain spread_over(const domain& input, const view& layout) {
  domain own;
  static_cast<void>(check_view("", layout, own));  // The call has checked it.
  return input.with_broadcast(own);
}

template <bool IsStreamed, class Operand>
auto reader_of([[maybe_unused]] const Operand& operand, [[maybe_unused]] const domain& input,
               [[maybe_unused]] staged_operands& staged) {
  if constexpr (IsStreamed) {
    return no_reader{};
  } else if constexpr (is_tensor<Operand>) {
    return tensor_reader<value_in<Operand>>(operand.data, spread_over(input, operand.layout), input, staged);
  } else if constexpr (std::is_pointer_v<Operand>) {
    return tensor_reader<value_in<Operand>>(operand, input, input, staged);
  } else {
    domain positions = input;
    for (int i = 0; i < input.rank; ++i) {
      positions.strides[i] = i == operand.value || i == operand.value + input.rank ? 1 : 0;
    }
    return coordinate_reader{{operand_layout<2>(positions)}, {}};
  }
}

/// The reader of an option's tensor of T.
template <class Reader, class T>
Reader option_reader([[maybe_unused]] const std::optional<untyped_tensor>& given, [[maybe_unused]] const domain& input,
                     [[maybe_unused]] staged_operands& staged) {
  if constexpr (std::is_same_v<Reader, no_reader>) {
    return {};
  } else {
    const untyped_tensor tensor = given.value_or(untyped_tensor{});
    return Reader(static_cast<const T*>(tensor.data), spread_over(input, *tensor.layout), input, staged);
  }
}

/// All that a load step reads for a batch, before it computes anything from it.
template <int Count, class Operands, class Biases, class MaskBytes, class MaskBits>
struct fetched_batch {
  static constexpr int size = Count;
  Operands operands;
  Biases biases;
  MaskBytes mask_bytes;
  MaskBits mask_bits;
};

template <class Operand>
constexpr int element_bytes_in() {
  if constexpr (is_array<Operand>) return sizeof(value_in<Operand>);
  return 0;
}

/// nvcc would lose the parameter pack in a plain alias.
template <class Operand>
struct start_in {
  using type = int64_t;
};

template <class Types, class Seen, class Function, class Operands>
class load_step;

/// `Types` is the input's input_types. `Seen` has the bits of its element, and is the type that the operator takes.
template <class Types, class Seen, class Function, std::size_t... Places, class... Operands>
class load_step<Types, Seen, Function, members<std::index_sequence<Places...>, Operands...>> {
 public:
  using value = typename Types::value;
  using real = real_of<value>;
  static constexpr bool has_bias = !std::is_void_v<typename Types::bias>;
  using bias_value = std::conditional_t<has_bias, typename Types::bias, float>;
  static constexpr bool masks = Types::has_mask || Types::has_bit_mask;

  static constexpr int fetched_bytes =
      (int{Types::has_mask} + ... + element_bytes_in<Operands>()) + (has_bias ? int{sizeof(bias_value)} : 0);

  /// Where a line starts in each operand, and its scale. In a tile, cursors take the place of the starts in tensors.
  template <class Starts, class BiasStart, class MaskStart>
  struct line_with {
    Starts starts;
    BiasStart bias_start;
    MaskStart mask_start;
    int64_t bit_mask_start;
    real scale;
  };
  using line = line_with<pack<typename start_in<Operands>::type...>, int64_t, int64_t>;

  load_step(const typename Types::map_type& x, const request& call)
      : function_(x.function),
        readers_{{reader_of<is_streamed<Places>>(member_at<Places>(x.operands), call.input, staged_)}...},
        bias_(option_reader<bias_reader, typename Types::bias>(call.options.bias, call.input, staged_)),
        mask_(option_reader<any_mask_reader, std::uint8_t>(call.options.mask, call.input, staged_)),
        scale_(call.options) {
    if constexpr (Types::has_bit_mask) {
      if (call.options.bit_mask) {
        bit_mask_ = {static_cast<const uint32_t*>(call.options.bit_mask->words), call.bit_pitch()};
      }
    }
  }

  /// Tells the planner what else it reads.
  void describe(job_traits& traits) const {
    traits.loaded_operands = (int{has_bias} + ... + int{is_array<Operands>}) + int{Types::has_mask} +
                             int{Types::has_bit_mask} - int{Types::streamed >= 0};
    traits.staged = staged_;
    traits.has_cursors = (member_at<Places>(readers_).has_cursor() && ...) && bias_.has_cursor() && mask_.has_cursor();
  }

  /// Calls `visit(source, bytes_before)` for each operand that tiles stage.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_staged(Visit visit) const {
    (member_at<Places>(readers_).if_staged(visit), ...);
    bias_.if_staged(visit);
    mask_.if_staged(visit);
  }

  [[nodiscard]] AXISFOLD_DEVICE line find_line(int64_t number) const {
    return {{{member_at<Places>(readers_).start(number)}...},
            bias_.start(number),
            mask_.start(number),
            bit_mask_.start(number),
            has_bias ? scale_.of_line(number, 1) : 1};
  }

  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE bool has_aligned_runs(const line& in, int64_t index) const {
    return (member_at<Places>(readers_).template has_aligned_runs<Count>(member_at<Places>(in.starts), index) && ...) &&
           bias_.template has_aligned_runs<Count>(in.bias_start, index) &&
           mask_.template has_aligned_runs<Count>(in.mask_start, index) &&
           bit_mask_.template has_aligned_runs<Count>(in.bit_mask_start, index);
  }

  AXISFOLD_DEVICE auto cursors_at(const line& in, const staged_places& from) const {
    return with_cursors(in, bias_.cursor_at(in.bias_start, from), mask_.cursor_at(in.mask_start, from),
                        member_at<Places>(readers_).cursor_at(member_at<Places>(in.starts), from)...);
  }

  template <class Stored, class Line, class At>
  AXISFOLD_DEVICE auto fetch(const Stored& stored, Line& in, const At& at) const {
    constexpr int count = Stored::size;
    return gather<count>(pack<decltype(read<Places>(stored, in, at))...>{{read<Places>(stored, in, at)}...},
                         bias_.template read<count>(in.bias_start, at), mask_.template read<count>(in.mask_start, at),
                         bit_mask_.template read<count>(in.bit_mask_start, at));
  }

  template <class Stored>
  AXISFOLD_DEVICE auto load(const Stored& stored, const line& in, const places& at) const {
    return load(fetch(stored, in, at), in, at);
  }

  /// Gives a masked batch if the call has a mask.
  template <int Count, class... Parts>
  AXISFOLD_DEVICE auto load(const fetched_batch<Count, Parts...>& fetched, const line& in, const places& /*at*/) const {
    uint32_t kept = ~0U;
    if constexpr (Types::has_mask) kept = mask_reader::kept(fetched.mask_bytes);
    if constexpr (Types::has_bit_mask) kept &= bit_mask_reader::kept(fetched.mask_bits);
    const auto elements = with_bias(apply<Count>(kept, member_at<Places>(fetched.operands)...), fetched.biases, in);
    if constexpr (masks) {
      return masked_batch<batch<Seen, Count>>{bit_cast<batch<Seen, Count>>(elements), kept};
    } else {
      return bit_cast<batch<Seen, Count>>(elements);
    }
  }

 private:
  using bias_reader = std::conditional_t<has_bias, tensor_reader<bias_value>, no_reader>;
  using any_mask_reader = std::conditional_t<Types::has_mask, mask_reader, no_reader>;

  template <std::size_t Place>
  static constexpr bool is_streamed = static_cast<int>(Place) == Types::streamed;

  template <int Count, class... Parts>
  AXISFOLD_DEVICE static fetched_batch<Count, Parts...> gather(const Parts&... parts) {
    return {parts...};
  }

  template <class Bias, class Mask, class... Cursors>
  AXISFOLD_DEVICE static line_with<pack<Cursors...>, Bias, Mask> with_cursors(const line& in, const Bias& bias,
                                                                              const Mask& mask,
                                                                              const Cursors&... cursors) {
    return {{{cursors}...}, bias, mask, in.bit_mask_start, in.scale};
  }

  template <std::size_t Place, class Stored, class Line, class At>
  AXISFOLD_DEVICE auto read([[maybe_unused]] const Stored& stored, [[maybe_unused]] Line& in,
                            [[maybe_unused]] const At& at) const {
    if constexpr (is_streamed<Place>) {
      return stored;
    } else {
      return member_at<Place>(readers_).template read<Stored::size>(member_at<Place>(in.starts), at);
    }
  }

  template <class Batch>
  AXISFOLD_DEVICE static auto operand_in(const Batch& operands, int i) {
    return operands[i];
  }

  template <int Count>
  AXISFOLD_DEVICE static std::uint8_t operand_in(const word_batch<std::uint8_t, Count>& operands, int i) {
    return byte_of(operands.words[i / 4], i % 4);
  }

  template <int Count, class... Batches>
  [[nodiscard]] AXISFOLD_DEVICE batch<value, Count> apply([[maybe_unused]] uint32_t kept,
                                                          const Batches&... operands) const {
    if constexpr (std::is_same_v<Function, unchanged>) {
      return {operands...};
    } else {
      return batch<value, Count>::of([&](int i) -> value {
        return (kept >> i & 1) != 0 ? function_(operand_in(operands, i)...) : zeros<value>();
      });
    }
  }

  template <class Batch, class Biases>
  AXISFOLD_DEVICE static auto with_bias(const Batch& values, [[maybe_unused]] const Biases& biases,
                                        [[maybe_unused]] const line& in) {
    if constexpr (has_bias) {
      return batch<real, Batch::size>::of(
          [&](int i) { return std::fma(in.scale, to_real(values[i]), convert<real>(biases[i])); });
    } else {
      return values;
    }
  }

  staged_operands staged_;  ///< The readers add themselves to it, so it comes first.
  Function function_;
  pack<decltype(reader_of<is_streamed<Places>>(std::declval<Operands>(), domain{}, staged_))...> readers_;
  bias_reader bias_;
  any_mask_reader mask_;
  std::conditional_t<Types::has_bit_mask, bit_mask_reader, no_reader> bit_mask_{};
  line_scale<real> scale_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
