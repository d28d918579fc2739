// The options that may follow a call's stream, in any order. Plain C++.
//
// One that is repeated, or does not apply to the call, is a compile error.
#pragma once

#include <axisfold/detail/element.hpp>
#include <axisfold/layout.hpp>
#include <cstddef>

struct CUstream_st;  // NOLINT(readability-identifier-naming): a cudaStream_t points to this.

namespace axisfold {
namespace detail {

/// The base of every option. It explains the mistake where one stands in the stream's place.
struct option {
  template <class Stream, std::enable_if_t<std::is_same_v<Stream, CUstream_st>, int> = 0>
  operator Stream*() const {
    static_assert(!std::is_same_v<Stream, CUstream_st>,
                  "axisfold: options follow the stream; put a stream, or nullptr, before them");
    return nullptr;
  }
};

struct block_per_output_tag : option {};
struct thread_per_output_tag : option {};
struct skip_nan_tag : option {};
struct last_tie_tag : option {};
struct nothrow_tag : option {};
struct no_launch_overlap_tag : option {};
struct smallest_tag : option {};
struct renormalize_tag : option {};
struct batch_invariant_tag : option {};

}  // namespace detail

/// The two textbook kernels, for any call and shape. Without either, a call picks the fastest plan.
namespace strategy {

/// One block per line; in a fused call, per softmax line.
inline constexpr detail::block_per_output_tag block_per_output{};
/// One thread per line; in a fused call, per softmax line.
inline constexpr detail::thread_per_output_tag thread_per_output{};

}  // namespace strategy

/// Order-based calls and keys: NaNs are passed over. A line of nothing else gives index -1 and value NaN.
inline constexpr detail::skip_nan_tag skip_nan{};

/// Order-based calls that return an index: the highest index wins among ties, and among NaNs.
inline constexpr detail::last_tie_tag last_tie{};

/// Any device call: it returns a status and throws nothing, so its file can be compiled with -fno-exceptions.
inline constexpr detail::nothrow_tag nothrow{};

/// Any call: its kernels start only when the stream's earlier ones have ended, so a captured graph has ordinary edges.
inline constexpr detail::no_launch_overlap_tag no_launch_overlap{};

/// topk: the least elements win. NaN still counts as the greatest, and so comes last.
inline constexpr detail::smallest_tag smallest{};

/// topk_softmax and topk_log_softmax: the softmax is over the k winners alone.
inline constexpr detail::renormalize_tag renormalize{};

/// Any call but the order-based ones, the keys and the fused ones, along one contiguous axis: a line's result has the
/// same bits whatever the other lines, their number, its place among them, its alignment and the workspace.
inline constexpr detail::batch_invariant_tag batch_invariant{};

inline namespace AXISFOLD_THIS_VERSION {

/// The size of a workspace that lets any call take its fastest plan.
constexpr std::size_t workspace_bytes() { return std::size_t{32} << 20; }

}  // namespace AXISFOLD_THIS_VERSION

/// Device memory for a call's scratch, so that it allocates nothing. Any contents, alignment and size will do, 0 too:
/// the call picks a plan that fits. The memory is the call's until it completes, graph replays included.
struct workspace : detail::option {
  template <class Size, detail::if_integer<Size> = 0>
  workspace(void* memory, Size bytes) : memory(memory), bytes(static_cast<std::size_t>(bytes)) {}

  void* memory;
  std::size_t bytes;
};

/// How much of each line counts: one signed 32- or 64-bit integer per line, on the device, in row-major order of the
/// kept axes, clamped to 0..extent. The rest of a line has no effect and gets probability 0 (log-probability -inf).
/// Length 0 gives index -1, value NaN (integers: 0) and logsumexp -inf. For one reduced axis, and no fused call.
struct lengths : detail::option {
  template <class Length>
  explicit lengths(const Length* per_line) : per_line(per_line), element_bytes(sizeof(Length)) {
    static_assert(detail::is_index<Length>, "axisfold: lengths are signed 32- or 64-bit integers");
  }

  const void* per_line;
  int element_bytes;
};

/// Cuts the one reduced axis into `count` lines, of which line i runs from `offsets[i]` up to `offsets[i + 1]`. The
/// offsets are count + 1 signed 32- or 64-bit integers on the device, in rising order, and are clamped to 0..extent. An
/// output with a value for each line has `count` in the axis's place, and an index is a position on the whole axis. An
/// empty segment gives the results of length 0, and elements outside all segments are treated as those that `lengths`
/// removes.
struct segments : detail::option {
  template <class Offset>
  segments(const Offset* offsets, std::int64_t count) : offsets(offsets), element_bytes(sizeof(Offset)), count(count) {
    static_assert(detail::is_index<Offset>, "axisfold: the offsets of segments are signed 32- or 64-bit integers");
  }

  const void* offsets;
  int element_bytes;
  std::int64_t count;
};

/// The softmax family and the fused calls: the result for `factor * x`. The factor is finite and positive.
struct scale : detail::option {
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  constexpr explicit scale(Number factor) : factor(static_cast<double>(factor)) {}

  double factor;
};

/// The softmax family: a scale for each line, on the device, laid out as `lengths`.
/// One that is not finite and positive makes its line's results NaN; an index stays argmax's.
struct line_scales : detail::option {
  constexpr explicit line_scales(const float* per_line) : per_line(per_line) {}

  const float* per_line;
};

/// var_mean: the variance divides by the line's count less this. It is 1 by default, and 0 for a population's.
struct correction : detail::option {
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  constexpr explicit correction(Number count) : count(static_cast<double>(count)) {}

  double count;
};

/// The norms: it is added to the mean square or the variance. It is finite and not negative, and 1e-5 by default.
struct epsilon : detail::option {
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  constexpr explicit epsilon(Number term) : term(static_cast<double>(term)) {}

  double term;
};

/// cross_entropy: a line with this target has loss and gradient 0. It is -100 by default.
struct ignore_index : detail::integer, detail::option {
  constexpr explicit ignore_index(integer target) : integer(target) {}
};

/// cross_entropy: this share of the target's weight, from 0 to 1, is spread evenly over the classes that count.
struct label_smoothing : detail::option {
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  constexpr explicit label_smoothing(Number share) : share(static_cast<double>(share)) {}

  double share;
};

/// cross_entropy: PyTorch's `weight`, with a number for each class, on the device. They are float, or have the
/// logits' type. A bias makes 16-bit logits float.
template <class T>
struct class_weights : detail::option {
  constexpr explicit class_weights(const T* per_class) : per_class(per_class) {}

  const T* per_class;
};

/// Keys: the index of the shard's first element. It is not negative, and offset + extent < 2^31.
struct index_offset : detail::integer, detail::option {
  constexpr explicit index_offset(integer offset) : integer(offset) {}
};

}  // namespace axisfold
