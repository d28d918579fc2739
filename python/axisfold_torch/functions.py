"""The reductions. Each has the arguments and the results of the PyTorch function of its name."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._extension import operators

Dims = int | Sequence[int] | None

MOST_WINNERS = 4096  # The kernels' limit on k.


def _listed(dim: Dims) -> Sequence[int]:
    return () if dim is None else (dim,) if isinstance(dim, int) else dim


def _into(out: Tensor | None, result: Tensor) -> Tensor:
    return result if out is None else out.resize_(result.shape).copy_(result)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into(out, operators().argmax(input, dim, keepdim))


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into(out, operators().argmin(input, dim, keepdim))


def amax(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into(out, operators().amax(input, _listed(dim), keepdim))


def amin(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into(out, operators().amin(input, _listed(dim), keepdim))


def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    if torch.is_autocast_enabled() and input.dtype != torch.float64:
        input = input.float()
    return _into(out, operators().logsumexp(input, _listed(dim), keepdim))


def topk(
    input: Tensor,
    k: int,
    dim: int = -1,
    largest: bool = True,
    sorted: bool = True,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> Any:
    """The winners are always sorted, and ties go to the lowest index. A k above 4096 takes PyTorch's stable sort."""
    if k <= MOST_WINNERS:
        found = operators().topk(input, k, dim, largest)
    else:
        found = tuple(each.narrow(dim, 0, k) for each in input.sort(dim=dim, descending=largest, stable=True))
    return torch.return_types.topk(found if out is None else (_into(out[0], found[0]), _into(out[1], found[1])))


def _softmax_arguments(input: Tensor, dim: int | None, dtype: torch.dtype | None) -> tuple[Tensor, int, bool]:
    """The kernels widen 16 bits to float32 as they go. Any other conversion comes first."""
    to_float = (
        torch.is_autocast_enabled()
        if dtype is None
        else dtype == torch.float32 and input.dtype in (torch.float16, torch.bfloat16)
    )
    if dim is None:
        dim = 0 if input.dim() in (0, 1, 3) else 1
    return input if dtype is None or to_float else input.to(dtype), dim, to_float


def softmax(input: Tensor, dim: int | None = None, dtype: torch.dtype | None = None) -> Tensor:
    return operators().softmax(*_softmax_arguments(input, dim, dtype))


def log_softmax(input: Tensor, dim: int | None = None, dtype: torch.dtype | None = None) -> Tensor:
    return operators().log_softmax(*_softmax_arguments(input, dim, dtype))


def min_softmax(input: Tensor, min_dim: int, softmax_dim: int) -> Tensor:
    """`softmax(amin(input))` in one read. Both dimensions number the input's."""
    return operators().min_softmax(input, min_dim, softmax_dim)


def sample(
    input: Tensor,
    dim: int = -1,
    keepdim: bool = False,
    *,
    temperature: float | Tensor = 1.0,
    top_k: int | Tensor = 0,
    top_p: float | Tensor = 1.0,
    min_p: float | Tensor = 0.0,
    generator: torch.Generator | None = None,
    uniforms: Tensor | None = None,
) -> Tensor:
    """Draws an index from the softmax of each line of logits, after the filters top_k, top_p and min_p in that order.

    A tensor has a value for each line. A temperature of 0 is greedy. `uniforms` in [0, 1] replace the generator's.
    """
    if not isinstance(temperature, Tensor) and temperature == 0:
        return argmax(input, dim, keepdim)
    if uniforms is None:
        lines = input.shape[: dim % max(input.dim(), 1)] + input.shape[dim % max(input.dim(), 1) + 1 :]
        uniforms = input.new_empty(lines, dtype=torch.float64).uniform_(generator=generator)
    scale = 1 / (temperature.float() if isinstance(temperature, Tensor) else temperature)
    given = [
        (scale, 1.0, torch.float32),
        (top_k, 0, torch.int64),
        (top_p, 1.0, torch.float32),
        (min_p, 0.0, torch.float32),
    ]
    numbers = [neutral if isinstance(value, Tensor) else value for value, neutral, _ in given]
    tensors = [value.to(dtype) if isinstance(value, Tensor) else None for value, _, dtype in given]
    index = operators().sample(input, uniforms, dim, *numbers, *tensors)
    return index.unsqueeze(dim) if keepdim else index
