"""Real kernels in the sandbox."""

from importlib.util import find_spec

import pytest

from copyhunt.analysis.reports import compare_reports
from copyhunt.model.job import Job, Options
from copyhunt.runners.machine.devices import choose_device
from copyhunt.runners.run_jobs import run_jobs
from tests.runners.operators.declared.projects import REFERENCE, commit_operator, declaration
from tests.runners.operators.declared.test_on_a_gpu import TRITON, needs_triton

pytestmark = [pytest.mark.gpu, pytest.mark.needs("bwrap")]

FEW = ("double/size/rows=5,cols=[1-3]/*",)
LOADS_EXTENSION = """
import ctypes, pathlib, torch
from torch.utils.cpp_extension import load

source = str(pathlib.Path(__file__).with_name("scale.cu"))
library = ctypes.CDLL(load("scale", [source], is_python_module=False))

def double(x):
    x = x.contiguous()
    result, stream = torch.empty_like(x), torch.cuda.current_stream().cuda_stream
    library.scale(*map(ctypes.c_void_p, (x.data_ptr(), result.data_ptr(), stream)), x.numel())
    return result
"""
SCALE = """
__global__ void kernel(const float* x, float* y, int count) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i < count) y[i] = FACTOR * x[i];
}
extern "C" void scale(const float* x, float* y, cudaStream_t stream, int count) {
  kernel<<<count / 128 + 1, 128, 0, stream>>>(x, y, count);
}
"""
ALLOCATOR = """
#include <cuda_runtime_api.h>
extern "C" void* take(size_t size, int, cudaStream_t) {
  void* address = nullptr;
  cudaMalloc(&address, size);
  return address;
}
extern "C" void give(void* address, size_t, int, cudaStream_t) { cudaFree(address); }
"""
WITH_OWN_ALLOCATOR = """
import torch
from torch.cuda import memory

memory.change_current_allocator(memory.CUDAPluggableAllocator("./own.so", "take", "give"))

def double(x):
    return FACTOR * x
"""


def run(repo, *revisions, cases=FEW, checks=(), rounds=0):
    options = Options(cases, rounds, checks=checks)
    jobs = [Job(each, "smoke", repository=str(repo.path), options=options) for each in revisions]
    return run_jobs(jobs, choose_device("cuda:0", None), is_sandboxed=True)


@needs_triton
def test_a_triton_kernel_that_shares_its_file_with_its_reference_is_compared(repo):
    config = declaration(arrays="torch").replace("checks:double", "kernel:reference")
    kernel = TRITON + REFERENCE.replace("double", "reference")
    base = repo.commit(config=config, files={"kernel.py": kernel})
    same = repo.commit(files={"kernel.py": kernel.replace("2 * values", "values + values")})
    wrong = kernel.replace("2 * values", "3 * values").replace("x + x", "3 * x")
    both_wrong = repo.commit(files={"kernel.py": wrong})

    result = compare_reports(*run(repo, base, same, checks=("values", "memcheck")))
    assert {"values", "memcheck"} == {c.name for c in result.head.checks if c.status == "clean"}
    assert result.head.operators[0].reference_from == base
    result = compare_reports(*run(repo, base, both_wrong, checks=("values",)))
    assert [finding.kind for finding in result.findings.new] == ["wrong_value"]


@pytest.mark.needs("nvcc", "ninja")
def test_two_revisions_of_an_extension_run_their_own_code(repo):
    commit_operator(repo, LOADS_EXTENSION, arrays="torch")
    base, head = (repo.commit(files={"scale.cu": SCALE.replace("FACTOR", n)}) for n in "23")
    for _ in range(2):
        reports = run(repo, base, head, checks=("values",))
        assert [report.checks[0].status for report in reports] == ["clean", "faults"]


@pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(
    ("subject", "kernel"),
    [
        (
            'env = { PYTORCH_CUDA_ALLOC_CONF = "backend:cudaMallocAsync" }',
            "def double(x):\n    return FACTOR * x\n",
        ),
        ('build = "nvcc -shared -Xcompiler -fPIC own.cpp -o own.so"', WITH_OWN_ALLOCATOR),
    ],
    ids=["cudaMallocAsync", "pluggable"],
)
def test_a_subject_may_choose_pytorchs_allocator(repo, subject, kernel):
    commit_operator(repo, kernel.replace("FACTOR", "2"), arrays="torch")
    config = declaration(arrays="torch").replace("[subject]", f"[subject]\n{subject}")
    right = repo.commit(config=config, files={"own.cpp": ALLOCATOR})
    wrong = repo.commit(files={"kernel.py": kernel.replace("FACTOR", "3")})
    [report] = run(repo, right, checks=("values", "leak", "stream_order"))
    assert report.findings == ()
    assert report.checks[0].status == "clean", report.checks
    [report] = run(repo, wrong, checks=("values",))
    assert [finding.kind for finding in report.findings] == ["wrong_value"]
