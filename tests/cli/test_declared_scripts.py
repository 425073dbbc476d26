"""The stand-alone script of a declared operator's finding fails until the fault is fixed."""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from types import ModuleType

import pytest

from copyhunt.config.file import parse_config
from copyhunt.git import git
from copyhunt.model.job import Job
from copyhunt.model.layout import Layout
from copyhunt.runners.checking.repro import encode_case
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.operators import declared_operators
from copyhunt.runners.workspace.workspace import Workspace
from tests.subjects import copyhunt, copyhunt_json

DECLARATION = """
[subject]
arrays = "numpy"

[[operators]]
name = "row_sums"
entry = "kernel:row_sums"
reference = "checks:row_sums"
args.x = { shape = ["rows", "cols"], dtype = ["float32"] }
args.out = { like = "x", role = "out" }
args.note = "it's\\n\\"text\\""
"""
REFERENCE = """
def row_sums(x, out, note):
    out[...] = 2 * x
    return x.sum(1), (x > 0).sum(1)
"""
# Another order of summation than the reference's, which only the bound lets through.
KERNEL = """
import ctypes
import numpy as np

def row_sums(x, out, note):
    assert note == "it's\\n\\"text\\""
    out[...] = x + x
    sums, counts = x[:, ::-1].cumsum(1)[:, -1], (x > 0).sum(1)
    FAULT
    return sums, counts
"""
FAULTS = {
    "sums[1] += 0.01": "element [1] of result[0] is",
    "counts[2] += 1": "element [2] of result[1] is",
    "out[0, 3] = np.nan": "element [0, 3] of out is nan",
    "sums = sums[:, None]": "result[0] has shape [5, 1]; it should be [5]",
    "sums = sums.astype('float64')": "has dtype float64; it should be float32",
    "return sums": "the call returned 1 results; it should return 2",
    "x[0, 0] = 0": "of the buffer of x",
    "ctypes.memset(out[0, -1:].ctypes.data + 4, 0, 4)": "byte 148 of the buffer of out",
}
OVER_READ = "ctypes.string_at(x[-1, -1:].ctypes.data, 8)"
RIGHT = (0, "The values are right.")


def kernel_with(fault):
    return KERNEL.replace("FAULT", fault)


def script_of(repo, case_name, **changes):
    """Made in this process, which saves starting the subject's."""
    job = Job(git("rev-parse", "HEAD", cwd=repo.path), "quick", repository=str(repo.path))
    config = read_config(job)
    [operator] = declared_operators(config, on_gpu=False)
    [case] = [c for c in operator.cases("quick", 0, on_gpu=False) if c.name == case_name]
    workspace = Workspace(job, config, HOST_DEVICE, threading.Event(), operator=operator)
    operator.load(lambda _: lambda *arguments: None)
    data = operator.script_data(case, Layout(case))
    return operator.repro_script(case, replace(workspace.script_subject, data=data, **changes))


def verdict(script, monkeypatch, kernel):
    """Runs the script in this process, so the kernel must not crash."""
    module = ModuleType("kernel")
    exec(kernel, vars(module))
    monkeypatch.setitem(sys.modules, "kernel", module)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    try:
        exec(script.replace('"mallopt"', '"absent"'), {})  # our own malloc stays as it is
    except SystemExit as stop:
        return str(stop)
    return None


def outcome(script, repo, kernel):
    (repo.path / "kernel.py").write_text(kernel)
    result = subprocess.run(
        [sys.executable, "-B", "-"], input=script, cwd=repo.path, capture_output=True, text=True
    )
    return result.returncode, (result.stdout + result.stderr).strip()


@pytest.fixture
def row_sums(repo):
    files = {"kernel.py": kernel_with("pass"), "checks.py": REFERENCE}
    repo.commit(config=DECLARATION, files=files)
    return repo


