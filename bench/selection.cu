#include <axisfold/axisfold.cuh>

#include "typed_calls.hpp"

namespace bench {
namespace {

namespace af = axisfold;
using bf16 = __nv_bfloat16;

template <class T, class Value>
harness::device_array<T> for_each_line(int64_t lines, Value value) {
  std::vector<T> values;
  values.reserve(static_cast<std::size_t>(lines));
  for (int64_t line = 0; line < lines; ++line) values.push_back(static_cast<T>(value(line)));
  return harness::device_array<T>(values);
}

template <class... Options>
void topk_log_softmax(const typed_arguments& given, const Options&... options) {
  const auto into = [&](auto* logprobs) {
    af::topk_log_softmax(given.x<bf16>(), logprobs, given.indices(), given.what.view(), af::axes(given.what.axes),
                         given.form.k, given.stream, given.what.options, options...);
  };
  given.what.float_output ? into(given.values<float>()) : into(given.values<bf16>());
}

template <class Call>
void with_filters(const typed_arguments& given, Call call) {
  const line_inputs& lines = given.lines;
  if (!given.form.has_line_filters) return call(af::top_k{given.form.top_k}, af::top_p{given.form.top_p});
  call(af::top_k{lines.varied_top_k.data()}, af::top_p{lines.top_p.data()}, af::min_p{lines.min_p.data()});
}

/// The tokens follow the indices of the most likely ones.
void decode(const typed_arguments& given) {
  const af::bit_mask grammar{static_cast<const int*>(given.operand)};
  const line_inputs& lines = given.lines;
  af::sample(given.x<bf16>(), lines.uniforms.data(), given.indices() + given.what.input().lines() * given.form.k,
             given.what.view(), af::axes(given.what.axes), given.stream, given.what.options, grammar,
             af::line_scales{lines.scales.data()}, af::top_k{lines.top_k.data()}, af::top_p{lines.top_p.data()});
  topk_log_softmax(given, grammar);
}

}  // namespace

line_inputs::line_inputs(int64_t lines, int64_t length, const operand_form& form)
    : uniforms(for_each_line<float>(
          lines, [](int64_t line) { return static_cast<double>((line + 1) * 2654435761 % 65521) / 65521; })),
      scales(for_each_line<float>(
          lines, [](int64_t line) { return line % 4 == 3 ? INFINITY : static_cast<float>(1 + line % 4); })),
      top_k(for_each_line<int>(lines, [](int64_t line) { return 50 - line % 3 * 15; })),
      varied_top_k(for_each_line<int>(lines, [](int64_t line) { return std::array{0, 50, 1000, 20000}.at(line % 4); })),
      top_p(for_each_line<float>(lines, [](int64_t line) { return line % 2 == 0 ? 0.9 : 0.95; })),
      min_p(for_each_line<float>(lines, [](int64_t line) { return line % 3 == 0 ? 0.01 : 0; })),
      targets(for_each_line<int64_t>(lines, [&](int64_t line) { return line * 2654435761 % length; })),
      class_weights(
          for_each_line<float>(form.has_class_weights ? length : 0, [](int64_t place) { return 1 + place % 3; })),
      parts(std::vector<char>(af::part_bytes(form.ranks * lines))) {}

void run_selection(const typed_arguments& given) {
  const harness::call& what = given.what;
  const operand_form& form = given.form;
  if (form.call == typed_call::topk) {
    given.for_element<float, __half, bf16>([&](auto zero) {
      using T = decltype(zero);
      af::topk(given.x<T>(), given.values<T>(), given.indices(), what.view(), af::axes(what.axes), form.k, given.stream,
               what.options);
    });
  } else if (form.call == typed_call::sample) {
    given.for_element<float, bf16>([&](auto zero) {
      with_filters(given, [&](const auto&... filters) {
        af::sample(given.x<decltype(zero)>(), given.lines.uniforms.data(), given.indices(), what.view(),
                   af::axes(what.axes), given.stream, what.options, filters...);
      });
    });
  } else if (form.call == typed_call::filtered_softmax) {
    given.for_element<bf16>([&](bf16 /*zero*/) {
      with_filters(given, [&](const auto&... filters) {
        af::softmax(given.x<bf16>(), given.values<bf16>(), what.view(), af::axes(what.axes), given.stream, what.options,
                    filters...);
      });
    });
  } else {
    given.for_element<bf16>(
        [&](bf16 /*zero*/) { form.call == typed_call::decode ? decode(given) : topk_log_softmax(given); });
  }
}

void run_batch_invariant(const typed_arguments& given) {
  const harness::call& what = given.what;
  given.for_element<bf16>([&](bf16 /*zero*/) {
    const auto* x = given.x<bf16>();
    auto* y = given.values<bf16>();
    if (what.operation == harness::op::log_softmax) {
      af::log_softmax(x, y, what.view(), af::axes(what.axes), given.stream, what.options, af::batch_invariant);
    } else if (what.operation == harness::op::sum) {
      af::sum(x, y, what.view(), af::axes(what.axes), given.stream, what.options, af::batch_invariant);
    } else {
      throw std::invalid_argument(
          "the benchmark has batch_invariant for log_softmax, sum, topk_log_softmax and sample");
    }
  });
}

}  // namespace bench
