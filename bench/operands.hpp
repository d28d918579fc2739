// The calls with a bias, a mask, a map or a strided output. Each form is a type of its own, so only these are compiled.
#pragma once

#include "workload.hpp"

namespace bench {

struct compiled_form {
  harness::op operation;
  harness::type element;
  operand_kind kind;
};

inline constexpr std::array compiled_forms = {
    compiled_form{harness::op::argmin, harness::type::f32, operand_kind::bias},
    compiled_form{harness::op::logsumexp, harness::type::f32, operand_kind::bias},
    compiled_form{harness::op::softmax, harness::type::bf16, operand_kind::bias},
    compiled_form{harness::op::softmax, harness::type::bf16, operand_kind::float_bias},
    compiled_form{harness::op::softmax, harness::type::f32, operand_kind::mask},
    compiled_form{harness::op::argmax, harness::type::u8, operand_kind::mask},
    compiled_form{harness::op::argmax, harness::type::bf16, operand_kind::bit_mask},
    compiled_form{harness::op::argmin, harness::type::u8, operand_kind::paths},
    compiled_form{harness::op::argmax, harness::type::f16, operand_kind::none},
    compiled_form{harness::op::softmax, harness::type::bf16, operand_kind::none},
};

/// The type and the count of the elements that a form reads beside the input.
std::pair<harness::type, int64_t> operand_elements(const harness::call& what, const operand_form& form);

/// The layout of the call's one output.
axisfold::strided output_layout(const harness::call& what, const operand_form& form);

/// `operand` is the memory that operand_elements() asks for. Throws for a form that is not compiled.
void run_with_operands(const harness::call& what, const operand_form& form, const harness::operands& memory,
                       const void* operand, cudaStream_t stream);

}  // namespace bench
