"""How each peer spells a workload, and how it is timed. A peer's library is imported only by its own process."""

import math
import os
import statistics
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

OPERATIONS = ["argmax", "argmin", "amax", "softmax", "log_softmax", "logsumexp", "min_softmax", "sum"]
# Only PyTorch is asked for these.
TORCH_OPERATIONS = ["var_mean", "aminmax", "rms_norm", "topk", "sample", "cross_entropy", "softmax_backward"]
TORCH_OPERATIONS += ["weighted_rms_norm", "add_rms_norm", "layer_norm", "group_norm", "quantize"]
TYPES = {"f32": "float32", "f64": "float64", "f16": "float16", "bf16": "bfloat16", "i8": "int8", "u8": "uint8"}
COLD_BYTES = 400_000_000  # Calls rotate over this much input, so that none finds its own in the L2 cache.
REPLAYS = 5

Call = Callable[[Any], Any]

# Processes compile side by side, but only one at a time uses the GPU.
gpu_turn: AbstractContextManager[Any] = nullcontext()


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    dtype: str
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    softmax_axis: int = 0
    float_output: bool = False
    operands: tuple[str, ...] = ()  # The options of workloads.csv that only PyTorch is asked to match.

    @property
    def options(self) -> dict[str, str]:
        return dict(option.partition("=")[::2] for option in self.operands)

    def spelled(self, find: Callable[[str], Any]) -> Call:
        """`find` gives what a library has under that name. Its functions take an array and an axis."""
        axis: Any = self.axes[0] if len(self.axes) == 1 else self.axes
        if self.op == "min_softmax":
            amin, softmax = find("amin"), find("softmax")
            remaining_axis = self.softmax_axis - (self.softmax_axis > axis)
            return lambda x: softmax(amin(x, axis), remaining_axis)
        if self.op == "rms_norm":
            return lambda x: (x * (x.float().square().mean(axis, keepdim=True) + 1e-5).rsqrt()).to(x.dtype)
        function = find(self.op)
        if self.op == "aminmax":
            return lambda x: function(x, dim=axis) if x.ndim > 1 else function(x)
        keywords = {"dtype": find("float32")} if self.float_output else {}
        return lambda x: function(x, axis, **keywords)


def start_worker(lock: AbstractContextManager[Any]) -> None:
    global gpu_turn
    gpu_turn = lock
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


def make_inputs(work: Workload) -> list[Any]:
    import torch

    torch.cuda.empty_cache()
    dtype = getattr(torch, TYPES[work.dtype])
    copies = min(math.ceil(COLD_BYTES / (math.prod(work.shape) * dtype.itemsize)), 1000)
    inputs = [torch.empty(work.shape, dtype=dtype, device="cuda") for _ in range(copies)]
    for x in inputs:
        x.normal_() if dtype.is_floating_point else x.random_(torch.iinfo(dtype).min, None)
    torch.cuda.synchronize()
    time.sleep(0.1)  # The driver wipes freed memory in the background.
    return inputs


def spell_sample(options: dict[str, str]) -> Call:
    """A sampler as language-model servers write it: sort for the filters, then a race of exponential noise."""
    import torch

    def sample(x: Any) -> Any:
        logits = x.float() * int(options.get("factor", 1))
        tokens = None
        if "top_k" in options:
            logits, tokens = logits.topk(int(options["top_k"]))
        elif "top_percent" in options:
            logits, tokens = logits.sort(descending=True)
        chances = logits.softmax(-1)
        if "top_percent" in options:
            chances = chances.where(chances.cumsum(-1) - chances < int(options["top_percent"]) / 100, 0)
        drawn = (chances / torch.empty_like(chances).exponential_()).argmax(-1, keepdim=True)
        return drawn if tokens is None else tokens.gather(-1, drawn)

    return sample


def spell_loss_and_gradient(x: Any, targets: Any) -> Any:
    """Autograd's formula, written out so that the compiler can fuse it."""
    import torch

    logarithms = x.log_softmax(1, dtype=torch.float32)
    classes = torch.arange(x.shape[1], device=x.device).view([-1] + [1] * (x.ndim - 2))
    return -logarithms.gather(1, targets), (logarithms.exp() - (classes == targets).float()).to(x.dtype)


