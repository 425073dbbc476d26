from importlib.util import find_spec

import pytest

from copyhunt.runners.machine.devices import choose_device
from tests.runners.operators.declared.projects import FEW, commit_operator, shape_of, statuses

pytestmark = pytest.mark.gpu
needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")

TRITON = """\
import torch, triton
import triton.language as tl

@triton.jit
def kernel(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + at, mask=at < count)
    tl.store(target + at, 2 * values, mask=at < count)

def double(x):
    x = x.contiguous()
    result = torch.empty_like(x)
    kernel[(triton.cdiv(x.numel(), 128),)](x, result, x.numel(), 128)
    return result
"""
OVER_READING = TRITON.replace("at, mask=at < count", "at, mask=at <= count, volatile=True")
CUPY = '''\
import cupy

kernel = cupy.RawKernel(r"""
extern "C" __global__ void twice(const float* source, float* target, long long count) {
  const long long i = blockIdx.x * 32LL + threadIdx.x;
  if (i < count) target[i] = 2 * source[i];
}""", "twice")

def double(x):
    x = cupy.ascontiguousarray(x)
    result = cupy.empty_like(x)
    kernel((x.size // 32 + 1,), (32,), (x, result, x.size))
    return result
'''
ON_A_SIDE_STREAM = """\
import torch

side, kept = torch.cuda.Stream(), []

def double(x):
    current, result = torch.cuda.current_stream(), torch.empty_like(x)
    side.wait_stream(current)
    with torch.cuda.stream(side):
        torch.mul(x, 2, out=result)
    current.wait_stream(side)
    return result
"""
OVER_READING_BACKWARD = OVER_READING.replace("def double", "def launch") + (
    """
class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return 2 * x

    @staticmethod
    def backward(context, upstream):
        return launch(upstream)

double = Double.apply
"""
)


def run(repo, kernel, arrays, checks=(), cases=FEW, extra="", rounds=0):
    commit_operator(repo, kernel, extra, arrays=arrays)
    device = choose_device("cuda:0")
    return repo.run(cases, suite="quick", checks=checks, device=device, rounds=rounds)


def places(report):
    return [(f.kind, f.access, f.file, f.line) for f in report.findings]


@pytest.mark.parametrize(
    ("kernel", "arrays"),
    [pytest.param(TRITON, "torch", marks=needs_triton), (CUPY, "cupy")],
    ids=["triton", "cupy"],
)
def test_a_right_operator_passes_every_check(repo, kernel, arrays):
    report = run(repo, kernel, arrays, cases=(*FEW, "double/layout/*"))
    assert set(statuses(report).values()) == {"clean"}, report.checks
    assert {"memcheck", "guard_pages", "stream_order", "leak"} <= statuses(report).keys()


@needs_triton
@pytest.mark.parametrize("cases", ["double/options/*", "double/layout/x-transposed/*"])
def test_an_over_read_in_triton_is_at_its_python_line_even_in_a_contiguous_copy(repo, cases):
    report = run(repo, OVER_READING, "torch", ("memcheck",), (cases,))
    assert statuses(report)["values"] == "clean"
    assert places(report) == [("illegal_access", "read", "kernel.py", 7)]
    assert shape_of(report.findings[0]) == (1, 1)


@pytest.mark.parametrize(
    ("kernel", "arrays", "line"),
    [
        pytest.param(
            TRITON.replace("values, mask=at < count", "values, mask=at <= count"),
            "torch",
            8,
            marks=needs_triton,
        ),
        (
            CUPY.replace(
                "(i < count) target[i] = 2 * source[i]",
                "(i <= count) target[i] = i < count ? 2 * source[i] : 0",
            ),
            "cupy",
            6,
        ),
    ],
    ids=["triton", "cupy"],
)
def test_a_write_past_an_output_that_the_subject_allocated(repo, kernel, arrays, line):
    report = run(repo, kernel, arrays, ("memcheck",))
    assert places(report) == [("illegal_access", "write", "kernel.py", line)]


@pytest.mark.parametrize(
    ("kernel", "arrays"),
    [
        pytest.param(
            TRITON.replace("values, mask=at < count", "values, mask=at < count - 1"),
            "torch",
            marks=needs_triton,
        ),
        (CUPY.replace("i < count", "i < count - 1"), "cupy"),
    ],
    ids=["triton", "cupy"],
)
def test_an_unwritten_element_is_not_right_by_what_the_pool_held(repo, kernel, arrays):
    [finding] = run(repo, kernel, arrays, ("values",)).findings
    assert "may never have been written" in finding.message


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("kept", "kept", []),
        ("side.wait_stream(current)", "pass", [("stream_order", "read")]),
        ("current.wait_stream(side)", "pass", [("stream_order", "write")]),
        ("return result", "return kept.append(result) or result", [("leak", None)]),
    ],
    ids=["right", "starts early", "ends late", "leaks"],
)
def test_streams_and_leaks_of_a_returned_array(repo, old, new, expected):
    report = run(repo, ON_A_SIDE_STREAM.replace(old, new), "torch", ("stream_order", "leak"))
    assert [(f.kind, f.access) for f in report.findings] == expected
    assert "not_checked" not in (statuses(report)["stream_order"], statuses(report)["leak"])


@needs_triton
def test_the_backward_pass_is_checked_for_memory_and_timed_apart(repo):
    cases = ("double/options/*", "double/time/*")
    report = run(repo, OVER_READING_BACKWARD, "torch", ("memcheck",), cases, "gradients = true", 1)
    assert places(report) == [("illegal_access", "read", "kernel.py", 7)]
    assert all(name.endswith("/backward") for name in report.findings[0].cases)
    assert [t.case.rpartition("/")[2] for t in report.timings] == ["float32", "backward", "new"]
    assert all(t.device for t in report.timings)


@needs_triton
@pytest.mark.parametrize(
    ("rows", "spoil", "kinds"), [(8192, "", []), (300, "result[-1, -1] += 1; ", ["wrong_value"])]
)
def test_a_large_case_is_judged_to_its_last_element(repo, rows, spoil, kinds):
    kernel = TRITON.replace("return result", f"{spoil}return result")
    commit_operator(repo, kernel, f"timed = [{{ rows = {rows}, cols = 8192 }}]", arrays="torch")
    report = repo.run(("double/time/*",), checks=("values",), device=choose_device("cuda:0", None))
    assert report.checks[0].cases_run == 1
    assert [finding.kind for finding in report.findings] == kinds


def test_a_read_of_unwritten_memory_is_found_though_its_value_is_not_used(repo):
    kernel = """
        import torch

        def double(x):
            return torch.empty_like(x).sum().nan_to_num().sign() * 0 + 2 * x
        """
    report = run(repo, kernel, "torch", ("initcheck",), ("double/options/*",))
    assert [finding.kind for finding in report.findings] == ["uninitialized"]
