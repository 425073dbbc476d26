"""Runs the tests of PyTorch's tensors again, with the oldest PyTorch that the manual names."""

import os
import subprocess

import pytest

from tests.paths import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.needs("g++")
def test_the_oldest_pytorch():
    python = os.environ.get("TEST_OLDEST_TORCH")
    if not python:
        pytest.skip("TEST_OLDEST_TORCH does not name a Python that has PyTorch 2.4")
    env = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_XDIST")}
    program = (
        "import pytest, sys, torch; assert torch.__version__.startswith('2.4.')\n"
        "sys.exit(pytest.main(sys.argv[1:]))"
    )
    files = [
        f"tests/kernels/{name}.py"
        for name in ("test_torch", "test_torch_compile", "test_kinds_of_tensor")
    ]
    command = [python, "-c", program, *files, "-xq", "-m", "not gpu", "-p", "no:cacheprovider"]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    assert "skipped" not in result.stdout
