"""torch.nn.functional.cross_entropy."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ._extension import operators
from ._routing import has_kernels, is_plain, real_type
from ._split_loss import split_losses

REDUCTIONS = {"none": 0, "mean": 1, "sum": 2}  # PyTorch's numbers.


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    *,
    inplace: bool = False,
    group: Any = None,
    first_class: int | None = None,
) -> Tensor:
    """A target that is out of range gives NaN, where PyTorch's kernel would end the process's CUDA context.

    With `inplace`, the gradient takes the memory of the logits, so do not use those again.
    With a torch.distributed `group`, each rank has a stretch of the classes and of their `weight`, in the order of the
    ranks, and the same targets. `first_class` is where this rank's starts, and saves a collective.
    """
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
    if reduction not in REDUCTIONS:
        raise ValueError(f"{reduction} is not a valid value for reduction")
    if not _has_class_indices(input, target, weight):
        if group is not None:
            raise ValueError("with a group, cross_entropy takes CUDA logits, class indices, and a weight of their type")
        return functional.cross_entropy(
            input, target, weight, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing
        )

    to_float = torch.is_autocast_enabled()
    target = target if target.dtype == torch.int64 else target.long()
    # The compiler overwrites the logits with their gradient wherever it can, which it cannot do for our operator.
    is_compiled = torch.compiler.is_compiling() and input.requires_grad
    if group is None and not is_compiled and (weight is None or label_smoothing == 0):
        if weight is not None:
            weight = (weight.to(real_type(input)) if to_float else weight).contiguous()
        number = REDUCTIONS[reduction]
        return operators().cross_entropy(
            input, target, weight, number, ignore_index, label_smoothing, to_float, inplace
        )[0]

    weight = None if weight is None else weight.to(real_type(input)).contiguous()
    if group is None:
        losses, weights = _composed_losses(input, target, weight, ignore_index, label_smoothing)
    else:
        overwrites = inplace and not is_compiled
        losses, weights = split_losses(
            input, target, weight, ignore_index, label_smoothing, overwrites, group, first_class
        )
    loss = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / weights.sum()
    return loss if to_float else loss.to(input.dtype)


def _has_class_indices(input: Tensor, target: Tensor, weight: Tensor | None) -> bool:
    """PyTorch gets probabilities as targets, and the types and weights that it has an error for."""
    if not (has_kernels(input) and is_plain(target) and target.dtype in (torch.int64, torch.uint8)):
        return False
    if target.dim() != input.dim() - 1:
        return False
    return weight is None or (
        is_plain(weight)
        and not weight.requires_grad
        and (weight.dtype == input.dtype or torch.is_autocast_enabled())
        and weight.shape == (input.shape[1:2] or input.shape)
    )


def _composed_losses(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> tuple[Tensor, Tensor]:
    """Each line's loss and weight, by PyTorch's function."""
    real = real_type(input)
    is_class = (target >= 0) & (target < input.size(min(1, target.dim())))
    counts = target != ignore_index
    classes = target.where(is_class | ~counts, 0)
    if torch.compiler.is_compiling():  # Only there does a wider type cost no memory.
        input = input.to(real)
    given = None if weight is None else weight.to(input.dtype)
    losses = functional.cross_entropy(
        input, classes, given, ignore_index=ignore_index, reduction="none", label_smoothing=smoothing
    )
    weights = counts if weight is None else weight.take(classes.where(counts, 0)) * counts
    # As a factor, NaN reaches the gradient too.
    return losses.to(real) * torch.where(counts & ~is_class, math.nan, 1), weights
