"""The reductions. Each has the arguments and the results of the PyTorch function of its name."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import has_static_value

from ._extension import operators

Dims = int | Sequence[int] | None

MOST_WINNERS = 8192  # The kernels' limit on k.


def _listed(dim: Dims) -> Sequence[int]:
    return () if dim is None else (dim,) if isinstance(dim, int) else dim


def _into(name: str, out: Tensor | None, result: Tensor) -> Tensor:
    """Refuses an `out` that PyTorch's function of that name would, in PyTorch's words."""
    if out is None:
        return result
    if out.device != result.device:
        raise RuntimeError(f"Expected out tensor to have device {result.device}, but got {out.device} instead")
    if torch.is_grad_enabled() and (result.requires_grad or out.requires_grad):
        raise RuntimeError(
            f"{name}(): functions with out=... arguments don't support automatic differentiation, "
            "but one of the arguments requires grad."
        )
    if out.dtype != result.dtype and not (name == "logsumexp" and out.is_floating_point()):
        wanted, given = (each.type().rpartition(".")[2].removesuffix("Tensor") for each in (result, out))
        raise RuntimeError(
            "Expected the dtype for input and out to match, "
            f"but got {wanted} for input's dtype and {given} for out's dtype."
            if name in ("amax", "amin")
            else f"Expected out tensor to have dtype {result.dtype}, but got {out.dtype} instead"
        )
    return out.resize_(result.shape).copy_(result)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into("argmax", out, operators().argmax(input, dim, keepdim))


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into("argmin", out, operators().argmin(input, dim, keepdim))


def amax(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into("amax", out, operators().amax(input, _listed(dim), keepdim))


def amin(input: Tensor, dim: Dims = (), keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    return _into("amin", out, operators().amin(input, _listed(dim), keepdim))


def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False, *, out: Tensor | None = None) -> Tensor:
    if torch.is_autocast_enabled() and input.dtype != torch.float64:
        input = input.float()
    return _into("logsumexp", out, operators().logsumexp(input, _listed(dim), keepdim))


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
    if k <= MOST_WINNERS:
        found = operators().topk(input, k, dim, largest)
    else:
        ranked = input.sort(dim=dim, descending=largest, stable=True)
        found = tuple(each.narrow(dim, 0, k).contiguous() for each in ranked)
    if out is not None:
        found = _into("topk", out[0], found[0]), _into("topk", out[1], found[1])
    return torch.return_types.topk(found)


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
    return operators().min_softmax(input, min_dim, softmax_dim, torch.is_autocast_enabled())


def _unspecialized(setting: Any, input: Tensor, dtype: torch.dtype) -> Any:
    """A compiled operator fixes its numbers, so one that has been seen to change becomes a tensor."""
    if isinstance(setting, Tensor) or not torch.compiler.is_compiling() or has_static_value(setting):
        return setting
    return input.new_ones((), dtype=dtype) * setting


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
    A line without a distribution gives -1.
    """
    temperature, top_p, min_p = (_unspecialized(each, input, torch.float32) for each in (temperature, top_p, min_p))
    top_k = _unspecialized(top_k, input, torch.int64)
    if not isinstance(temperature, Tensor) and temperature == 0:
        temperature, top_k = 1.0, 1
        uniforms = input.new_zeros((), dtype=torch.float32)  # A greedy step draws nothing from the generator.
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
