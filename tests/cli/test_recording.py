"""`record`, and what is then found with no reference."""

import json
import shlex
import subprocess
import sys
import tomllib

import pytest

from copyhunt.runners.machine.devices import choose_device
from tests.subjects import copyhunt

SUMS = """
import numpy as np

def row_sums(x, scale=1.0):
    return x.sum(-1) * scale
"""
REORDERED = SUMS.replace("x.sum(-1)", "np.cumsum(x[..., ::-1], -1)[..., -1]")
CHANGED = SUMS.replace("x.sum(-1)", "x[..., 1:].sum(-1)")
CALLS_SUMS = """
import numpy as np, lib

for shape in [(3, 5), (64, 700), (8, 8)]:
    lib.row_sums(np.random.default_rng().normal(size=shape).astype("float32"), scale=0.5)
"""
VARIOUS = """
import numpy as np
from numpy.lib.stride_tricks import as_strided

def gather(x, ids):
    return x[ids]

def ignores_strides(x):
    return as_strided(x, x.shape, np.empty_like(x, order="C").strides) * 2

def refuses_strides(x):
    assert x.flags.c_contiguous
    return x * 2

def leaves_the_last(x):
    out = np.empty_like(x)
    out[:-1] = x[:-1]
    return out

def dropout(x):
    return x * (np.random.default_rng().random(x.shape) < 0.5)

def mapped(x, function):
    return function(x)
"""
CALLS_VARIOUS = """
import numpy as np, lib

x = np.random.default_rng().normal(size=(40, 24)).astype("float32")
lib.gather(x, np.array([3, 39, 0]))
lib.mapped(x, lambda each: each + 1)
for function in (lib.ignores_strides, lib.refuses_strides, lib.leaves_the_last, lib.dropout):
    function(x)
"""
WITH_TORCH = """
import torch

class Scale(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, weight):
        ctx.save_for_backward(x, weight)
        return x * weight

    @staticmethod
    def backward(ctx, grad):
        x, weight = ctx.saved_tensors
        dense = weight.as_strided(weight.shape, (1,))  # the fault
        return grad * dense, (grad * x).sum(0)

class Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.square().sum(-1), None

    @staticmethod
    def backward(ctx, grad, _):
        return 2 * ctx.saved_tensors[0] * grad[:, None]

@torch.library.custom_op("mylib::add_into", mutates_args=["out"])
def _add_into(out: torch.Tensor, x: torch.Tensor, alpha: float) -> None:
    out.add_(x, alpha=alpha)
"""
CALLS_TORCH = """
import torch, lib

for dtype in (torch.float32, torch.bfloat16):
    x = torch.randn(16, 33, dtype=dtype, requires_grad=True)
    lib.Scale.apply(x, torch.randn(33, dtype=dtype, requires_grad=True)).sum().backward()
    lib.Norm.apply(x)[0].sum().backward()
torch.ops.mylib.add_into(torch.randn(7), torch.randn(7), 2.0)
"""
ON_VENDORS_KERNELS = """
import torch

def logits(x, weight):
    return (x @ weight.t()).float()

def convolve(x, weight, bias):
    return torch.nn.functional.conv2d(x, weight, bias)
"""
CALLS_VENDORS_KERNELS = """
import torch, lib

torch.set_default_device("cuda")
lib.logits(torch.randn(4, 8).bfloat16(), torch.randn(8, 8).bfloat16())
lib.convolve(torch.randn(1, 2, 5, 5), torch.randn(2, 2, 1, 1), torch.randn(2))
"""
FILES = {".gitignore": "__pycache__/\n"}
VALUES = ("--check", "values", "--rounds", "0")


def record(repo, library, script):
    repo.commit(files={"lib.py": library, "calls.py": script, **FILES})
    answer = copyhunt(
        "record", "--module", "lib", "--json", "--", sys.executable, "calls.py", cwd=repo.path
    )
    assert answer.returncode == 0, answer.stderr
    repo.commit("Record the calls")
    return json.loads(answer.stdout)


def recorded_files(repo):
    paths = [repo.path / "copyhunt.toml", *(repo.path / "copyhunt-calls").iterdir()]
    return {path.name: path.read_text() for path in paths}


def is_shown_by_its_script(finding, repo, script):
    copyhunt(*shlex.split(finding["repro"])[1:], "--script", script)
    shown = subprocess.run(
        [sys.executable, script], env={"PYTHONPATH": str(repo.path)}, capture_output=True, text=True
    )
    print(shown.stderr)
    return shown.returncode == 1 and "Traceback" not in shown.stderr


def test_a_recording_is_small_and_stays_as_it_is(repo):
    [operator] = record(repo, SUMS, CALLS_SUMS)["operators"]
    first = recorded_files(repo)
    assert (operator["name"], operator["entry"]) == ("row_sums", "lib:row_sums")
    assert tomllib.loads(first["copyhunt.toml"])["operators"] == [
        {"name": "row_sums", "entry": "lib:row_sums", "calls": "copyhunt-calls/row_sums.json"}
    ]
    assert len(first["row_sums.json"]) < 2000
    assert all(shape in first["row_sums.json"] for shape in ("[3, 5]", "[64, 700]"))
    record(repo, SUMS, CALLS_SUMS)  # with other random values
    assert recorded_files(repo) == first


