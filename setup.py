"""Builds axisfold_torch against the installed PyTorch: pip install --no-build-isolation ."""

import re
from pathlib import Path

import torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

KERNELS = Path("python/kernels")


class BuildWithStamp(BuildExtension):
    """Leaves PyTorch's version beside the kernels, for the import to check."""

    def run(self) -> None:
        super().run()
        Path(self.get_ext_fullpath("axisfold_torch._kernels")).with_name("torch_version.txt").write_text(
            torch.__version__
        )


def kernels() -> object:
    return CUDAExtension(
        "axisfold_torch._kernels",
        sources=sorted(str(source) for pattern in ("*.cpp", "*.cu") for source in KERNELS.glob(pattern)),
        depends=sorted(str(file) for root in (Path("include"), KERNELS) for file in root.rglob("*") if file.is_file()),
        include_dirs=[str(Path("include").resolve())],
        extra_compile_args={"cxx": ["-O2", "-g0"], "nvcc": ["-O2"]},
    )


setup(
    version=".".join(re.findall(r"AXISFOLD_VERSION_\w+ (\d+)", Path("include/axisfold/version.hpp").read_text())),
    ext_modules=[kernels()] if torch.version.cuda else [],
    cmdclass={"build_ext": BuildWithStamp},
)
