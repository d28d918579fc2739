"""torch.nn.functional.cross_entropy."""

import torch
from torch import Tensor

from ._extension import operators
from .functions import log_softmax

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
) -> Tensor:
    """A target that is out of range gives NaN, where PyTorch's kernel would end the process's CUDA context."""
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
    if reduction not in REDUCTIONS:
        raise ValueError(f"{reduction} is not a valid value for reduction")
    to_float = torch.is_autocast_enabled()
    if weight is None and not target.is_floating_point():
        return operators().cross_entropy(input, target, REDUCTIONS[reduction], ignore_index, label_smoothing, to_float)

    _check_weighted(input, target, weight, ignore_index, label_smoothing)
    losses, total_weight = _weighted_losses(input, target, weight, ignore_index, label_smoothing)
    loss = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / total_weight
    return loss if to_float else loss.to(input.dtype)


def _check_weighted(input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float) -> None:
    """Raises what PyTorch does. The tensor operations that follow would broadcast or convert in silence."""
    if not 0 <= smoothing <= 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {smoothing}")
    dim = 0 if input.dim() == 1 else 1
    if weight is not None and weight.shape != (input.shape[dim],):
        raise RuntimeError(
            f"weight has shape {list(weight.shape)}; expected one for each of {input.shape[dim]} classes"
        )

    if target.shape == input.shape:
        if not target.is_floating_point():
            raise RuntimeError(f"Expected floating point type for target with class probabilities, got {target.dtype}")
        if ignore_index >= 0:
            raise RuntimeError("ignore_index is not supported for floating point target")
        return

    lines = input.shape[:dim] + input.shape[dim + 1 :]
    if target.shape != lines:
        error = ValueError if target.shape[:1] != lines[:1] else RuntimeError
        raise error(f"the target has shape {list(target.shape)}; expected {list(lines)}, or {list(input.shape)}")
    if target.dtype not in (torch.int64, torch.uint8):
        raise NotImplementedError(f"class indices have type {target.dtype}; expected torch.int64")
    if weight is not None and weight.dtype != input.dtype and not torch.is_autocast_enabled():
        raise RuntimeError(f"weight has type {weight.dtype}; expected the input's, {input.dtype}")


def _weighted_losses(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> tuple[Tensor, Tensor | int]:
    """For class weights, and for targets that are probabilities. Only the log_softmax is fused here."""
    dim = 0 if input.dim() == 1 else 1
    terms = -log_softmax(input, dim, torch.promote_types(input.dtype, torch.float32))
    if weight is not None:
        terms = terms * weight.view([-1] + [1] * (input.dim() - dim - 1))
    if target.is_floating_point():
        losses = (terms * (target * (1 - smoothing) + smoothing / input.shape[dim])).sum(dim)
        return losses, losses.numel()

    assert weight is not None
    target = target.long()
    counts = target != ignore_index
    is_class = (target >= 0) & (target < input.shape[dim])
    classes = target.where(is_class, 0)
    losses = terms.gather(dim, classes.unsqueeze(dim)).squeeze(dim) * (1 - smoothing)
    if smoothing > 0:
        losses = losses + terms.mean(dim) * smoothing
    losses = losses * torch.where(counts & ~is_class, torch.nan, 1)  # As a factor, NaN reaches the gradient too.
    return losses.where(counts, 0), weight[classes].where(counts, 0).sum()
