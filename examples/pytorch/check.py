"""Checks each module against PyTorch, and prints both times. Run: python examples/pytorch/check.py"""

import sys
from collections.abc import Callable
from functools import partial

import torch
from axisfold_torch import Argmax, Argmin, ConvMinSoftmax
from torch import Tensor

Call = Callable[[Tensor], Tensor]

# The library's bounds, as relative errors.
TOLERANCES = {torch.float32: 2e-5, torch.float16: 2.0**-10, torch.bfloat16: 2.0**-7}


def milliseconds(call: Call, x: Tensor, repeats: int = 10) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call(x)
    start.record()
    for _ in range(repeats):
        call(x)
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / repeats


def report(name: str, ours: Call, theirs: Call, x: Tensor, verdict: str) -> None:
    print(f"{name:44} axisfold {milliseconds(ours, x):7.3f} ms   PyTorch {milliseconds(theirs, x):7.3f} ms   {verdict}")


def check_indices(label: str, x: Tensor) -> bool:
    right = True
    for module, function in (Argmax, torch.argmax), (Argmin, torch.argmin):
        for dim in range(x.dim()):
            ours, theirs = module(dim), partial(function, dim=dim)
            equal = torch.equal(ours(x), theirs(x))
            report(f"{function.__name__} dim {dim}, {label}", ours, theirs, x, "equal" if equal else "DIFFERENT")
            right &= equal
    return right


def check_fused(dtype: torch.dtype, memory_format: torch.memory_format) -> bool:
    ours = ConvMinSoftmax(3, 24, 3).to("cuda", dtype, memory_format=memory_format)
    x = torch.randn(128, 3, 24, 32, 32, device="cuda", dtype=dtype).contiguous(memory_format=memory_format)
    wanted = ours.conv(x).amin(2).double().softmax(1)
    error = float(((ours(x) - wanted).abs() / wanted).max())
    close = error <= TOLERANCES[dtype]
    verdict = f"relative error {error:.1e}" + ("" if close else ", TOO LARGE")
    layout = ", channels last" if memory_format == torch.channels_last_3d else ""
    report(
        f"conv, min, softmax, {dtype}{layout}".replace("torch.", ""),
        ours,
        lambda x: ours.conv(x).amin(2).softmax(1),
        x,
        verdict,
    )
    return close


@torch.no_grad()
def main() -> int:
    torch.manual_seed(0)
    batch = min(128, torch.cuda.mem_get_info()[0] // (4096 * 4095 * 12))
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, indices over {batch}x4096x4095")
    x = torch.randn(batch, 4096, 4095, device="cuda")
    results = [
        check_indices("float32", x),
        check_indices("float16, transposed", x.half().transpose(1, 2)),
        check_indices("bfloat16, sliced", x.bfloat16()[:, 1:, :4000]),
        check_fused(torch.float32, torch.contiguous_format),
        check_fused(torch.float16, torch.contiguous_format),
        check_fused(torch.bfloat16, torch.channels_last_3d),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