def test_nested_constants_come_back_as_they_were(repo):
    library = """
        def clip(x, ranges, options):
            assert (ranges, options) == ([(0, 1.5), (None, 2)], {"axes": [0]})
            return x.clip(*ranges[0])
    """
    script = """
        import numpy as np, lib
        lib.clip(np.arange(9.0), [(0, np.float32(1.5)), (None, 2)], {"axes": [0]})
    """
    assert [each["name"] for each in record(repo, library, script)["operators"]] == ["clip"]
    run = json.loads(copyhunt("run", *VALUES, "--json", cwd=repo.path).stdout)
    assert run["findings"] == []
    assert run["operators"][0]["refused"] == 0


def test_results_in_memory_that_is_used_again(repo):
    library = """
        import numpy as np
        from numpy.lib.stride_tricks import as_strided

        _buffer = np.zeros((40, 24), "float32")

        def in_place(x):
            x *= 2
            return x

        def ignores_strides(x):
            return np.multiply(as_strided(x, x.shape, _buffer.strides), 2, out=_buffer)
    """
    script = """
        import numpy as np, lib
        x = np.random.default_rng().normal(size=(40, 24)).astype("float32")
        lib.in_place(x), lib.ignores_strides(x)
    """
    record(repo, library, script)
    run = repo.ask("run", *VALUES, status=1)
    assert [each["operator"] for each in run["findings"]] == ["ignores_strides"]
    assert {each["name"]: each["outcome"] for each in run["operators"]} == {
        "in_place": "not_checked",
        "ignores_strides": "faults",
    }
    [values] = [check for check in run["checks"] if check["name"] == "values"]
    assert values["reason"] is None


def test_a_command_that_calls_nothing_writes_nothing(repo):
    repo.commit(files={"lib.py": SUMS})
    answer = copyhunt("record", "--module", "lib", "--", sys.executable, "-c", "", cwd=repo.path)
    assert (answer.returncode, "did not import lib" in answer.stderr) == (2, True)
    assert not (repo.path / "copyhunt.toml").exists()


def test_an_import_that_fails_is_not_put_down_to_the_path(repo):
    repo.commit(files={"lib.py": "raise ImportError('it is not built')"})
    command = (sys.executable, "-c", "import lib")
    answer = copyhunt("record", "--module", "lib", "--", *command, cwd=repo.path)
    assert "(it exited with 1): the command called no function of lib" in answer.stderr


@pytest.mark.slow
def test_faults_are_found_with_no_reference(repo):
    answer = record(repo, VARIOUS, CALLS_VARIOUS)
    assert list(answer["not_recorded"]) == ["lib:mapped"]
    assert [each["name"] for each in answer["operators"] if each["random"]] == ["dropout"]
    findings = repo.ask("run", *VALUES, status=1)["findings"]
    assert {each["operator"] for each in findings} == {"ignores_strides", "leaves_the_last"}
    assert not any("should be" in each["message"] for each in findings)


@pytest.mark.slow
def test_autograd_functions_and_registered_operators(repo):
    pytest.importorskip("torch")
    names = [each["name"] for each in record(repo, WITH_TORCH, CALLS_TORCH)["operators"]]
    assert sorted(name.rpartition(".")[2] for name in names) == ["Norm", "Scale", "add_into"]
    [finding] = repo.ask("run", *VALUES, status=1)["findings"]
    assert finding["operator"] == "Scale"
    assert "gradient" in finding["message"]


@pytest.mark.slow
def test_a_reordered_sum_passes_and_a_changed_formula_is_hunted(repo):
    record(repo, SUMS, CALLS_SUMS)
    base, reordered = repo.commit(), repo.commit(files={"lib.py": REORDERED})
    changed, head = repo.commit(files={"lib.py": CHANGED}), repo.commit()
    assert repo.ask("compare", base, reordered, "--rounds", "0")["verdict"] == "passed"
    assert repo.ask("compare", base, head, "--rounds", "0", status=1)["verdict"] == "worse"
    assert repo.ask("hunt", base, head, "--rounds", "0", status=1)["commits"] == [changed]


@pytest.mark.slow
@pytest.mark.parametrize(("library", "operators"), [(REORDERED, []), (CHANGED, ["row_sums"])])
def test_a_reference_can_be_added(repo, library, operators):
    record(repo, library, CALLS_SUMS)
    config = (repo.path / "copyhunt.toml").read_text() + 'reference = "checks:row_sums"\n'
    repo.commit(config=config, files={"checks.py": SUMS})
    run = repo.ask("run", "--rounds", "0", status=len(operators))
    assert [each["operator"] for each in run["findings"]] == operators


