"""The package's build."""

import runpy
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]


def test_a_changed_header_rebuilds_the_kernels(monkeypatch):
    monkeypatch.chdir(ROOT)
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    (kernels,) = setup.call_args.kwargs["ext_modules"]
    wanted = {"include/axisfold/version.hpp", "include/axisfold/softmax.cuh", "python/kernels/losses.hpp"}
    assert wanted <= set(kernels.depends)


def test_the_sdist_has_every_file_that_the_build_reads(tmp_path):
    steps = ["egg_info", "--egg-base", tmp_path, "sdist", "--dist-dir", tmp_path]
    subprocess.run([sys.executable, "setup.py", "--quiet", *steps], cwd=ROOT, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        shipped = {name.partition("/")[2] for name in archive.getnames()}
    needed = [file for folder in ("include", "python/kernels") for file in (ROOT / folder).rglob("*.*")]
    assert len(needed) > 100
    assert {str(file.relative_to(ROOT)) for file in needed} <= shipped


def test_another_pytorch_is_refused_at_import():
    script = "import torch; torch.__version__ = '1.0.0'; import axisfold_torch"
    outcome = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError: axisfold_torch was built for PyTorch" in outcome.stderr
    assert "but this is 1.0.0" in outcome.stderr
