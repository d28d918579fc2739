"""Finds the compiled operators. In a checkout that pip has not built, the first import compiles them."""

from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from . import _gradients


def _load() -> Any:
    # Kernels for another PyTorch would fail to load with a missing symbol, or worse, load.
    stamp = Path(__file__).with_name("torch_version.txt")
    if stamp.exists() and stamp.read_text() != torch.__version__:
        raise ImportError(
            f"axisfold_torch was built for PyTorch {stamp.read_text()}, but this is {torch.__version__}. "
            "Build it again with pip install --no-build-isolation --no-deps --no-cache-dir --force-reinstall"
        )
    if torch.version.cuda is None:
        return None
    if stamp.exists():
        return import_module("._kernels", __package__)

    from torch.utils import cpp_extension

    root = Path(__file__).resolve().parents[2]
    if not (root / "python/kernels").is_dir():
        raise ImportError("axisfold_torch was built for a PyTorch without CUDA. Build it again for this one")
    return cpp_extension.load(
        name="axisfold_torch_kernels",
        sources=[str(source) for pattern in ("*.cpp", "*.cu") for source in root.glob(f"python/kernels/{pattern}")],
        extra_include_paths=[str(root / "include")],
        extra_cflags=["-O2"],
        extra_cuda_cflags=["-O2"],
    )


_kernels = _load()
if _kernels is not None:
    _gradients.register_all()


def operators() -> Any:
    """The compiler can only follow torch.ops. The module reaches the same operators a few microseconds sooner."""
    return torch.ops.axisfold if torch.compiler.is_compiling() else _kernels
