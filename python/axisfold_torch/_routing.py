"""Decides which calls the kernels take, and hands the others to PyTorch."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch._subclasses import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad

Dims = int | Sequence[int] | None
Function = TypeVar("Function", bound=Callable[..., Any])

REAL = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
ORDERED = (*REAL, torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
MOST_DIMS = 8

# Any other subclass has rules of its own, which know only PyTorch's functions. So do a tracer's proxies.
PLAIN = (Tensor, torch.nn.Parameter, FakeTensor, FunctionalTensor)
NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}


def is_plain(tensor: Any) -> bool:
    return type(tensor) in PLAIN and tensor.is_cuda and tensor.layout == torch.strided and not tensor.is_nested


def has_kernels(input: Any, types: Sequence[torch.dtype] = REAL) -> bool:
    """They have no rules for torch.func or for forward-mode derivatives."""
    return (
        is_plain(input)
        and input.dtype in types
        and input.dim() <= MOST_DIMS
        and not torch._C._are_functorch_transforms_active()
        and forward_ad._current_level < 0
    )


def real_type(input: Tensor) -> torch.dtype:
    """The type that a floating-point input is computed in."""
    return torch.float64 if input.dtype == torch.float64 else torch.float32


def in_place_of(theirs: Callable[..., Any], types: Sequence[torch.dtype] = REAL) -> Callable[[Function], Function]:
    """`theirs` gets the calls that have no kernel, and those for which the function returns None."""

    def decorate(ours: Function) -> Function:
        @functools.wraps(ours)
        def call(input: Any, *arguments: Any, **keywords: Any) -> Any:
            keywords = {NUMPY_KEYWORDS.get(name, name): value for name, value in keywords.items()}
            result = ours(input, *arguments, **keywords) if has_kernels(input, types) else None
            return theirs(input, *arguments, **keywords) if result is None else result

        return cast(Function, call)

    return decorate


def listed(dim: Dims) -> Sequence[int]:
    """The extension takes no NumPy integer in a list."""
    return (
        ()
        if dim is None
        else [operator.index(each) for each in dim]
        if isinstance(dim, Sequence)
        else (operator.index(dim),)
    )


def into(name: str, out: Tensor | None, result: Tensor) -> Tensor:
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
