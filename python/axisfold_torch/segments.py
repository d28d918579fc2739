"""Reductions over segments: lines of any lengths that lie end to end along one dimension."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from ._extension import operators
from ._gradients import SEGMENT_REDUCTIONS
from ._routing import has_kernels, is_plain


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """torch.segment_reduce. The kernels clamp lengths that do not add up, where PyTorch would wait to check them."""
    bounds = lengths if offsets is None else offsets
    is_usual = initial is None and indices is None and reduce in SEGMENT_REDUCTIONS and axis == 0
    if bounds is None or not (is_usual and has_kernels(data) and is_plain(bounds) and bounds.dim() == 1):
        return torch.segment_reduce(
            data, reduce, lengths=lengths, indices=indices, offsets=offsets, axis=axis, unsafe=unsafe, initial=initial
        )
    if offsets is None:
        offsets = functional.pad(bounds.cumsum(0), (1, 0))
    result = operators().segment_reduce(data, offsets, 0, SEGMENT_REDUCTIONS[reduce])
    if reduce in ("sum", "mean"):
        return result
    has_elements = (offsets.clamp(0, data.size(0)).diff() > 0).view([-1] + [1] * (data.dim() - 1))
    return result.where(has_elements, -math.inf if reduce == "max" else math.inf)


def segment_softmax(input: Tensor, offsets: Tensor, dim: int = 0) -> Tensor:
    """The softmax of each stretch from `offsets[i]` up to `offsets[i + 1]`. Elements outside all of them get 0."""
    if has_kernels(input):
        return operators().segment_softmax(input, offsets, dim)
    rows = input.movedim(dim, 0)
    ends_before = torch.searchsorted(offsets.contiguous(), torch.arange(len(rows), device=rows.device), right=True)
    places = ends_before.view([-1] + [1] * (rows.dim() - 1)).expand(rows.shape)
    is_inside = (places > 0) & (places < len(offsets))
    rows = rows.where(is_inside, 0)
    nothing = rows.new_zeros(len(offsets) + 1, *rows.shape[1:])
    weights = (
        rows - nothing.scatter_reduce(0, places, rows.detach(), "amax", include_self=False).gather(0, places)
    ).exp()
    return (weights / nothing.scatter_add(0, places, weights).gather(0, places)).where(is_inside, 0).movedim(0, dim)
