"""What the softmax family and sample do to their logits, in PyTorch's own operations and as the kernels' arguments."""

import math
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import has_static_value

Setting: TypeAlias = float | Tensor | None


def adjusted(input: Tensor, scale: Setting, bias: Tensor | None, mask: Tensor | None = None) -> Tensor:
    """`scale * input + bias`, with -inf for what the mask removes."""
    logits = input if scale is None else input * scale
    logits = logits if bias is None else logits + bias
    return logits if mask is None else logits.where(mask, -math.inf)


def is_fixed(scale: Setting) -> bool:
    """Whether the kernels take it as their scale, which is finite and positive."""
    return scale is None or (not isinstance(scale, Tensor) and 0 < scale < math.inf)


def per_line(setting: Tensor, input: Tensor, dim: int) -> Tensor:
    """A setting may keep the dimension, with size 1."""
    return setting.squeeze(dim) if setting.dim() == input.dim() else setting


def beside_lines(setting: Any, input: Tensor, dim: int) -> Any:
    """It then broadcasts to the input."""
    if not isinstance(setting, Tensor) or input.dim() == 0:
        return setting
    return per_line(setting, input, dim).expand(input.select(dim, 0).shape).unsqueeze(dim)


def filtered(logits: Tensor, dim: int, top_k: Setting, top_p: Setting, min_p: Setting) -> Tensor:
    """Gives -inf to what the filters remove. The best element stays."""
    if top_k is None and top_p is None and min_p is None:
        return logits
    top_k, top_p, min_p = (beside_lines(each, logits, dim) for each in (top_k, top_p, min_p))
    ranked, order = logits.detach().sort(dim=dim, descending=True, stable=True)
    ranks = torch.ones_like(order).cumsum(dim) - 1
    goes = torch.zeros_like(order, dtype=torch.bool) if top_k is None else (ranks >= top_k) & (top_k > 0)
    shares = ranked.double().masked_fill(goes, -math.inf).softmax(dim)
    if top_p is not None:
        goes = goes | ((shares.cumsum(dim) - shares >= top_p) & (top_p < 1))
    if min_p is not None:
        goes = goes | (shares < min_p * shares.amax(dim, keepdim=True))
    return logits.masked_fill(goes.scatter(dim, order, goes & (ranks > 0)), -math.inf)


def unspecialized(setting: Any, input: Tensor, dtype: torch.dtype) -> Any:
    """A compiled operator fixes its numbers, so one that has been seen to change becomes a tensor."""
    if setting is None or isinstance(setting, Tensor) or not torch.compiler.is_compiling() or has_static_value(setting):
        return setting
    return input.new_ones((), dtype=dtype) * setting


def filter_arguments(
    input: Tensor, dim: int, top_k: Setting, top_p: Setting, min_p: Setting
) -> tuple[list[Any], list[Any]]:
    """An operator has a number for each filter, and then a tensor that may take its place."""
    numbers, tensors = [], []
    for given, off, dtype in (top_k, 0, torch.int64), (top_p, 1.0, torch.float32), (min_p, 0.0, torch.float32):
        setting = unspecialized(given, input, dtype)
        numbers.append(off if setting is None or isinstance(setting, Tensor) else setting)
        tensors.append(per_line(setting, input, dim).to(dtype) if isinstance(setting, Tensor) else None)
    return numbers, tensors
