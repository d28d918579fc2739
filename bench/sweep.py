"""Times eager PyTorch on the cases of an axisfold_bench run, and says where axisfold is behind.

    python bench/sweep.py build/bench/bench/axisfold_bench --awkward
    python bench/sweep.py build/bench/bench/axisfold_bench --sweep=1000 --op=all --views --least_kb=10 --most_kb=1000000

Flags that this script does not know go to the binary.
"""

import argparse
import csv
import json
import math
import re
import subprocess
import tempfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import peers

LABEL = re.compile(r"(\w+) (\w+) ([\dx]+) axis ([-\d,]+)(?: strides ([-\d,]+))?[^:]*: (.*)")

# PyTorch cannot reduce some types, and gets another of their size.
TYPES = peers.TYPES | {"i16": "int16", "i32": "int32", "i64": "int64", "u16": "int16", "u32": "int32", "u64": "int64"}
TYPES |= dict.fromkeys(["e4m3", "e5m2", "bool"], "uint8")


@dataclass
class Case:
    label: str
    axisfold_us: float
    floor_us: float
    torch_us: float = math.nan

    @property
    def share_of_limit(self) -> float:
        return self.axisfold_us / (1.1 * self.torch_us + 0.3)


def spell(op: str, axes: list[int], rank: int, k: int) -> peers.Call:
    """The shortest way to get that result from PyTorch. Where a call takes one axis, several are moved into one."""
    import torch

    if op == "topk":
        return lambda x: x.topk(k, axes[0])
    if op in ("min_softmax", "max_softmax"):
        extreme = torch.amin if op == "min_softmax" else torch.amax
        return lambda x: extreme(x, axes[0]).softmax(axes[1] - (axes[1] > axes[0]))
    if op in ("amax", "amin", "sum", "mean", "var_mean", "logsumexp"):
        return lambda x: getattr(torch, op)(x, axes)
    if op in ("inverse_rms", "rms_norm"):
        finish = (lambda x, scale: x * scale) if op == "rms_norm" else (lambda _, scale: scale)
        return lambda x: finish(x, (x.square().mean(axes, keepdim=True) + 1e-5).rsqrt())

    name = op[3:6] if op.endswith("_keys") else op.removesuffix("_with_index")  # A key holds a value and an index.

    def along(x: Any, axis: int) -> Any:
        return x.log_softmax(axis).max(axis) if op == "argmax_logprob" else getattr(torch, name)(x, dim=axis)

    if len(axes) == 1:
        return lambda x: along(x, axes[0])
    last = list(range(rank - len(axes), rank))
    return lambda x: along(x.movedim(sorted(axes), last).flatten(last[0]), -1)


def time_torch(label: str, memory: Any, briefly: bool) -> float:
    """PyTorch has no negative strides, so it gets a flipped view the right way round."""
    import torch

    parts = LABEL.fullmatch(label)
    if parts is None:
        raise ValueError(f"cannot read the case '{label}'")
    shape = [int(extent) for extent in parts[3].split("x")]
    dense = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = [abs(int(stride)) for stride in parts[5].split(",")] if parts[5] else dense
    k = re.search(r" k=(\d+)", label)
    call = spell(parts[1], [int(axis) % len(shape) for axis in parts[4].split(",")], len(shape), int(k[1]) if k else 1)

    elements = memory.view(getattr(torch, TYPES[parts[2]]))
    span = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    pitch = math.ceil(span / 256) * 256
    copies = min(
        math.ceil(peers.COLD_BYTES / (max(span, math.prod(shape)) * elements.itemsize)), 100 if briefly else 1000
    )
    used = elements[: copies * pitch]
    used.normal_() if used.is_floating_point() else used.random_()
    inputs = [elements.as_strided(shape, strides, copy * pitch) for copy in range(copies)]
    call(inputs[0])
    if not briefly:
        return peers.time_as_graph(call, inputs)
    count = max(2, min(500_000_000 // inputs[0].nbytes, 100))
    return peers.replay_microseconds(call, (inputs * count)[:count], memory[-(128 << 20) :].view(torch.float32).sum)


def run_binary(binary: Path, flags: list[str]) -> list[Case]:
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        command: list[str | Path] = [binary, *flags, "--no_rivals", f"--benchmark_out={output.name}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        results = [result for result in json.load(output)["benchmarks"] if "/axisfold/" in result["name"]]
    return [Case(each["label"], each["real_time"], each["real_time"] * each["floor%"] / 100) for each in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="axisfold_bench")
    parser.add_argument("--table", type=Path, help="a CSV file to write, with every case")
    arguments, flags = parser.parse_known_args()
    cases = run_binary(arguments.binary.resolve(), flags)

    import torch

    memory = torch.empty(5 << 30, dtype=torch.uint8, device="cuda")
    for case in cases:
        case.torch_us = time_torch(case.label, memory, briefly=any(flag.startswith("--sweep") for flag in flags))
    if arguments.table:
        with arguments.table.open("w") as output:
            table = csv.DictWriter(output, [field.name for field in fields(Case)])
            table.writeheader()
            table.writerows(map(asdict, cases))

    behind = sorted((case for case in cases if case.share_of_limit > 1), key=lambda case: -case.share_of_limit)
    worst = max(case.axisfold_us / case.torch_us for case in cases)
    print(f"{len(behind)} of {len(cases)} take over 1.1 times PyTorch plus 0.3 us. The worst ratio is {worst:.2f}.")
    for case in behind[:30]:
        print(f"  {case.axisfold_us:9.2f} us against {case.torch_us:9.2f}  {case.label}")


if __name__ == "__main__":
    main()
