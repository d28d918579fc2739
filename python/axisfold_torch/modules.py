"""Drop-in modules. They call torch.ops, which TorchScript can follow too."""

import torch
from torch import Tensor, nn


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

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.axisfold.min_softmax(self.conv(x), self.dim, 1, torch.is_autocast_enabled())
