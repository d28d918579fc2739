"""cross_entropy over classes that are split across the ranks of a torch.distributed group."""

from typing import Any

import torch
from torch import Tensor, distributed

from ._extension import operators
from ._routing import real_type

IGNORED = torch.iinfo(torch.int64).min  # No target that counts from a rank's first class can equal this.


def _gathered(row: Tensor, group: Any) -> Tensor:
    rows = row.new_empty(distributed.get_world_size(group), *row.shape[1:])
    distributed.all_gather_into_tensor(rows, row, group=group)
    return rows


class _FromParts(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        logits: Tensor,
        target: Tensor,
        weight: Tensor | None,
        smoothing: float,
        parts: Tensor,
        inplace: bool,
    ) -> Tensor:
        if inplace:
            torch.autograd.graph.increment_version(logits)
        context.save_for_backward(logits, target, weight, parts)
        context.smoothing, context.inplace = smoothing, inplace
        return operators()._cross_entropy_of_parts(logits, target, weight, IGNORED, smoothing, parts)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        logits, target, weight, parts = context.saved_tensors
        arguments = logits, target, weight, IGNORED, context.smoothing, parts, incoming, None
        if not context.inplace:
            return operators()._cross_entropy_backward(*arguments), None, None, None, None, None
        operators()._cross_entropy_backward_(*arguments)
        torch.autograd.graph.increment_version(logits)
        return logits.detach(), None, None, None, None, None


def split_losses(
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    smoothing: float,
    inplace: bool,
    group: Any,
    first_class: int | None,
) -> tuple[Tensor, Tensor]:
    """Each line's loss and weight, which are the same on all ranks. The host waits for nothing."""
    classes = logits.size(min(1, target.dim()))
    if first_class is None:
        first_class = _gathered(target.new_full((1,), classes), group)[: distributed.get_rank(group)].sum()
    weights = counts = target != ignore_index
    own = (target - first_class).clamp(-1, classes).where(counts, IGNORED)
    if weight is not None:
        weights = torch.nn.functional.pad(weight, (1, 1)).take(own.clamp(min=-1) + 1)
        distributed.all_reduce(weights, group=group)
    elif smoothing != 0:
        weight = logits.new_ones(classes, dtype=real_type(logits))

    parts = _gathered(operators()._cross_entropy_part(logits.detach(), own, weight, IGNORED, smoothing), group)
    overwrites = inplace and logits.requires_grad and torch.is_grad_enabled()
    return _FromParts.apply(logits, own, weight, smoothing, parts, overwrites), weights