@pytest.mark.slow
def test_the_script_of_a_finding_shows_it(repo, tmp_path):
    record(repo, VARIOUS, CALLS_VARIOUS)
    [finding] = repo.ask("run", *VALUES, "--case", "ignores_strides/*", status=1)["findings"]
    assert is_shown_by_its_script(finding, repo, tmp_path / "show.py")


@pytest.mark.gpu
def test_neither_tf32_nor_a_write_by_tma_is_blamed(repo):
    pytest.importorskip("torch")
    record(repo, ON_VENDORS_KERNELS, CALLS_VENDORS_KERNELS)
    report = repo.run(
        (), suite="quick", checks=("values", "initcheck"), device=choose_device("cuda:0")
    )
    assert [finding.message for finding in report.findings] == []
    assert [c.name for c in report.checks if c.status == "clean"] == ["values", "initcheck"]
    [initcheck] = [check for check in report.checks if check.name == "initcheck"]
    assert ("with TMA" in initcheck.remark) == (initcheck.cases_run < initcheck.cases_total)


def test_an_operator_whose_only_call_is_large_still_gets_every_check(repo):
    record(repo, SUMS, "import numpy, lib; lib.row_sums(numpy.ones((600, 600), 'float32'))")
    report = repo.run((), suite="quick", checks=("values", "leak"))
    assert [(c.status, c.cases_run) for c in report.checks if c.name == "leak"] == [("clean", 1)]


WITH_ENUMS = """
import enum
import numpy as np
from numpy.lib.stride_tricks import as_strided

class Order(enum.Enum):
    ROWS, COLUMNS = "rows", "columns"

class Path(enum.IntEnum):
    SAFE, FAST = 0, 1

def flattened(x, order):
    return x.ravel("C" if order is Order.ROWS else "F").copy(), slice(0, x.size)

def doubled(x, path):
    if path is Path.FAST:
        x = as_strided(x, x.shape, np.empty_like(x, order="C").strides)
    return 2 * x
"""
CALLS_WITH_ENUMS = """
import numpy as np, lib

x = np.random.default_rng().normal(size=(4, 6))
lib.flattened(x, lib.Order.COLUMNS)
lib.doubled(x, lib.Path.FAST)
"""


@pytest.mark.slow
def test_an_enums_member_comes_back_as_itself(repo, tmp_path):
    assert record(repo, WITH_ENUMS, CALLS_WITH_ENUMS)["not_recorded"] == {}
    [finding] = repo.ask("run", *VALUES, status=1)["findings"]
    assert finding["operator"] == "doubled"
    assert is_shown_by_its_script(finding, repo, tmp_path / "show.py")


TRACES = """
import warnings, torch, lib
from torch.fx.experimental.proxy_tensor import make_fx

warnings.simplefilter("error", torch.jit.TracerWarning)
x = torch.randn(4, 4)
torch.jit.script(lib.quarter)(x)
torch.jit.trace(lib.quarter, x, check_trace=False)
assert len(make_fx(lib.quarter)(x).graph.nodes) == 4
torch.vmap(lib.quarter)(x)
lib.quarter(x)
"""


@pytest.mark.slow
def test_the_command_can_still_script_and_trace_a_watched_function(repo):
    pytest.importorskip("torch")
    library = "import torch\ndef half(x): return x / 2\ndef quarter(x): return half(half(x))"
    answer = record(repo, library, TRACES)
    assert (answer["command_status"], answer["not_recorded"]) == (0, {})


COMPILES = """
import torch, lib

x = torch.randn(4, 4)
for number in range(12):  # more than one code object may have graphs
    torch.compile(getattr(lib, f"plus{number}"), backend="eager", fullgraph=True)(x)
lib.plus0(x)
"""


@pytest.mark.slow
def test_the_command_can_still_compile_watched_functions_whole(repo):
    pytest.importorskip("torch")
    public = [f"def plus{number}(x): return _half(x) + {number}" for number in range(12)]
    answer = record(repo, "\n".join(["def _half(x): return x / 2", *public]), COMPILES)
    assert answer["command_status"] == 0
    assert [each["name"] for each in answer["operators"]] == ["plus0"]


WITH_TABLES = """
def double(x): return 2 * x
def _negate(x): return -x

BY_NAME = {"double": double, "others": [("negate", _negate)]}
NAMES, LINEAR = {double: "double"}, (double, _negate)

def check(first=double, *, second=_negate):
    assert BY_NAME["double"] is double and BY_NAME["others"][0][1] is _negate
    assert NAMES[double] == "double" and _negate in LINEAR
    assert first is double and second is _negate
"""


def test_a_function_stays_the_one_in_its_modules_tables(repo):
    script = "import numpy, lib; lib.check(); lib.BY_NAME['double'](numpy.ones((3, 4)))"
    record(repo, WITH_TABLES, script)
    assert [path.stem for path in (repo.path / "copyhunt-calls").iterdir()] == ["double"]