def test_a_script_tells_each_kind_of_fault_from_a_sound_result(row_sums, monkeypatch):
    script = script_of(row_sums, "row_sums/layout/all-sliced/rows=5,cols=37/float32")
    assert "copyhunt" not in script
    assert outcome(script, row_sums, kernel_with("pass")) == RIGHT
    for fault, message in FAULTS.items():
        assert message in verdict(script, monkeypatch, kernel_with(fault))
    assert outcome(script, row_sums, kernel_with(OVER_READ))[0] == -11


@pytest.mark.parametrize("case", ["values/x-nan/rows=5,cols=37", "size/rows=0,cols=37"])
def test_a_script_accepts_special_values_and_empty_arrays(row_sums, monkeypatch, case):
    script = script_of(row_sums, f"row_sums/{case}/float32")
    assert verdict(script, monkeypatch, kernel_with("pass")) is None


def test_a_script_for_a_gpu_is_valid_python(row_sums):
    case = "row_sums/size/rows=5,cols=1/float32"
    for library, transfer in (("cupy", "cupy.asarray(buffer)"), ("torch", ".cuda()")):
        script = script_of(row_sums, case, library=library, on_gpu=True)
        compile(script, "bug.py", "exec")
        assert (transfer in script, "ctypes" in script) == (True, False)


LISTS = """
[subject]
arrays = "numpy"

[[operators]]
name = "list"
entry = "adapter:scale"
reference = "adapter:plain"
args.xs = { list = true, dtype = ["bfloat16"], role = "inout" }
args.factor = 3
"""
ADAPTER = """
import kernel

def scale(xs, factor):
    kernel.scale(factor, xs)

def plain(xs, factor):
    for x in xs:
        x *= factor
"""
SCALE = "def scale(factor, xs):\n    for x in xs:\n        x *= factor\n"


def test_a_script_brings_the_adapter_that_a_revision_lacks(repo, tmp_path):
    faulty = SCALE.replace("in xs", "in xs[:2]")
    repo.commit(files={"kernel.py": faulty})
    (tmp_path / "copyhunt.toml").write_text(LISTS)
    (tmp_path / "adapter.py").write_text(ADAPTER)
    where = ("--repo", repo.path, "--config", tmp_path / "copyhunt.toml")
    [operator] = declared_operators(parse_config(LISTS), on_gpu=False)
    case = next(c for c in operator.cases("smoke", 0, on_gpu=False) if c.family == "options")
    repro = ["repro", encode_case(case), *where, "--script", tmp_path / "bug.py"]
    copyhunt_json(*repro)
    script = (tmp_path / "bug.py").read_text()
    assert outcome(script, repo, faulty)[1].startswith("element [0, 0, 0] of xs[2] is")
    assert outcome(script, repo, SCALE) == RIGHT
    (repo.path / "adapter.py").write_text("# An older one, without the function.\n")
    assert outcome(script, repo, SCALE) == RIGHT

    (tmp_path / "adapter.py").write_text(ADAPTER.replace("x *= factor", "1 / 0"))
    refused = copyhunt(*repro[:-1], tmp_path / "other.py")
    assert "list's reference adapter:plain raised ZeroDivisionError" in refused.stderr
    assert (refused.returncode, (tmp_path / "other.py").exists()) == (2, False)


GRADIENTS = """
[subject]
arrays = "torch"

[[operators]]
name = "square"
entry = "kernel:Square.apply"
reference = "checks:square"
gradients = true
args.x = { shape = ["n"], dtype = ["bfloat16"] }
"""
SQUARE = """
import torch

class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, upstream):
        return 2 * upstream * ctx.saved_tensors[0]
"""


def test_a_script_checks_the_backward_pass(repo, monkeypatch):
    pytest.importorskip("torch")
    files = {"kernel.py": SQUARE, "checks.py": "def square(x):\n    return x.square()\n"}
    repo.commit(config=GRADIENTS, files=files)
    script = script_of(repo, "square/layout/x-stepped/n=37/bfloat16/backward")
    assert verdict(script, monkeypatch, SQUARE) is None
    assert "of gradient of x is" in verdict(script, monkeypatch, SQUARE.replace("2 * up", "up"))
