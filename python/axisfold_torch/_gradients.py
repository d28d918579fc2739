"""The rules for autograd that are not in the extension. Each is made of differentiable steps."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._routing import real_type

SEGMENT_REDUCTIONS = {"sum": 0, "mean": 1, "max": 2, "min": 3}


def kept_shape(shape: Sequence[int], dims: Sequence[int]) -> list[int]:
    """That of a reduction with keepdim. No dimensions stand for all."""
    return [1 if not dims or i in dims or i - len(shape) in dims else size for i, size in enumerate(shape)]


def count_along(shape: Sequence[int], dims: Sequence[int]) -> int:
    return math.prod([size for i, size in enumerate(shape) if not dims or i in dims or i - len(shape) in dims])


def _register(name: str, rule: Callable[..., Any], saves: Callable[..., Sequence[Tensor | None]]) -> None:
    """`saves(output, arguments...)` picks what `rule(context, saved tensors..., incoming gradients...)` needs.

    The rule returns the input's gradient, or those of the first few arguments. The context has the input's `shape`, and
    the `arguments` after it, without their tensors.
    """

    def prepare(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.shape = inputs[0].shape
        ctx.arguments = [None if isinstance(each, Tensor) else each for each in inputs[1:]]
        ctx.save_for_backward(*saves(output, *inputs))

    def backward(ctx: Any, *incoming: Tensor) -> tuple[Tensor | None, ...]:
        found = rule(ctx, *ctx.saved_tensors, *incoming)
        gradients = found if isinstance(found, tuple) else (found,)
        return *gradients, *[None] * (1 + len(ctx.arguments) - len(gradients))

    torch.library.register_autograd(f"axisfold::{name}", backward, setup_context=prepare)


def _kept(context: Any, result: Tensor) -> Tensor:
    """For an operator whose dimensions follow its input."""
    dims = context.arguments[0]
    return result.reshape(kept_shape(context.shape, dims if isinstance(dims, Sequence) else [dims]))


def _scattered(context: Any, dim: int, index: Tensor, values: Tensor) -> Tensor:
    return values.new_zeros(context.shape).scatter(dim, index, values)


def _of_winner(context: Any, index: Tensor, incoming: Tensor, _: Any) -> Tensor:
    return _scattered(context, context.arguments[0], _kept(context, index), _kept(context, incoming))


def _of_range(
    context: Any, x: Tensor, least: Tensor, greatest: Tensor, of_least: Tensor, of_greatest: Tensor
) -> Tensor:
    def shared_by_ties(extreme: Tensor, incoming: Tensor) -> Tensor:
        wins = x == _kept(context, extreme)
        return wins * (_kept(context, incoming) / wins.sum(context.arguments[0], keepdim=True))

    return shared_by_ties(least, of_least) + shared_by_ties(greatest, of_greatest)


def _of_sum(context: Any, incoming: Tensor) -> Tensor:
    return _kept(context, incoming).expand(context.shape)


def _of_mean(context: Any, incoming: Tensor) -> Tensor:
    return _of_sum(context, incoming / count_along(context.shape, context.arguments[0]))


def _of_moments(context: Any, x: Tensor, mean: Tensor, of_variance: Tensor, of_mean: Tensor) -> Tensor:
    dims, _, correction = context.arguments
    slope = _kept(context, of_variance) * 2 / (count_along(context.shape, dims) - correction)
    return torch.addcmul(_of_mean(context, of_mean), slope, x - _kept(context, mean))


def _through_softmax(y: Tensor, incoming: Tensor, dim: int, logarithmic: bool, scale: float) -> Tensor:
    """A backward pass that is itself recorded takes PyTorch's differentiable formula."""
    name = "_log_softmax_backward" if logarithmic else "_softmax_backward"
    if torch.is_grad_enabled():
        return getattr(torch, name + "_data")(incoming, y, dim, y.dtype) * scale
    return getattr(torch.ops.axisfold, name)(y, incoming, dim, y.dtype, scale)


def _register_with_terms(name: str, logarithmic: bool) -> None:
    def rule(context: Any, y: Tensor, bias: Tensor | None, mask: Tensor | None, incoming: Tensor) -> Any:
        (dim,), scale, *_ = context.arguments
        if logarithmic and mask is not None:
            incoming = incoming.where(mask, 0)
        if bias is None or not context.needs_input_grad[3]:
            return _through_softmax(y, incoming, dim, logarithmic, scale)
        of_logits = _through_softmax(y, incoming, dim, logarithmic, 1.0)
        return of_logits * scale, None, None, of_logits.sum_to_size(bias.shape)

    _register(name, rule, lambda y, x, dims, scale, bias, mask: (y, bias, mask))


