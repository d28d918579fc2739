#include "call.hpp"

#include <sstream>
#include <stdexcept>

#include "rms.hpp"

namespace harness {
namespace {

template <class Numbers>
std::string joined(const Numbers& numbers, const char* separator) {
  std::string text;
  for (const auto number : numbers) text += (text.empty() ? "" : separator) + std::to_string(number);
  return text;
}

namespace detail = axisfold::detail;

template <class Call, class... Roles>
op_facts facts_from(const Call& described, detail::type_list<Roles...> /*outputs*/) {
  using options = typename Call::options;
  constexpr int indices = detail::count_of<detail::index_role, Roles...> + detail::count_of<detail::key_role, Roles...>;
  op_facts facts{described.name,
                 Call::kind,
                 int{sizeof...(Roles)} - indices,
                 indices,
                 options::template allows<detail::skip_nan_tag>,
                 options::template allows<detail::last_tie_tag>,
                 options::template allows<axisfold::scale>,
                 options::template allows<axisfold::index_offset>,
                 options::template allows<axisfold::correction>,
                 {}};
  for (std::size_t i = 0; i < type_names.size(); ++i) {
    facts.takes_element.at(i) =
        visit_type(static_cast<type>(i), [](auto zero) { return is_compiled_for<Call, decltype(zero)>; });
  }
  return facts;
}

}  // namespace

const op_facts& facts_of(op operation) {
#define FACTS(name) facts_from(described::name, decltype(described::name)::outputs{}),
  static const std::array all = {HARNESS_EACH_OP(FACTS)};
#undef FACTS
  return all.at(static_cast<std::size_t>(operation));
}

axisfold::detail::view call::view() const {
  if (strides.empty()) return axisfold::shape(extents);
  return axisfold::strided(extents, strides);
}

axisfold::detail::domain call::input() const {
  detail::domain checked;
  if (const auto failed = detail::check_view(facts().library_name, view(), axisfold::axes(axes), checked)) {
    throw std::invalid_argument(failed.message);
  }
  return checked;
}

int64_t call::value_count() const {
  const detail::domain all = input();
  return facts().value_outputs * (is_fused() ? all.first_along(first_axis()).size()
                                  : maps()   ? all.size()
                                             : all.lines());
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
  if (it.options.correction != 1) text << " correction " << it.options.correction;
  return text.str();
}

}  // namespace harness
