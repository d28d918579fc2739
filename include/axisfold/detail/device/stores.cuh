// Stores. One either writes a result for each line, or maps each element to an output.
#pragma once

#include <axisfold/detail/device/convert.cuh>
#include <axisfold/detail/device/operator.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Where a line's results go in a call's first output and in its second.
struct destination {
  int64_t first;
  int64_t second;
};

struct store_base {
  static constexpr bool maps = false;
  static constexpr int output_bytes = 1;  ///< Of an element's output, where it maps.
  static constexpr bool moves_vectors = true;
  static constexpr bool has_extras = false;  ///< Whether it reads operands of its own as it maps.
  static constexpr bool has_line_outputs = false;
  static constexpr bool takes_any = false;  ///< Whether it is harmless to map an element that has no output.
  /// The most fragments that wait in registers while it maps one.
  static constexpr int most_in_turn = 8;
  /// Whether an element's output depends on its index. Lines are then walked in the order of their indices.
  static constexpr bool uses_indices = false;

  /// What the store makes of a line's result, once, before it maps that line's elements.
  template <class Result>
  AXISFOLD_DEVICE static Result for_line(int64_t /*number*/, const Result& result) {
    return result;
  }

  /// An output that may hold a 64-bit word for each line until it is written, which saves scratch.
  static void* spare_words() { return nullptr; }
};

/// Converts a line's result to the output's type. `read(index)`, which it has no use for, would read the input again.
template <class Out>
struct line_store : store_base {
  Out* data;

  explicit line_store(Out* output) : data(output) {}

  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, const destination& to, Read /*read*/) const {
    data[to.first] = convert<Out>(result);
  }
};

/// Writes T, float or nothing. The choice is made at run time, so that all three share their kernels.
template <class T>
struct real_store : store_base {
  void* data;
  bool keeps_type;

  template <class Out>
  explicit real_store(Out* output) : data(output), keeps_type(std::is_same_v<Out, T>) {}

  template <class Read>
  AXISFOLD_DEVICE void write(real_of<T> result, const destination& to, Read /*read*/) const {
    if (data == nullptr) return;
    if (is_half<T> && keeps_type) {
      static_cast<T*>(data)[to.first] = convert<T>(result);
    } else {
      static_cast<real_of<T>*>(data)[to.first] = result;
    }
  }
};

template <class First, class Second>
struct pair_of {
  First first;
  Second second;
};

/// Writes the two halves of a pair_of.
template <class Store>
struct pair_store : store_base {
  Store first;
  Store second;

  template <class First, class Second>
  pair_store(First* first_output, Second* second_output) : first(first_output), second(second_output) {}

  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, const destination& to, Read read) const {
    first.write(result.first, to, read);
    second.write(result.second, {to.second, to.second}, read);
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
