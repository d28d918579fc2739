#include <axisfold/argminmax.cuh>
#include <axisfold/softmax.cuh>

#include "operands.hpp"

namespace bench {
namespace {

namespace af = axisfold;
using harness::op;
using harness::type;
using std::uint8_t;

struct add_paths {
  __device__ std::uint16_t operator()(uint8_t a, uint8_t b, uint8_t c, uint8_t d) const {
    return static_cast<std::uint16_t>(a + b + c + d);
  }
};

class operand_call {
 public:
  operand_call(const harness::call& what, const operand_form& form, const harness::operands& memory,
               const void* operand, cudaStream_t stream)
      : what_(what), form_(form), memory_(memory), operand_(operand), stream_(stream) {}

  void run() const {
    using bf16 = __nv_bfloat16;
    const af::shape extents(form_.extents.empty() ? what_.extents : form_.extents);
    const af::mask mask(operand<bool>(), extents);
    const af::bias floats(operand<float>(), extents);
    const auto is = [&](op operation, type element, operand_kind kind) {
      return what_.operation == operation && what_.element == element && form_.kind == kind;
    };

    if (is(op::argmin, type::f32, operand_kind::bias)) return pick(input<float>(), floats);
    if (is(op::logsumexp, type::f32, operand_kind::bias)) {
      return af::logsumexp(input<float>(), static_cast<float*>(memory_.values), what_.view(), af::axes(what_.axes),
                           stream_, what_.options, floats);
    }
    if (is(op::softmax, type::bf16, operand_kind::bias)) return softmax<bf16>(af::bias(operand<bf16>(), extents));
    if (is(op::softmax, type::bf16, operand_kind::float_bias)) return softmax<bf16>(floats);
    if (is(op::softmax, type::f32, operand_kind::mask)) return softmax<float>(mask);
    if (is(op::argmax, type::u8, operand_kind::mask)) return pick(input<uint8_t>(), mask);
    if (is(op::argmax, type::bf16, operand_kind::bit_mask)) return pick(input<bf16>(), af::bit_mask{operand<int>()});
    if (is(op::argmin, type::u8, operand_kind::paths)) {
      const uint8_t* paths = operand<uint8_t>();
      const int64_t size = what_.input().size();
      return pick(af::map(add_paths{}, input<uint8_t>(), paths, paths + size, paths + 2 * size));
    }
    if (is(op::argmax, type::f16, operand_kind::none)) return pick<true>(input<__half>());
    if (is(op::softmax, type::bf16, operand_kind::none)) return softmax<bf16>();
    throw std::invalid_argument("the benchmark is not compiled for these operands; see bench/operands.hpp");
  }

 private:
  template <class T>
  [[nodiscard]] const T* input() const {
    return static_cast<const T*>(form_.in_place ? memory_.values : memory_.x);
  }
  template <class T>
  [[nodiscard]] const T* operand() const {
    return static_cast<const T*>(operand_) + form_.shift;
  }

  template <class T, class... Options>
  void softmax(const Options&... options) const {
    const af::tensor y(static_cast<T*>(memory_.values), output_layout(what_, form_));
    af::softmax(input<T>(), y, what_.view(), af::axes(what_.axes), stream_, what_.options, options...);
  }

  template <bool MayBePitched = false, class Input, class... Options>
  void pick(Input x, const Options&... options) const {
    const auto into = [&](auto index) {
      what_.operation == op::argmax
          ? af::argmax(x, index, what_.view(), af::axes(what_.axes), stream_, what_.options, options...)
          : af::argmin(x, index, what_.view(), af::axes(what_.axes), stream_, what_.options, options...);
    };
    const auto as = [&](auto* index) {
      if (form_.output_pitch == 0) return into(index);
      if constexpr (MayBePitched) return into(af::tensor(index, output_layout(what_, form_)));
      if constexpr (!MayBePitched) {
        throw std::invalid_argument("the benchmark is not compiled for a pitch with these operands");
      }
    };
    if (form_.index_bytes == 1) return as(static_cast<uint8_t*>(memory_.indices));
    if (form_.index_bytes == 2) return as(static_cast<std::int16_t*>(memory_.indices));
    as(static_cast<int64_t*>(memory_.indices));
  }

  const harness::call& what_;
  const operand_form& form_;
  const harness::operands& memory_;
  const void* operand_;
  cudaStream_t stream_;
};

}  // namespace

std::pair<type, int64_t> operand_elements(const harness::call& what, const operand_form& form) {
  const auto input = what.input();
  int64_t count = form.extents.empty() ? input.size() : 1;
  for (const int64_t extent : form.extents) count *= extent;
  switch (form.kind) {
    case operand_kind::bias:
      return {what.element, count + form.shift};
    case operand_kind::float_bias:
      return {type::f32, count + form.shift};
    case operand_kind::mask:
      return {type::boolean, count + form.shift};
    case operand_kind::bit_mask:
      return {type::i32, input.lines() * ((input.length() + 31) / 32) + form.shift};
    case operand_kind::paths:
      return {type::u8, 3 * input.size() + form.shift};
    default:
      return {type::u8, 0};
  }
}

af::strided output_layout(const harness::call& what, const operand_form& form) {
  const auto input = what.input();
  std::vector<int64_t> extents;
  for (int i = 0; i < input.rank; ++i) {
    if (what.maps() || !input.reduced[i]) extents.push_back(input.extents[i]);
  }
  std::vector<int64_t> strides(extents.size());
  int64_t stride = 1;
  for (std::size_t i = extents.size(); i-- > 0;) {
    strides[i] = stride;
    stride *= i + 1 == extents.size() ? std::max(form.output_pitch, extents[i]) : extents[i];
  }
  return {extents, strides};
}

void run_with_operands(const harness::call& what, const operand_form& form, const harness::operands& memory,
                       const void* operand, cudaStream_t stream) {
  operand_call(what, form, memory, operand, stream).run();
}

}  // namespace bench
