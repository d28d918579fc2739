"""Drop-in modules."""

from torch import Tensor, nn

from .functions import argmax, argmin, min_softmax


class Argmax(nn.Module):
    """`torch.argmax(x, dim)`."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return argmax(x, self.dim)


class Argmin(Argmax):
    """`torch.argmin(x, dim)`."""

    def forward(self, x: Tensor) -> Tensor:
        return argmin(x, self.dim)


class ConvMinSoftmax(nn.Module):
    """A Conv3d, the minimum over `dim`, then the softmax over the channels."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int, dim: int = 2) -> None:
        super().__init__()
        self.conv = nn.Conv3d(in_channels, out_channels, kernel_size)
        self.dim = dim

    def forward(self, x: Tensor) -> Tensor:
        return min_softmax(self.conv(x), self.dim, 1)
