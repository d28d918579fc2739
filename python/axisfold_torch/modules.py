"""Drop-in modules. TorchScript cannot follow this package's functions, so there they call its operators."""

import torch
from torch import Tensor, nn

from .reductions import argmax, argmin
from .softmaxes import min_softmax


class Argmax(nn.Module):
    """`torch.argmax(x, dim)`."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        if torch.jit.is_scripting():
            return torch.ops.axisfold.argmax(x, self.dim) if x.is_cuda else x.argmax(self.dim)
        else:
            return argmax(x, self.dim)


class Argmin(Argmax):
    """`torch.argmin(x, dim)`."""

    def forward(self, x: Tensor) -> Tensor:
        if torch.jit.is_scripting():
            return torch.ops.axisfold.argmin(x, self.dim) if x.is_cuda else x.argmin(self.dim)
        else:
            return argmin(x, self.dim)


class ConvMinSoftmax(nn.Module):
    """A Conv3d, the minimum over `dim`, then the softmax over the channels."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dim: int = 2) -> None:
        super().__init__()
        self.conv = nn.Conv3d(in_channels, out_channels, kernel_size)
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        if not torch.jit.is_scripting():
            return min_softmax(x, self.dim, 1)
        if not x.is_cuda:
            return x.amin(self.dim, True).softmax(1).squeeze(self.dim)
        return torch.ops.axisfold.min_softmax(x, self.dim, 1, torch.is_autocast_enabled())
