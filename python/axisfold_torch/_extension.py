"""Finds the compiled operators. In a checkout that pip has not built, the first import compiles them."""

from importlib import import_module, util
from pathlib import Path
from typing import Any

import torch


def _load() -> Any:
    if util.find_spec("._kernels", __package__):
        return import_module("._kernels", __package__)

    from torch.utils import cpp_extension

    root = Path(__file__).resolve().parents[2]
    return cpp_extension.load(
        name="axisfold_torch_kernels",
        sources=[str(source) for pattern in ("*.cpp", "*.cu") for source in root.glob(f"python/kernels/{pattern}")],
        extra_include_paths=[str(root / "include")],
        extra_cflags=["-O2"],
        extra_cuda_cflags=["-O2"],
    )


_kernels = _load()


def operators() -> Any:
    """The compiler can only follow torch.ops. The module reaches the same operators a few microseconds sooner."""
    return torch.ops.axisfold if torch.compiler.is_compiling() else _kernels
