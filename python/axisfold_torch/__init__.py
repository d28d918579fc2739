"""axisfold's kernels under PyTorch's own names. docs/pytorch.md is the manual."""

from .loss import cross_entropy
from .modules import Argmax, Argmin, ConvMinSoftmax
from .reductions import amax, amin, aminmax, argmax, argmin, max, mean, min, sum, var_mean
from .segments import segment_reduce, segment_softmax
from .selections import argmax_logprob, sample, topk, topk_log_softmax, topk_softmax
from .softmaxes import log_softmax, logsumexp, min_softmax, softmax

__all__ = [
    "Argmax",
    "Argmin",
    "ConvMinSoftmax",
    "amax",
    "amin",
    "aminmax",
    "argmax",
    "argmax_logprob",
    "argmin",
    "cross_entropy",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "min",
    "min_softmax",
    "sample",
    "segment_reduce",
    "segment_softmax",
    "softmax",
    "sum",
    "topk",
    "topk_log_softmax",
    "topk_softmax",
    "var_mean",
]
