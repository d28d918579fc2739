#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "operands.hpp"

namespace bench {
namespace {

class draws {
 public:
  explicit draws(unsigned seed) : random_(seed) {}
  std::size_t below(std::size_t count) { return random_() % count; }
  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

 private:
  std::mt19937_64 random_;
};

/// Random cuts of the size's logarithm. The largest extent then takes up the rounding of the others.
std::vector<int64_t> draw_extents(double size, std::size_t rank, draws& random) {
  std::vector<double> cuts(rank - 1);
  for (double& cut : cuts) cut = random.fraction();
  cuts.insert(cuts.end(), {0, 1});
  std::sort(cuts.begin(), cuts.end());
  std::vector<int64_t> extents;
  double product = 1;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    extents.push_back(std::llround(std::pow(size, cuts[i] - cuts[i - 1])));
    product *= static_cast<double>(extents.back());
  }
  int64_t& largest = *std::max_element(extents.begin(), extents.end());
  largest = std::llround(static_cast<double>(largest) * size / product);
  return extents;
}

enum class view_kind : std::uint8_t { permuted, sliced, stepped, broadcast, flipped, count };

/// A view of a dense tensor, in which one axis is treated as `kind` says, or all are permuted.
std::vector<int64_t> draw_strides(const std::vector<int64_t>& extents, view_kind kind, draws& random) {
  std::vector<std::size_t> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (std::size_t i = order.size() - 1; i > 0 && kind == view_kind::permuted; --i) {
    std::swap(order[i], order[random.below(i + 1)]);
  }
  const std::size_t special = random.below(extents.size());
  std::vector<int64_t> strides(extents.size());
  int64_t stride = 1;
  for (const std::size_t axis : order) {
    const auto is = [&](view_kind which) { return axis == special && kind == which; };
    if (is(view_kind::stepped)) stride *= 2;
    strides[axis] = is(view_kind::broadcast) ? 0 : is(view_kind::flipped) ? -stride : stride;
    const int64_t margin = is(view_kind::sliced)
                               ? 1 + static_cast<int64_t>(random.fraction() * static_cast<double>(extents[axis]) / 4)
                               : 0;
    if (!is(view_kind::broadcast)) stride *= extents[axis] + margin;
  }
  return strides;
}

/// Half of the biases and masks are broadcast along one axis, and a quarter of all operands are misaligned.
void draw_operands(workload& it, draws& random) {
  operand_form& form = it.operands;
  const auto& extents = it.what.extents;
  if (form.kind == operand_kind::none) {
    const bool drops_last = !it.what.maps() && it.what.input().reduced[extents.size() - 1];
    const int64_t width = extents[extents.size() - (drops_last ? 2 : 1)];
    form.output_pitch = width + 1 + static_cast<int64_t>(random.fraction() * static_cast<double>(width) / 4);
    return;
  }
  form.shift = random.below(4) == 0 ? 1 : 0;
  if (form.kind >= operand_kind::bit_mask || random.below(2) == 0) return;
  form.extents = extents;
  form.extents[random.below(extents.size())] = 1;
}

}  // namespace

std::vector<workload> random_workloads(const population& among, int count, unsigned seed) {
  draws random(seed);
  std::vector<workload> all;
  while (static_cast<int>(all.size()) < count) {
    workload it{"shape_" + std::to_string(all.size()), {}};
    it.is_one_of_many = true;
    harness::call& what = it.what;
    what.operation = among.operations[all.size() % among.operations.size()];
    what.element = static_cast<harness::type>(random.below(harness::type_names.size()));
    if (among.operands) {
      const compiled_form& form = compiled_forms[all.size() % compiled_forms.size()];
      what.operation = form.operation;
      what.element = form.element;
      it.operands.kind = form.kind;
    }
    if (among.topk) {
      what.operation = harness::op::max_with_index;
      what.element = std::array{harness::type::f32, harness::type::f16, harness::type::bf16}.at(random.below(3));
      it.operands.call = typed_call::topk;
    }
    if (!what.takes_element()) continue;

    const double bytes = among.least_bytes * std::pow(among.most_bytes / among.least_bytes, random.fraction());
    const std::size_t rank = random.below(3) + (what.is_fused() ? 3 : 2);
    what.extents = draw_extents(bytes / static_cast<double>(size_of(what.element)), rank, random);
    const std::size_t axis = random.below(rank);
    what.axes = {static_cast<int>(axis)};
    if (what.is_fused() || (among.two_axes && !among.topk && random.below(among.views ? 3 : 2) == 0)) {
      what.axes.push_back(static_cast<int>((axis + 1 + random.below(rank - 1)) % rank));
    }
    if (among.views && random.below(2) == 0) {
      what.strides = draw_strides(
          what.extents, static_cast<view_kind>(random.below(static_cast<std::size_t>(view_kind::count))), random);
    }
    if (among.operands) draw_operands(it, random);
    if (among.topk) {
      const double most = std::min(static_cast<double>(what.extents[axis]), 4096.0);
      it.operands.k = std::llround(std::pow(most, random.fraction()));
    }
    all.push_back(it);
  }
  return all;
}

}  // namespace bench
