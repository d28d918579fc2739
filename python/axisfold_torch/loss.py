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

    losses, total_weight = _weighted_losses(input, target, weight, ignore_index, label_smoothing)
    loss = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / total_weight
    return loss if to_float else loss.to(input.dtype)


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
    counts = target != ignore_index
    classes = target.where(counts, 0)
    losses = terms.gather(dim, classes.unsqueeze(dim)).squeeze(dim) * (1 - smoothing)
    if smoothing > 0:
        losses = losses + terms.mean(dim) * smoothing
    return losses.where(counts, 0), weight[classes].where(counts, 0).sum()
