"""The reductions. Each has the arguments and the results of the PyTorch function of its name."""

from typing import Any

import torch
from torch import Tensor

from ._extension import operators
from ._gradients import count_along
from ._routing import ORDERED, Dims, in_place_of, into, listed


@in_place_of(torch.argmax, ORDERED)
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return into("argmax", out, operators().argmax(input, dim, keepdim))


@in_place_of(torch.argmin, ORDERED)
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return into("argmin", out, operators().argmin(input, dim, keepdim))


@in_place_of(torch.amax, ORDERED)
def amax(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return into("amax", out, operators().amax(input, listed(dim), keepdim))


@in_place_of(torch.amin, ORDERED)
def amin(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return into("amin", out, operators().amin(input, listed(dim), keepdim))


def _is_reduction(input: Tensor, dim: Any, others: dict[str, Any]) -> bool:
    """Not so for the form with two tensors. Without a dimension, the gradient at NaN differs from amax's."""
    if dim is None:
        return not others and input.numel() > 0 and not input.requires_grad
    return not others and not isinstance(dim, Tensor)


@in_place_of(torch.max, ORDERED)
def max(input: Tensor, dim: Any = None, keepdim: bool = False, **others: Any) -> Any:
    if not _is_reduction(input, dim, others):
        return None
    if dim is None:
        return operators().amax(input, (), False)
    return torch.return_types.max(operators().max(input, dim, keepdim))


@in_place_of(torch.min, ORDERED)
def min(input: Tensor, dim: Any = None, keepdim: bool = False, **others: Any) -> Any:
    if not _is_reduction(input, dim, others):
        return None
    if dim is None:
        return operators().amin(input, (), False)
    return torch.return_types.min(operators().min(input, dim, keepdim))


def _aminmax_of_pytorch(input: Tensor, *, dim: int | None = None, keepdim: bool = False, **others: Any) -> Any:
    """Its own has no derivative."""
    is_recorded = isinstance(input, Tensor) and (input.requires_grad or torch._C._are_functorch_transforms_active())
    if others or not is_recorded:
        return torch.aminmax(input, dim=dim, keepdim=keepdim, **others)
    return torch.return_types.aminmax((input.amin(listed(dim), keepdim), input.amax(listed(dim), keepdim)))


@in_place_of(_aminmax_of_pytorch)
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False, out: Any = None) -> Any:
    if out is not None or input.numel() == 0:
        return None
    return torch.return_types.aminmax(operators().aminmax(input, listed(dim), keepdim))


@in_place_of(torch.sum)
def sum(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    widens = dtype not in (None, input.dtype) or (torch.is_autocast_enabled() and input.element_size() < 4)
    return None if widens or out is not None else operators().sum(input, listed(dim), keepdim)


@in_place_of(torch.mean)
def mean(input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Any = None) -> Any:
    converts = dtype not in (None, input.dtype)
    return None if converts or out is not None else operators().mean(input, listed(dim), keepdim)


@in_place_of(torch.var_mean)
def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Any:
    if isinstance(dim, bool):  # This is the form var_mean(input, unbiased).
        dim, unbiased = None, dim
    correction = (0 if unbiased is False else 1) if correction is None else correction
    # PyTorch warns where too few elements are left, and divides by 0 where the kernels give NaN.
    if count_along(input.shape, listed(dim)) <= correction or input.numel() == 0:
        return None
    return operators().var_mean(input, listed(dim), keepdim, correction)
