"""The softmax family. Beyond PyTorch's arguments, each takes `scale * input + bias`, over what a `mask` keeps."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ._extension import operators
from ._logits import Setting, adjusted, filter_arguments, filtered, is_fixed
from ._routing import Dims, has_kernels, into, is_plain, listed


def _fits(input: Tensor, operand: Tensor, dtype: torch.dtype) -> bool:
    """Whether a kernel reads it beside the input, which it has to leave its type and its shape."""
    return (
        is_plain(operand)
        and operand.dtype == dtype
        and input.dtype != torch.float64
        and operand.dim() <= input.dim()
        and all(own in (1, size) for own, size in zip(operand.shape[::-1], input.shape[::-1], strict=False))
    )


def _kernel_terms(input: Tensor, scale: Setting, bias: Tensor | None, mask: Tensor | None) -> tuple[Any, ...] | None:
    """A kernel takes one tensor beside the input. PyTorch works out what else there is."""
    if not is_fixed(scale) or (bias is not None and (mask is not None or not _fits(input, bias, input.dtype))):
        input, scale, bias = adjusted(input, scale, bias), None, None
    if not has_kernels(input) or (mask is not None and not _fits(input, mask, torch.bool)):
        return None
    return input, 1.0 if scale is None else scale, bias, mask


def _softmax(
    logarithmic: bool,
    input: Tensor,
    dim: int | None,
    dtype: torch.dtype | None,
    terms: tuple[Setting, Tensor | None, Tensor | None],
    filters: tuple[Setting, Setting, Setting],
) -> Tensor:
    theirs = functional.log_softmax if logarithmic else functional.softmax
    has_terms, has_filters = (any(each is not None for each in group) for group in (terms, filters))
    if not has_terms and not has_filters and not has_kernels(input):
        return theirs(input, dim, dtype=dtype)
    if dim is None:
        dim = 0 if input.dim() in (0, 1, 3) else 1

    # The plain kernels widen 16 bits to float32 as they go. Any other conversion comes first.
    widens = input.dtype in (torch.float16, torch.bfloat16) and (
        torch.is_autocast_enabled() if dtype is None else dtype == torch.float32
    )
    if not has_terms and not has_filters:
        input = input if dtype is None or widens else input.to(dtype)
        ours = operators().log_softmax if logarithmic else operators().softmax
        return ours(input, dim, widens) if dtype is None or has_kernels(input) else theirs(input, dim)

    if dtype is not None or (widens and input.is_cuda):
        input = input.to(dtype or torch.float32)
    scale, bias, mask = terms
    if has_filters:
        if not is_fixed(scale) or bias is not None or mask is not None:
            input, scale = adjusted(input, scale, bias, mask), None
        if not has_kernels(input):
            return theirs(filtered(adjusted(input, scale, None), dim, *filters), dim)
        numbers, tensors = filter_arguments(input, dim, *filters)
        return operators().filtered_softmax(
            input, dim, logarithmic, 1.0 if scale is None else scale, *numbers, *tensors
        )

    arguments = _kernel_terms(input, scale, bias, mask)
    if arguments is not None:
        ours = operators().log_softmax_with if logarithmic else operators().softmax_with
        return ours(arguments[0], listed(dim), *arguments[1:])
    y = theirs(adjusted(input, scale, bias, mask), dim)
    return y if mask is None else y.where(mask, -math.inf if logarithmic else 0)


def softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: Any = 3,
    dtype: torch.dtype | None = None,
    *,
    axis: int | None = None,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    top_k: Setting = None,
    top_p: Setting = None,
    min_p: Setting = None,
) -> Tensor:
    """With a filter, it is the distribution that `sample` draws from. What is removed gets 0."""
    dtype = _stacklevel if isinstance(_stacklevel, torch.dtype) else dtype  # torch.softmax has it third.
    return _softmax(False, input, dim if axis is None else axis, dtype, (scale, bias, mask), (top_k, top_p, min_p))


def log_softmax(
    input: Tensor,
    dim: int | None = None,
    _stacklevel: Any = 3,
    dtype: torch.dtype | None = None,
    *,
    axis: int | None = None,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    top_k: Setting = None,
    top_p: Setting = None,
    min_p: Setting = None,
) -> Tensor:
    """As `softmax`. What is removed gets -inf."""
    dtype = _stacklevel if isinstance(_stacklevel, torch.dtype) else dtype  # torch.log_softmax has it third.
    return _softmax(True, input, dim if axis is None else axis, dtype, (scale, bias, mask), (top_k, top_p, min_p))


def logsumexp(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    out: Tensor | None = None,
    axis: Dims = None,
    keepdims: bool = False,
    scale: Setting = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    dims, keepdim = listed(dim if axis is None else axis), keepdim or keepdims
    if has_kernels(input) and torch.is_autocast_enabled() and input.dtype != torch.float64:
        input = input.float()
    arguments = _kernel_terms(input, scale, bias, mask)
    if arguments is None:
        return torch.logsumexp(
            adjusted(input, scale, bias, mask), dims, keepdim, **({} if out is None else {"out": out})
        )
    if scale is None and bias is None and mask is None:
        return into("logsumexp", out, operators().logsumexp(input, dims, keepdim))
    result = operators().logsumexp_with(arguments[0], dims, *arguments[1:])
    return into("logsumexp", out, result if keepdim else result.squeeze(tuple(dims or range(result.dim()))))


def min_softmax(input: Tensor, min_dim: int, softmax_dim: int) -> Tensor:
    """`softmax(amin(input))` in one read. Both dimensions number the input's."""
    if not has_kernels(input):
        return input.amin(min_dim, True).softmax(softmax_dim).squeeze(min_dim)
    return operators().min_softmax(input, min_dim, softmax_dim, torch.is_autocast_enabled())
