"""Draws the table of compare.py as each contender's share of the floor.

python bench/chart.py docs/comparison.csv docs/comparison.png --gpu "NVIDIA H100 80GB HBM3"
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


def share(row: dict[str, str], contender: str) -> float:
    return 100 * float(row["floor"]) / float(row[contender] or "nan")


def draw_panel(axes: Axes, rows: list[dict[str, str]], peers: list[str]) -> None:
    names = [row["workload"] for row in rows]
    ours = [share(row, "axisfold") for row in rows]
    axes.barh(names, ours, height=0.72, color=OURS, alpha=0.3, label="axisfold")
    for column in peers:
        label, marker, colour = STYLES[column]
        shares = [share(row, column) for row in rows]
        axes.plot(shares, names, marker, color=colour, markersize=5, label=label, clip_on=False)

    right = max(105, *ours) + 1
    for position, (row, value) in enumerate(zip(rows, ours, strict=True)):
        beaten = any(share(row, column) > value for column in peers)
        axes.text(right + 1, position, f"{value:.0f}%" + (" *" if beaten else ""), va="center", color=OURS, fontsize=9)
    axes.axvline(100, color="black", linewidth=0.8)
    axes.set(xlim=(0, right), ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: list[dict[str, str]], gpu: str) -> Figure:
    half = (len(rows) + 1) // 2
    peers = [column for column in STYLES if any(row.get(column) for row in rows)]
    figure = Figure(figsize=(11, 1.2 + 0.2 * half), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw_panel(left, rows[:half], peers)
    draw_panel(right, rows[half:] or rows, peers)
    figure.supxlabel(f"Share of the floor on an {gpu}, in percent. Higher is faster. * A peer is ahead.", fontsize=10)
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=9, frameon=False, fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--gpu", required=True, help="its name, for the caption")
    arguments = parser.parse_args()
    with arguments.table.open() as table:
        draw(list(csv.DictReader(table)), arguments.gpu).savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
