// Several outputs, each with a type and strides of its own, which kernels write as if they were one array.
//
// One count addresses them all: a line's number, or an element's offset in the layout that the kernel walks.
#pragma once

#include <axisfold/detail/contract/check_results.hpp>
#include <axisfold/detail/device/convert.cuh>
#include <axisfold/detail/layout/operand_layout.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Out>
class counted_output {
 public:
  /// The count runs row-major through `elements`.
  counted_output(Out* data, const domain& elements) : data_(data), places_(elements.reducing_all()) {}

  /// Whether the elements from that count on take no more than aligned, whole stores.
  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE bool is_aligned_at(int64_t first) const {
    return data_ == nullptr || is_whole<Size>(first, data_ + places_.of_index(first));
  }

  template <class Batch>
  AXISFOLD_DEVICE void store(int64_t first, Batch values) const {
    if (data_ == nullptr) return;
    Out* start = data_ + places_.of_index(first);
    if (Batch::size == 1 || is_whole<Batch::size>(first, start)) {
      store_batch(start, values);
    } else if constexpr (Batch::size > 1) {
      AXISFOLD_NO_UNROLL
      for (int i = 0; i < Batch::size; ++i, shift_in(values, values[0])) data_[places_.of_index(first + i)] = values[0];
    }
  }

 private:
  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE bool is_whole(int64_t first, const Out* start) const {
    return places_.index_step == 1 && places_.has_even_steps(first, first + Size - 1) && is_aligned<Size>(start);
  }

  Out* data_;
  operand_layout<> places_;
};

template <>
class counted_output<skipped> {
 public:
  counted_output(skipped* /*data*/, const domain& /*elements*/) {}

  template <int Size>
  AXISFOLD_DEVICE static bool is_aligned_at(int64_t /*first*/) {
    return true;
  }
  template <class Batch>
  AXISFOLD_DEVICE static void store(int64_t /*first*/, const Batch& /*values*/) {}
};

/// What stands for a pointer into an output_set, and for the element that it points to.
template <class Set>
struct set_pointer {
  const Set* outputs;  ///< It stays in the kernel's argument.
  int64_t count;

  AXISFOLD_DEVICE set_pointer operator+(int64_t more) const { return {outputs, count + more}; }
  AXISFOLD_DEVICE void operator+=(int64_t more) { count += more; }
  AXISFOLD_DEVICE set_pointer operator[](int64_t i) const { return *this + i; }
  AXISFOLD_DEVICE set_pointer operator*() const { return *this; }

  // NOLINTNEXTLINE(misc-unconventional-assign-operator): it writes through the pointer.
  AXISFOLD_DEVICE void operator=(const typename Set::values& values) const {
    outputs->store(count, batch_of_one(values));
  }
};

template <int Size, class Set>
AXISFOLD_DEVICE bool is_aligned(const set_pointer<Set>& first) {
  return first.outputs->template is_aligned_at<Size>(first.count);
}

/// Unlike a plain pointer, it need not be aligned.
template <class Set, class Batch>
AXISFOLD_DEVICE void store_batch(const set_pointer<Set>& first, const Batch& values) {
  first.outputs->store(first.count, values);
}

/// `Pointers` is a pack.
template <class Pointers>
class output_set;

template <std::size_t... Places, class... Outs>
class output_set<members<std::index_sequence<Places...>, Outs*...>> {
 public:
  using values = pack<Outs...>;
  static constexpr int widest_bytes = [] {
    int widest = 1;
    ((widest = greater<int>(widest, sizeof(Outs))), ...);
    return widest;
  }();

  /// `elements_of(place)` is the domain of that output.
  template <class ElementsOf>
  output_set([[maybe_unused]] const pack<Outs*...>& pointers, [[maybe_unused]] ElementsOf elements_of)
      : outputs_{{{member_at<Places>(pointers), elements_of(Places)}}...} {}

  AXISFOLD_DEVICE set_pointer<output_set> operator+(int64_t count) const { return {this, count}; }

  /// The members of value(0), value(1) and so on, each converted for its output.
  template <int Size, class Value>
  AXISFOLD_DEVICE static batch<values, Size> convert_each(Value value) {
    const auto members_of = [&](int i) { return members_for<Outs...>(value(i)); };
    const auto given = plain_batch<decltype(members_of(0)), Size>::of(members_of);
    const auto converted = member_pack(convert_member<Places, Outs>(given)...);
    return batch<values, Size>::of([&](int i) { return member_pack(member_at<Places>(converted)[i]...); });
  }

  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE bool is_aligned_at(int64_t first) const {
    return (member_at<Places>(outputs_).template is_aligned_at<Size>(first) && ...);
  }

  template <class Batch>
  AXISFOLD_DEVICE void store(int64_t first, const Batch& all) const {
    (member_at<Places>(outputs_).store(first, convert_member<Places, Outs>(all)), ...);
  }

  template <class Result>
  AXISFOLD_DEVICE void write([[maybe_unused]] int64_t count, [[maybe_unused]] const Result& result) const {
    if constexpr (sizeof...(Outs) > 0) store(count, batch_of_one(members_for<Outs...>(result)));
  }

 private:
  template <std::size_t Place, class Out, class Batch>
  AXISFOLD_DEVICE static batch<Out, Batch::size> convert_member(const Batch& all) {
    return convert_batch<Out, Batch::size>([&](int i) { return member_at<Place>(all[i]); });
  }

  pack<counted_output<Outs>...> outputs_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
