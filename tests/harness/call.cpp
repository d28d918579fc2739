#include "call.hpp"

#include <sstream>

namespace harness {
namespace {

template <class Numbers>
std::string joined(const Numbers& numbers, const char* separator) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : separator) + std::to_string(number);
  return text;
}

}  // namespace

axisfold::detail::view call::view() const {
  if (strides.empty()) return axisfold::shape(extents);
  return axisfold::strided(extents, strides);
}

axisfold::detail::tensor call::input() const {
  return axisfold::detail::check_view(op_names.at(static_cast<std::size_t>(operation)), view(), axisfold::axes(axes));
}

int64_t call::value_count() const {
  if (!has_values()) return 0;
  const auto tensor = input();
  if (is_fused()) return tensor.first_along(axisfold::detail::check_axis("", view(), axes[0])).size();
  return is_softmax() ? tensor.size() : tensor.lines();
}

std::string to_string(const call& it) {
  std::ostringstream text;
  text << op_names.at(static_cast<std::size_t>(it.operation)) << ' '
       << type_names.at(static_cast<std::size_t>(it.element)) << ' ' << joined(it.extents, "x") << " axis "
       << joined(it.axes, ",");
  if (!it.strides.empty()) text << " strides " << joined(it.strides, ",");
  if (it.float_output) text << " to f32";
  if (it.narrow_index) text << " i32 index";
  if (it.options.skip_nan) text << " skip_nan";
  if (it.options.last_tie) text << " last_tie";
  if (it.options.scale != 1) text << " scale " << it.options.scale;
  return text.str();
}

}  // namespace harness
