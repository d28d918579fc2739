// Cuts a scene's first reduced axis into shards, and plays all their ranks in turn on one device.
#pragma once

#include <algorithm>

#include "scene.hpp"

namespace harness {

/// One rank's view of a scene.
class stretch {
 public:
  stretch(scene& it, side on, int64_t begin, int64_t end)
      : whole_(it.what().input()),
        axis_(whole_.first_reduced_axis()),
        begin_(begin),
        end_(end),
        options_(it.options(on)) {
    const auto whole_lengths = it.options(side::host).lengths;
    if (!whole_lengths) return;
    const auto* given = static_cast<const int64_t*>(whole_lengths->per_line);
    for (int64_t i = 0; i < whole_.lines(); ++i) lengths_.push_back(std::max<int64_t>(given[i], 0) - begin);
    device_lengths_ = device_array<int64_t>(lengths_);
    options_.set(axisfold::lengths{on == side::host ? lengths_.data() : device_lengths_.data()});
  }

  [[nodiscard]] int64_t begin() const { return begin_; }
  [[nodiscard]] int64_t first_index() const { return begin_ * whole_.first_along(axis_).length(); }
  [[nodiscard]] const axisfold::detail::settings& options() const { return options_; }

  [[nodiscard]] axisfold::strided view() const {
    auto own = whole_;
    own.extents[axis_] = end_ - begin_;
    return {axisfold::shape(own.extents, own.rank), axisfold::shape(own.strides, own.rank)};
  }

  /// The rank's elements of a tensor that has the scene's shape, or that broadcasts to it.
  template <class T>
  [[nodiscard]] axisfold::tensor<T> of(const axisfold::tensor<T>& all) const {
    axisfold::detail::domain own;
    REQUIRE(!axisfold::detail::check_view("", all.layout, own));
    const auto axis = static_cast<int>(axis_ - (whole_.rank - all.layout.extents.size()));
    if (axis < 0 || own.extents[axis] != whole_.extents[axis_]) return all;
    own.extents[axis] = end_ - begin_;
    return {all.data + (begin_ == end_ ? 0 : begin_ * own.strides[axis]),
            axisfold::strided{axisfold::shape(own.extents, own.rank), axisfold::shape(own.strides, own.rank)}};
  }

 private:
  axisfold::detail::domain whole_;
  int axis_;
  int64_t begin_;
  int64_t end_;
  axisfold::detail::settings options_;
  std::vector<int64_t> lengths_;
  device_array<int64_t> device_lengths_{lengths_};
};

/// Runs both steps of every rank of a random cut, by `call(side, stretch, step)`. `of_lines` are the outputs that have
/// to get the same bits on all ranks.
template <class Call, class... Outputs>
void run_in_shards(scene& it, side on, Call call, const Outputs&... of_lines) {
  const auto whole = it.what().input();
  const int64_t extent = whole.extents[whole.first_reduced_axis()];
  std::vector<int64_t> cuts = {0, extent};
  for (int64_t more = it.random().pick<int>({0, 1, 2, 6}); more > 0; --more) {
    cuts.push_back(it.random().one_in(4) ? it.random().pick(cuts) : it.random().between(0, extent));
  }
  std::sort(cuts.begin(), cuts.end());
  CAPTURE(cuts, on);

  const std::size_t ranks = cuts.size() - 1;
  const std::size_t each = axisfold::part_bytes(whole.lines());
  bytes on_host(ranks * each, 0xEE);
  const device_array<unsigned char> on_device(on_host, 8);
  const auto results = [&] { return std::vector<bytes>{of_lines.contents(on)...}; };
  const auto step_of = [&](std::size_t rank, auto step) {
    const stretch mine(it, on, cuts[rank], cuts[rank + 1]);
    call(on, mine, step({rank, ranks, mine.first_index(), on == side::host ? on_host.data() : on_device.data()}));
  };

  auto expected = results();
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    bytes others = on == side::host ? on_host : on_device.download();
    step_of(rank, [](const axisfold::shard& mine) { return axisfold::before_gather{mine}; });
    const bytes now = on == side::host ? on_host : on_device.download();
    std::copy_n(&now[rank * each], each, &others[rank * each]);
    REQUIRE((now == others && results() == expected));
  }
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    step_of(rank, [](const axisfold::shard& mine) { return axisfold::after_gather{mine}; });
    if (rank == 0) expected = results();
    REQUIRE((results() == expected));
  }
}

}  // namespace harness
