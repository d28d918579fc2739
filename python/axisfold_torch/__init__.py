"""axisfold's kernels under PyTorch's own names, for CUDA tensors. docs/pytorch.md is the manual."""

from .functions import amax, amin, argmax, argmin, log_softmax, logsumexp, min_softmax, sample, softmax, topk
from .loss import cross_entropy
from .modules import Argmax, Argmin, ConvMinSoftmax

__all__ = [
    "Argmax",
    "Argmin",
    "ConvMinSoftmax",
    "amax",
    "amin",
    "argmax",
    "argmin",
    "cross_entropy",
    "log_softmax",
    "logsumexp",
    "min_softmax",
    "sample",
    "softmax",
    "topk",
]
