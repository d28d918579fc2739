"""The package's build."""

import runpy
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]


def test_a_changed_header_rebuilds_the_kernels(monkeypatch):
    monkeypatch.chdir(ROOT)
    with mock.patch("setuptools.setup") as setup:
        runpy.run_path("setup.py")
    (kernels,) = setup.call_args.kwargs["ext_modules"]
    wanted = {"include/axisfold/version.hpp", "include/axisfold/softmax.cuh", "python/kernels/operators.hpp"}
    assert wanted <= set(kernels.depends)