def spell_norms() -> dict[str, Callable[..., Any]]:
    """Each is over the last axes. As in the benchmark, a layer norm's weight is also its shift."""
    import torch
    from torch.nn import functional

    def rms_norm(x: Any, weight: Any) -> Any:
        return functional.rms_norm(x, weight.shape, weight, 1e-5)

    def group_norm(x: Any, weight: Any) -> Any:
        return functional.group_norm(x.flatten(1, 2), x.shape[1], weight.flatten())

    def quantize(x: Any) -> Any:
        scales = x.abs().amax(-1, keepdim=True).float() / 127
        return (x / scales).round().to(torch.int8), scales

    return {
        "weighted_rms_norm": rms_norm,
        "add_rms_norm": lambda x, weight, residual: rms_norm(residual.add_(x), weight),
        "layer_norm": lambda x, weight: torch.native_layer_norm(x, weight.shape, weight, weight, 1e-5),
        "group_norm": group_norm,
        "quantize": quantize,
    }


def spell_with_operands(work: Workload, inputs: list[Any]) -> tuple[Callable[..., Any], dict[int, list[Any]]]:
    """A function of the input and its operands, and those of each input by its address."""
    import torch

    options = work.options
    own_spellings: dict[str, Callable[..., Any]] = {
        "topk": lambda x: x.topk(int(options["k"]), work.axes[0]),
        "sample": spell_sample(options),
        "cross_entropy": spell_loss_and_gradient,
        "softmax_backward": lambda y, dy: torch.ops.aten._softmax_backward_data(dy, y, work.axes[0], y.dtype),
        **spell_norms(),
    }
    reduce = own_spellings.get(work.op) or work.spelled(partial(getattr, torch))
    dtype = inputs[0].dtype
    index_type = torch.uint8 if "index8" in options else torch.int16 if "index16" in options else None
    least = -math.inf if dtype.is_floating_point else torch.iinfo(dtype).min

    def make_operands() -> list[Any]:
        if work.op == "cross_entropy":
            return [torch.randint(work.shape[1], (work.shape[0], 1, *work.shape[2:]), device="cuda")]
        if work.op == "softmax_backward":
            return [torch.randn_like(inputs[0])]
        if "bias" in options:
            bias = torch.randn([int(extent) for extent in options["bias"].split("x")], dtype=dtype, device="cuda")
            return [bias, torch.randn_like(inputs[0])] if work.op == "add_rms_norm" else [bias]
        if "mask" in options:
            return [torch.rand(work.shape, device="cuda") < 0.5]
        if "bit_mask" in options:
            return [torch.randint(-(2**31), 2**31, (work.shape[0], work.shape[1] // 32), device="cuda").int()]
        return [torch.empty_like(inputs[0]).random_() for _ in range(3 if "paths" in options else 0)]

    def call(x: Any, *operands: Any) -> Any:
        if work.op in own_spellings:
            return reduce(x, *operands)
        if "bias" in options:
            x = (x / int(options["divisor"]) if "divisor" in options else x) + operands[0]
        elif "mask" in options:
            x = torch.where(operands[0], x, least)
        elif "bit_mask" in options:
            bits = operands[0].unsqueeze(-1) >> torch.arange(32, dtype=torch.int32, device="cuda") & 1
            x = torch.where(bits.flatten(1) != 0, x, least)
        elif "paths" in options:
            x = x.short() + operands[0] + operands[1] + operands[2]
        return reduce(x).to(index_type) if index_type else reduce(x)

    return call, {x.data_ptr(): make_operands() for x in inputs}


def time_as_graph(call: Call, inputs: list[Any]) -> float:
    """The method of axisfold_bench."""
    return replay_microseconds(
        call, inputs * max(1, min(2_000_000_000 // (len(inputs) * inputs[0].nbytes), 1000 // len(inputs), 4))
    )


@cache
def capture_setting() -> tuple[Any, Any, Any]:
    """A stream, and a memory pool with a graph that keeps it alive. Freed memory would slow the next measurement."""
    import torch

    stream, keeper = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(keeper, stream=stream):
        torch.zeros(1, device="cuda")
    return stream, keeper.pool(), keeper


def replay_microseconds(call: Call, calls: list[Any], flush: Callable[[], Any] | None = None) -> float:
    """`flush` empties the cache before each replay, off the clock."""
    import torch

    stream, pool, _ = capture_setting()
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        graph.capture_begin(pool)
        # Outputs rotate as the inputs do. Otherwise the allocator would hand out one buffer, which stays in the cache.
        outputs: dict[int, Any] = {}
        for x in calls:
            outputs.pop(x.data_ptr(), None)
            outputs[x.data_ptr()] = call(x)
        graph.capture_end()
    marks = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(REPLAYS + 1)]
    for start, end in marks:
        if flush:
            flush()
        start.record()
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) for start, end in marks[1:])) * 1e3 / len(calls)


def time_by_clock(call: Call, inputs: list[Any], wait: Call) -> float:
    """Back-to-back calls, so a short one shows the library's dispatch."""
    calls = (inputs * 4)[:200]
    times = []
    for _ in range(1 + 3):
        start = time.perf_counter()
        for x in calls:
            result = call(x)
        wait(result)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e6 / len(calls)


def make_offsets(work: Workload) -> Any:
    """Those of axisfold_bench, for the first axis."""
    import torch

    count = int(work.options["segments"])
    u = ((torch.arange(count, device="cuda") * 2654435761 % count).double() + 0.5) / count
    totals = torch.cat([u.new_zeros(1), u.pow(-int(work.options.get("skew_percent", 0)) / 100).cumsum(0)])
    return (totals / totals[-1] * work.shape[0]).round().long()


def time_geometric(work: Workload) -> float | None:
    """It takes the offsets, or each element's segment. The faster way counts."""
    import torch

    if "segments" not in work.options:
        return None
    from torch_geometric import utils

    offsets = make_offsets(work)
    count = len(offsets) - 1
    index = torch.repeat_interleave(offsets.diff())
    ways: list[Call] = (
        [lambda x: utils.segment(x, offsets), lambda x: utils.scatter(x, index, dim_size=count)]
        if work.op == "sum"
        else [lambda x: utils.softmax(x, ptr=offsets), lambda x: utils.softmax(x, index, num_nodes=count)]
    )
    inputs = make_inputs(work)
    return min(time_by_clock(way, inputs, lambda _: torch.cuda.synchronize()) for way in ways)


def time_segment_reduce(work: Workload) -> float:
    import torch

    offsets = make_offsets(work)
    index = torch.repeat_interleave(offsets.diff())
    reduce = partial(torch.segment_reduce, offsets=offsets, unsafe=True)

    def softmax(x: Any) -> Any:
        odds = (x - reduce(x, "max")[index]).exp()
        return odds / reduce(odds, "sum")[index]

    call = softmax if work.op == "softmax" else partial(reduce, reduce="sum")
    return time_by_clock(call, make_inputs(work), lambda _: torch.cuda.synchronize())


def time_torch(work: Workload, compiled: bool = False) -> float | None:
    import torch

    if "segments" in work.options:
        return None if compiled else time_segment_reduce(work)
    with gpu_turn:
        inputs = make_inputs(work)
        function, operands = spell_with_operands(work, inputs)
    if compiled:
        torch.compiler.reset()
        make_autotuner_take_turns()
        function = torch.compile(function, mode="max-autotune-no-cudagraphs", dynamic=False)

    def call(x: Any) -> Any:
        return function(x, *operands[x.data_ptr()])

    call(inputs[0])
    with gpu_turn:
        return time_as_graph(call, inputs)


def time_compiled_torch(work: Workload) -> float | None:
    """Gives no time where PyTorch's compiler fails, as that of 2.11 does on the cumulative sum of a long top-p."""
    from torch._dynamo.exc import BackendCompilerFailed

    try:
        return time_torch(work, compiled=True)
    except BackendCompilerFailed as error:
        print(f"{work.name:16} does not compile: {error.inner_exception!r}", flush=True)
        return None


@cache
def make_autotuner_take_turns() -> None:
    """Else it would choose among kernels by times that another process has spoilt."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    bench = CachingAutotuner.bench

    def in_turn(*arguments: Any, **keywords: Any) -> Any:
        with gpu_turn:
            return bench(*arguments, **keywords)

    CachingAutotuner.bench = in_turn


def time_jax(work: Workload) -> float | None:
    import jax

    if work.op in TORCH_OPERATIONS or work.operands:
        return None
    # JAX's softmax takes no output type, but its compiler fuses a conversion.
    plain = replace(work, float_output=False).spelled(
        lambda name: getattr(jax.nn, name, None) or getattr(jax.numpy, name)
    )
    with jax.enable_x64(work.dtype == "f64"):
        call = jax.jit(lambda x: plain(x.astype("float32") if work.float_output else x))
        return time_by_clock(call, [jax.dlpack.from_dlpack(x) for x in make_inputs(work)], jax.block_until_ready)


def time_cupy(work: Workload) -> float | None:
    import cupy
    from cupyx.scipy import special

    if work.dtype == "bf16" or work.op in TORCH_OPERATIONS or work.operands:
        return None
    cupy.get_default_memory_pool().free_all_blocks()
    call = work.spelled(lambda name: getattr(cupy, name, None) or getattr(special, name))
    inputs = [cupy.from_dlpack(x) for x in make_inputs(work)]
    return time_by_clock(call, inputs, lambda _: cupy.cuda.runtime.deviceSynchronize())


PEERS: dict[str, Callable[[Workload], float | None]] = {
    "torch": time_torch,
    "torch_compile": time_compiled_torch,
    "geometric": time_geometric,
    "jax": time_jax,
    "cupy": time_cupy,
}
