"""Draws the table of compare.py as each contender's share of the floor.

python bench/chart.py docs/comparison.csv docs/comparison.png --gpu H100 --other H200 docs/h200.csv
"""

import argparse
import csv
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The column, then its label, marker and colour.
STYLES = {
    "torch": ("PyTorch", "s", "#E69F00"),
    "torch_compile": ("PyTorch, compiled", "D", "#D55E00"),
    "geometric": ("PyTorch Geometric", "o", "#56B4E9"),
    "jax": ("JAX", "^", "#009E73"),
    "cupy": ("CuPy", "v", "#CC79A7"),
    "cub": ("CUB", "P", "#555555"),
    "cub_fixed_size": ("CUB, fixed size", "+", "#555555"),
    "flashinfer": ("FlashInfer", "*", "#882255"),
    "cudnn": ("cuDNN", "X", "#999933"),
}
OURS = "#0072B2"


def read_table(path: Path, key: str) -> dict[str, dict[str, str]]:
    with path.open() as table:
        return {row[key]: row for row in csv.DictReader(table)}


def problem_of(workload: dict[str, str]) -> str:
    axes = ",".join(filter(None, [*workload["axis"].split("x"), workload["softmax_axis"]]))
    options = workload["options"].replace("segments=", "in ").replace("_percent", "%")
    return f"{workload['op']} {workload['dtype']} {workload['shape'].replace('x', '×')} [{axes}] {options}".strip()


def share(row: dict[str, str], contender: str) -> float:
    return 100 * float(row["floor"]) / float(row[contender] or "nan")


def draw_panel(axes: Axes, rows: list[dict[str, str]], peers: list[str], gpu: str, other_gpu: str) -> None:
    places = range(len(rows))
    ours = [share(row, "axisfold") for row in rows]
    axes.barh(
        places, ours, 0.72, color=OURS, alpha=0.3, label=f"axisfold, {gpu}", tick_label=[row["problem"] for row in rows]
    )
    others = [float(row["other"]) for row in rows]
    axes.plot(others, places, "|", color=OURS, markersize=10, markeredgewidth=2, label=f"axisfold, {other_gpu}")
    for column in peers:
        label, marker, colour = STYLES[column]
        shares = [share(row, column) for row in rows]
        axes.plot(shares, places, marker, color=colour, markersize=5, label=label, clip_on=False)

    right = max(105, *ours) + 1
    for position, (row, value) in enumerate(zip(rows, ours, strict=True)):
        beaten = any(share(row, column) > value for column in peers)
        axes.text(right + 1, position, f"{value:.0f}%" + (" *" if beaten else ""), va="center", color=OURS, fontsize=9)
    axes.axvline(100, color="black", linewidth=0.8)
    axes.set(xlim=(0, right), ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0, labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: list[dict[str, str]], gpu: str, other_gpu: str) -> Figure:
    half = (len(rows) + 1) // 2
    peers = [column for column in STYLES if any(row.get(column) for row in rows)]
    figure = Figure(figsize=(15, 1.2 + 0.2 * half), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_panel(left, rows[:half], peers, gpu, other_gpu)
    draw_panel(right, rows[half:] or rows, peers, gpu, other_gpu)
    figure.supxlabel(
        "Share of each GPU's floor, in percent. Higher is faster. "
        f"Peers ran on the {gpu}; * one is ahead. [Reduced axes]",
        fontsize=10,
    )
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=11, frameon=False, fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--gpu", required=True, help="its name, for the caption")
    parser.add_argument("--other", required=True, nargs=2, metavar=("GPU", "TABLE"), help="axisfold on a second GPU")
    arguments = parser.parse_args()
    workloads = read_table(Path(__file__).with_name("workloads.csv"), "name")
    other = read_table(Path(arguments.other[1]), "workload")
    rows = [
        row | {"problem": problem_of(workloads[name]), "other": str(share(other[name], "axisfold"))}
        for name, row in read_table(arguments.table, "workload").items()
    ]
    draw(rows, arguments.gpu, arguments.other[0]).savefig(arguments.picture, dpi=100)


if __name__ == "__main__":
    main()
