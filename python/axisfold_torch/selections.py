"""The functions that pick some of each line's elements."""

import math
from typing import Any

import torch
from torch import Tensor

from ._extension import operators
from ._logits import Setting, adjusted, beside_lines, filter_arguments, filtered, is_fixed, per_line, unspecialized
from ._routing import ORDERED, has_kernels, in_place_of, into

MOST_WINNERS = 8192  # The kernels' limit on k.


def _first_of_sort(input: Tensor, k: int, dim: int, largest: bool = True) -> tuple[Tensor, Tensor]:
    values, indices = input.sort(dim=dim, descending=largest, stable=True)
    return values.narrow(dim, 0, k).contiguous(), indices.narrow(dim, 0, k).contiguous()


@in_place_of(torch.topk, ORDERED)
def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> Any:
    """The winners are always sorted, and ties go to the lowest index. A k above 8192 takes PyTorch's stable sort."""
    found = operators().topk(input, k, dim, largest) if k <= MOST_WINNERS else _first_of_sort(input, k, dim, largest)
    if out is not None:
        found = into("topk", out[0], found[0]), into("topk", out[1], found[1])
    return torch.return_types.topk(found)


def _scaled(input: Tensor, scale: Setting, bias: Tensor | None, mask: Tensor | None) -> tuple[Tensor, Any]:
    """Logits and a scale, which is all that the kernels of a selection take."""
    if torch.is_autocast_enabled() and input.is_cuda and input.dtype != torch.float64:
        input = input.float()
    if is_fixed(scale) and bias is None and mask is None:
        return input, 1.0 if scale is None else scale
    return adjusted(input, scale, bias, mask), 1.0


def _topk_softmax(logarithmic: bool, input: Tensor, scale: float, k: int, dim: int, renormalize: bool) -> Any:
    if has_kernels(input) and k <= MOST_WINNERS:
        return torch.return_types.topk(operators().topk_softmax(input, k, dim, scale, logarithmic, renormalize))
    values, indices = _first_of_sort(input * scale, k, dim)
    logarithms = values - (values if renormalize else input * scale).logsumexp(dim, keepdim=True)
    return torch.return_types.topk((logarithms if logarithmic else logarithms.exp(), indices))


def topk_softmax(
    input: Tensor,
    k: int,
    dim: int = -1,
    *,
    renormalize: bool = False,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Any:
    """`topk(softmax(input))`, or with `renormalize` the softmax of the winners alone, with their indices."""
    return _topk_softmax(False, *_scaled(input, scale, bias, mask), k, dim, renormalize)


def topk_log_softmax(
    input: Tensor,
    k: int,
    dim: int = -1,
    *,
    renormalize: bool = False,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Any:
    """The logarithms of `topk_softmax`."""
    return _topk_softmax(True, *_scaled(input, scale, bias, mask), k, dim, renormalize)


def argmax_logprob(
    input: Tensor,
    dim: int = -1,
    keepdim: bool = False,
    *,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The index of each line's greatest logit, and its entry of the log_softmax."""
    logits, factor = _scaled(input, scale, bias, mask)
    if has_kernels(logits):
        logprob, index = operators().argmax_logprob(logits, dim, factor)
    else:
        logprob, index = _topk_softmax(True, logits, factor, 1, dim, False)
    return (index, logprob) if keepdim else (index.squeeze(dim), logprob.squeeze(dim))


def _draw(logits: Tensor, dim: int, scale: Any, uniforms: Tensor, bit_mask: Tensor | None, *filters: Setting) -> Tensor:
    """What the kernels do, in PyTorch's own operations."""
    if bit_mask is not None:
        bits = bit_mask.unsqueeze(-1) >> torch.arange(32, device=bit_mask.device) & 1
        logits = (
            logits.movedim(dim, -1).where(bits.flatten(-2)[..., : logits.size(dim)] != 0, -math.inf).movedim(-1, dim)
        )
    greatest, best = logits.detach().double().max(dim, keepdim=True)
    scale = beside_lines(scale, logits, dim)
    shares = filtered((logits.detach() - greatest) * scale, dim, *filters).softmax(dim)
    totals = shares.cumsum(dim)
    last = (totals < totals.amax(dim, keepdim=True)).sum(dim, keepdim=True)
    drawn = (totals <= beside_lines(uniforms, logits, dim).nan_to_num().clamp(min=0)).sum(dim, keepdim=True)
    index = best.where((greatest == math.inf) | (scale == math.inf), drawn.minimum(last))
    return index.where((greatest > -math.inf) & (scale > 0), -1).squeeze(dim)


def sample(
    input: Tensor,
    dim: int = -1,
    keepdim: bool = False,
    *,
    temperature: Setting = 1.0,
    top_k: Setting = None,
    top_p: Setting = None,
    min_p: Setting = None,
    bit_mask: Tensor | None = None,
    generator: torch.Generator | None = None,
    uniforms: Tensor | None = None,
) -> Tensor:
    """Draws an index from the softmax of each line of logits, after the filters top_k, top_p and min_p in that order.

    A tensor has a value for each line. A temperature of 0 is greedy. `uniforms` in [0, 1] replace the generator's.
    `bit_mask` has 32-bit words for each line, in its last dimension. A line without a distribution gives -1.
    """
    heat = unspecialized(1.0 if temperature is None else temperature, input, torch.float32)
    if not isinstance(heat, Tensor) and heat == 0:
        heat, top_k = 1.0, 1
        uniforms = input.new_zeros((), dtype=torch.float32)  # A greedy step draws nothing from the generator.
    if uniforms is None:
        lines = input.shape[: dim % max(input.dim(), 1)] + input.shape[dim % max(input.dim(), 1) + 1 :]
        uniforms = input.new_empty(lines, dtype=torch.float64).uniform_(generator=generator)
    scale = 1 / (per_line(heat, input, dim).float() if isinstance(heat, Tensor) else heat)

    if has_kernels(input):
        numbers, tensors = filter_arguments(input, dim, top_k, top_p, min_p)
        for_all, line_scales = (1.0, scale) if isinstance(scale, Tensor) else (scale, None)
        index = operators().sample(input, uniforms, dim, for_all, *numbers, line_scales, *tensors, bit_mask)
    else:
        index = _draw(input, dim, scale, uniforms, bit_mask, top_k, top_p, min_p)
    return index.unsqueeze(dim) if keepdim else index
