"""Times the Python peers beside axisfold, the floor and the benchmark's own rivals, on one GPU in one run.

    python bench/compare.py build/bench/bench/axisfold_bench docs/comparison.csv

chart.py draws the result.
"""

import argparse
import csv
import json
import multiprocessing
import re
import subprocess
import tempfile
from pathlib import Path

import peers

Times = dict[str, dict[str, float]]  # Microseconds, by workload and contender.

MATCHED_OPTIONS = re.compile(
    r"float_output|(bias|divisor|factor|k|top_k|top_percent|segments|skew_percent)=.*|mask|bit_mask|paths|index8|index16"
)
BUILT_IN = [
    "floor",
    "axisfold",
    "cub",
    "cub_fixed_size",
    "cudnn",
    "flashinfer",
    "block_per_output",
    "thread_per_output",
]


def shared_workloads() -> list[peers.Workload]:
    """Those that PyTorch can spell: dense, and without options that it has no match for."""
    with (Path(__file__).parent / "workloads.csv").open() as table:
        rows = list(csv.DictReader(table))
    return [
        peers.Workload(
            row["name"],
            row["op"],
            row["dtype"],
            tuple(map(int, row["shape"].split("x"))),
            tuple(map(int, row["axis"].split("x"))),
            int(row["softmax_axis"] or 0),
            row["options"] == "float_output",
            tuple(option for option in row["options"].split() if option != "float_output"),
        )
        for row in rows
        if row["op"] in peers.OPERATIONS + peers.TORCH_OPERATIONS
        and (row["axis"].isdigit() or row["op"] not in ("argmax", "argmin"))
        and not row["strides"]
        and all(MATCHED_OPTIONS.fullmatch(option) for option in row["options"].split())
    ]


def time_built_in(binary: Path, workloads: list[peers.Workload]) -> Times:
    times: Times = {work.name: {} for work in workloads}
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        subprocess.run([binary, f"--workload={','.join(times)}", f"--benchmark_out={output.name}"], check=True)
        for result in json.load(output)["benchmarks"]:
            workload, contender = result["name"].split("/")[:2]
            times[workload][contender] = result["real_time"]
    return times


def add_peer(times: Times, peer: str, workloads: list[peers.Workload], jobs: int) -> None:
    """Fresh processes keep one peer's memory pool out of the next one's way."""
    context = multiprocessing.get_context("spawn")
    with context.Pool(jobs, peers.start_worker, (context.RLock(),)) as pool:
        for work, time in zip(workloads, pool.imap(peers.PEERS[peer], workloads), strict=True):
            if time is not None:
                times[work.name][peer] = time
                print(f"{work.name:16} {peer:14} {time:10.2f} us", flush=True)


def write_table(path: Path, times: Times) -> None:
    with path.open("w") as output:
        table = csv.DictWriter(output, ["workload", *BUILT_IN, *peers.PEERS], lineterminator="\n")
        table.writeheader()
        for name, row in times.items():
            table.writerow({"workload": name} | {contender: f"{time:.2f}" for contender, time in row.items()})


def main() -> None:
    known = {work.name: work for work in shared_workloads()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="axisfold_bench")
    parser.add_argument("table", type=Path, help="the CSV file to write, in microseconds")
    parser.add_argument("--workloads", nargs="+", choices=known, default=list(known), metavar="NAME")
    parser.add_argument("--peers", nargs="*", choices=peers.PEERS, default=list(peers.PEERS))
    parser.add_argument(
        "--jobs", type=int, default=1, help="torch.compile processes; each needs up to 15 GB of GPU memory"
    )
    arguments = parser.parse_args()

    workloads = [known[name] for name in arguments.workloads]
    times = time_built_in(arguments.binary.resolve(), workloads)
    write_table(arguments.table, times)
    for peer in arguments.peers:
        add_peer(times, peer, workloads, arguments.jobs if peer == "torch_compile" else 1)
        write_table(arguments.table, times)


if __name__ == "__main__":
    main()
