"""Builds axisfold_torch against the installed PyTorch: pip install --no-build-isolation ."""

import re
from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

KERNELS = Path("python/kernels")

setup(
    version=".".join(re.findall(r"AXISFOLD_VERSION_\w+ (\d+)", Path("include/axisfold/version.hpp").read_text())),
    ext_modules=[
        CUDAExtension(
            "axisfold_torch._kernels",
            sources=sorted(str(source) for pattern in ("*.cpp", "*.cu") for source in KERNELS.glob(pattern)),
            depends=sorted(
                str(file) for root in (Path("include"), KERNELS) for file in root.rglob("*") if file.is_file()
            ),
            include_dirs=[str(Path("include").resolve())],
            extra_compile_args={"cxx": ["-O2", "-g0"], "nvcc": ["-O2"]},
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
