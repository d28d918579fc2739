"""Times calls of axisfold_torch beside the PyTorch functions that they replace, with their peak memory."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import axisfold_torch
import torch
from torch import Tensor
from torch.nn import functional

Step = Callable[[], Any]


def logits(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, device="cuda", dtype=dtype, requires_grad=True)


def both_passes(call: Callable[..., Tensor], *inputs: Tensor) -> Step:
    incoming = torch.ones_like(call(*inputs))
    return lambda: torch.autograd.grad(call(*inputs), inputs, incoming)


def losses(*shape: int, weighted: bool) -> list[Step]:
    x = logits(*shape)
    target = torch.randint(shape[1], (shape[0], *shape[2:]), device="cuda")
    weight = x.new_ones(shape[1]) if weighted else None
    functions = axisfold_torch.cross_entropy, functional.cross_entropy
    return [both_passes(partial(each, target=target, weight=weight), x) for each in functions]


def language_model_heads() -> list[Step]:
    hidden, matrix = logits(8192, 512), logits(128256, 512)
    target = torch.randint(128256, (8192,), device="cuda")
    ours = torch.compile(lambda x, w: axisfold_torch.cross_entropy(functional.linear(x, w), target), fullgraph=True)
    theirs = torch.compile(lambda x, w: functional.cross_entropy(functional.linear(x, w), target), fullgraph=True)
    return [both_passes(each, hidden, matrix) for each in (ours, theirs)]


def attention() -> list[Step]:
    scores, mask = logits(8, 32, 1024, 1024), logits(8, 1, 1024, 1024).detach()
    ours = torch.compile(lambda x: axisfold_torch.softmax(x, -1, scale=0.125, bias=mask), fullgraph=True)
    theirs = torch.compile(lambda x: torch.softmax(x * 0.125 + mask, -1), fullgraph=True)
    return [both_passes(each, scores) for each in (ours, theirs)]


def cases() -> Iterator[tuple[str, list[Step]]]:
    """Each has our step, and then PyTorch's."""
    yield "cross_entropy with class weights, 8x19x512x1024", losses(8, 19, 512, 1024, weighted=True)
    yield "cross_entropy with class weights, 256x1000", losses(256, 1000, weighted=True)
    yield "cross_entropy, 256x1000", losses(256, 1000, weighted=False)
    x = logits(64, 1 << 20, dtype=torch.float32)
    yield "topk, 4097 of 64x1048576", [partial(each, x.detach(), 4097) for each in (axisfold_torch.topk, torch.topk)]
    yield "amax, 64x1048576", [both_passes(partial(each, dim=1), x) for each in (axisfold_torch.amax, torch.amax)]
    yield "compiled linear and cross_entropy, 8192x512x128256", language_model_heads()
    yield "compiled softmax with a scale and a bias, 8x32x1024x1024", attention()


def microseconds(step: Step, repeats: int = 10) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(repeats):
        step()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1000 / repeats


def megabytes(step: Step) -> float:
    """The peak, beyond the inputs."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    step()
    return float(torch.cuda.max_memory_allocated() - before) / 1e6


def main() -> None:
    print("| Case | axisfold | PyTorch |\n|---|---:|---:|")
    for name, steps in cases():
        rounds = [[microseconds(step) for step in steps] for _ in range(15)]
        times = (statistics.median(each) for each in zip(*rounds, strict=True))
        cells = (f"{time:.0f} µs, {megabytes(step):.1f} MB" for time, step in zip(times, steps, strict=True))
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