def _of_logsumexp(
    context: Any, x: Tensor, bias: Tensor | None, mask: Tensor | None, y: Tensor, incoming: Tensor
) -> Any:
    scale = context.arguments[1]
    gaps = (x * scale if bias is None else torch.add(bias, x, alpha=scale)) - y
    of_logits = incoming * (gaps if mask is None else gaps.where(mask, -math.inf)).exp()
    return of_logits * scale, None, None, None if bias is None else of_logits.sum_to_size(bias.shape)


def _of_filtered(context: Any, y: Tensor, incoming: Tensor) -> Tensor:
    dim, logarithmic, scale, *_ = context.arguments
    return _through_softmax(y, incoming.where(y != -math.inf, 0) if logarithmic else incoming, dim, logarithmic, scale)


def _of_winners(context: Any, x: Tensor | None, y: Tensor, index: Tensor, incoming: Tensor, _: Any) -> Tensor:
    """The input is saved only where the softmax is over the whole line."""
    is_topk = len(context.arguments) > 2
    dim, scale, logarithmic = context.arguments[1:4] if is_topk else (*context.arguments, True)
    of_logarithms = scale * (incoming if logarithmic else incoming * y)
    total = of_logarithms.sum(dim, keepdim=True)
    if x is None:
        return _scattered(context, dim, index, of_logarithms - total * (y.exp() if logarithmic else y))
    return (-total * (x * scale).softmax(dim)).scatter_add(dim, index, of_logarithms)


def _spread(per_segment: Tensor, offsets: Tensor, dim: int, length: int) -> Tensor:
    """Gives each element its segment's value, and 0 outside all segments."""
    ends_before = torch.searchsorted(offsets.contiguous(), torch.arange(length, device=offsets.device), right=True)
    nothing = per_segment.new_zeros(kept_shape(per_segment.shape, [dim]))
    return torch.cat([nothing, per_segment, nothing], dim).index_select(dim, ends_before)


def _of_segments(context: Any, x: Tensor | None, y: Tensor | None, offsets: Tensor, incoming: Tensor) -> Tensor:
    _, dim, reduction = context.arguments
    length = context.shape[dim]
    if x is not None and y is not None:  # Ties share the gradient evenly.
        wins = (x == _spread(y.detach(), offsets, dim, length)).to(real_type(x))
        ties = torch.ops.axisfold.segment_reduce(wins, offsets, dim, SEGMENT_REDUCTIONS["sum"])
        return (wins * _spread(incoming / ties.clamp(min=1), offsets, dim, length)).to(x.dtype)
    if reduction == SEGMENT_REDUCTIONS["mean"]:
        counts = offsets.clamp(0, length).diff().clamp(min=1)
        incoming = (incoming.movedim(dim, -1) / counts).movedim(-1, dim)
    return _spread(incoming, offsets, dim, length)


def _of_segment_softmax(context: Any, y: Tensor, offsets: Tensor, incoming: Tensor) -> Tensor:
    dim = context.arguments[1]
    sums = torch.ops.axisfold.segment_reduce(y * incoming, offsets, dim, SEGMENT_REDUCTIONS["sum"])
    return y * (incoming - _spread(sums, offsets, dim, context.shape[dim]))


def register_all() -> None:
    _register("max", _of_winner, lambda output, *_: output[1:])
    _register("min", _of_winner, lambda output, *_: output[1:])
    _register("aminmax", _of_range, lambda output, x, *_: (x, *output))
    _register("sum", _of_sum, lambda *_: ())
    _register("mean", _of_mean, lambda *_: ())
    _register("var_mean", _of_moments, lambda output, x, *_: (x, output[1]))
    _register_with_terms("softmax_with", logarithmic=False)
    _register_with_terms("log_softmax_with", logarithmic=True)
    _register("logsumexp_with", _of_logsumexp, lambda y, x, dims, scale, bias, mask: (x, bias, mask, y))
    _register("filtered_softmax", _of_filtered, lambda y, *_: (y,))
    _register("topk_softmax", _of_winners, lambda output, x, *rest: (None if rest[-1] else x, *output))
    _register("argmax_logprob", _of_winners, lambda output, x, *_: (x, *output))
    _register(
        "segment_reduce",
        _of_segments,
        lambda y, x, offsets, dim, kind: (
            (x, y, offsets) if kind >= SEGMENT_REDUCTIONS["max"] else (None, None, offsets)
        ),
    )
    _register("segment_softmax", _of_segment_softmax, lambda y, x, offsets, dim: (y, offsets))
