"""Prints how long an eager call keeps the host, for axisfold_torch and for PyTorch."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import axisfold_torch
import torch


def microseconds(call: Callable[[], Any]) -> float:
    """The best of many short bursts, each of which fits the launch queue."""
    bursts = []
    for _ in range(40):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            call()
        bursts.append((time.perf_counter() - start) * 1e4)
    return min(bursts)


def main() -> None:
    targets = torch.zeros(8, dtype=torch.int64, device="cuda")
    calls = dict.fromkeys(["argmax", "amax", "softmax", "log_softmax", "logsumexp"], 1) | {
        "topk": 5,
        "cross_entropy": targets,
    }
    for needs_gradient in False, True:
        x = torch.randn(8, 1000, device="cuda", requires_grad=needs_gradient)
        for name, argument in calls.items():
            theirs = getattr(torch, name, None) or getattr(torch.nn.functional, name)
            times = [microseconds(partial(each, x, argument)) for each in (getattr(axisfold_torch, name), theirs)]
            print(f"{name:14} {needs_gradient=!s:6} axisfold {times[0]:6.2f} us   PyTorch {times[1]:6.2f} us")


if __name__ == "__main__":
    main()
