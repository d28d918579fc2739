"""Drop-in PyTorch modules on axisfold, for inference. The first import compiles extension.cu."""

from pathlib import Path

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
    """A Conv3d, the minimum over `dim`, then the softmax over the channels."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dim: int = 2) -> None:
        super().__init__()
        self.conv = nn.Conv3d(in_channels, out_channels, kernel_size)
        self.dim = dim

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.axisfold.min_softmax(self.conv(x), self.dim, 1)
