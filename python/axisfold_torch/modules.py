"""Drop-in PyTorch modules on axisfold, for inference. The first import compiles extension.cu."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent

cpp_extension.load(
    name="axisfold_torch",
    sources=[str(HERE / "extension.cu")],
    extra_include_paths=[str(HERE.parents[1] / "include")],
    extra_cuda_cflags=["-O3"],
    is_python_module=False,
)


def _empty_without(x: Tensor, dim: int, dtype: torch.dtype) -> Tensor:
    sizes = list(x.shape)
    if sizes:
        del sizes[dim]
    return x.new_empty(sizes, dtype=dtype)


@torch.library.custom_op("axisfold::missing_gradient", mutates_args=())
def _missing_gradient(gradient: Tensor) -> Tensor:
    """An operator, so that it raises when a backward pass runs, and not when torch.compile traces one."""
    raise RuntimeError("axisfold::min_softmax has no backward; train with x.amin(dim).softmax(1), or detach its result")


def _save_input_shape(ctx: Any, inputs: tuple[Tensor, int, int], output: Tensor) -> None:
    ctx.shape, ctx.min_dim = inputs[0].shape, inputs[1]


def _min_softmax_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    return _missing_gradient(gradient).unsqueeze(ctx.min_dim).expand(ctx.shape), None, None


_missing_gradient.register_fake(lambda gradient: torch.empty_like(gradient))
torch.library.register_fake("axisfold::argmax", lambda x, dim: _empty_without(x, dim, torch.int64))
torch.library.register_fake("axisfold::argmin", lambda x, dim: _empty_without(x, dim, torch.int64))
torch.library.register_fake("axisfold::min_softmax", lambda x, min_dim, _: _empty_without(x, min_dim, x.dtype))
torch.library.register_autograd("axisfold::min_softmax", _min_softmax_backward, setup_context=_save_input_shape)


class Argmax(nn.Module):
    """`torch.argmax(x, dim)`."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.axisfold.argmax(x, self.dim)


class Argmin(Argmax):
    """`torch.argmin(x, dim)`."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.axisfold.argmin(x, self.dim)


class ConvMinSoftmax(nn.Module):
    """A Conv3d, the minimum over `dim`, then the softmax over the channels. A backward pass through it raises."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dim: int = 2) -> None:
        super().__init__()
        self.conv = nn.Conv3d(in_channels, out_channels, kernel_size)
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.axisfold.min_softmax(self.conv(x), self.dim, 1)
