"""Real cubins through real nvdisasm, and occupancy against NVIDIA's own calculator."""

import subprocess
from itertools import product
from types import SimpleNamespace

import pytest

from copyhunt.analysis.explaining.kernel_changes import changes_in
from copyhunt.analysis.explaining.machine_code import code_diff
from copyhunt.analysis.explaining.occupancy import occupancy
from copyhunt.model.trace import GpuLimits, Launches, Recording, Slowdown, Trace
from copyhunt.reporting.sources import Sources
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.bulk_stores import kernel_with_bulk_stores
from copyhunt.runners.tracer.cubins import disassemble, kernels_in
from copyhunt.runners.tracer.records import Shape

H100 = GpuLimits(132, 2048, 32, 65536, 233472, 1024)
V100 = GpuLimits(80, 2048, 32, 65536, 98304, 0)
KERNEL = """\
extern "C" __global__ void other(int* out) {{ *out = out[1] / out[2]; }}
extern "C" __global__ void k(float* out, const float* x, int n) {{
  const int i = threadIdx.x;
  {}
}}
"""
PLAIN = "out[i] = x[i] * 3.1f;"
WIDE = "((float4*)out)[i] = ((const float4*)x)[i];"
DOUBLES = '_Pragma("unroll {}") for (int k = 0; k < 64; ++k) out[i + k * n] = x[i + k * n] * 3.1;'


@pytest.fixture
def compared(compile_cubin, disassemblers, tmp_path):
    def compare(*bodies):
        launches, listings = [], {}
        for body in bodies:
            (cubin := tmp_path / "k.cubin").write_bytes(compile_cubin(KERNEL.format(body)))
            code = kernels_in(cubin, {"k", "absent"})["k"]
            listings[code.digest] = disassemble(code, disassemblers, Sources(tmp_path))
            shape = (4096, 1, 1), (256, 1, 1), 32, 0
            launches.append(Launches("k", 1, 1, *shape, code.local_bytes, code.digest))
        slowdown = Slowdown(("case",), "call", "device", 2)
        changes = changes_in(*launches, Recording(slowdown, Trace(), Trace(), H100, listings))
        return changes, code_diff(*(listings[each.code] for each in launches))

    return compare


@pytest.mark.parametrize(
    ("before", "after", "reason", "words"),
    [
        (PLAIN, "out[i] = x[i] * 3.1;", "double_precision", "where it had none (variant.cu:4)"),
        (PLAIN, "\n\nout[i] = x[i] / n;", "division", "where it had none (variant.cu:6)"),
        (PLAIN, "out[i] = x[i % n] * 3.1f;", "division", "1 division where"),
        (PLAIN, "atomicAdd(out, x[i]);", "atomics", "1 atomic instruction where"),
        (PLAIN, f"__syncthreads(); {PLAIN}", "barriers", "1 barrier where"),
        (WIDE, "((short*)out)[i] = __ldg((short*)x + i);", "access_width", "16 bytes to 2"),
        (
            PLAIN,
            "float a[99]; for (int k = 0; k < n; ++k) a[k] = x[k]; out[i] = a[i];",
            "spills",
            "400 bytes",
        ),
        (DOUBLES.format(1), DOUBLES.format(8), "instructions", "instructions to"),
    ],
)
@pytest.mark.slow
def test_the_first_change_is_the_planted_one(compared, before, after, reason, words):
    (first, *_), diff = compared(before, after)
    assert first.reason == reason and words in first.sentence
    assert any(line.startswith("+") for line in diff)


def test_moved_lines_are_no_change(compared):
    assert compared(PLAIN, f"\n\n// A remark.\n{PLAIN}") == ([], [])


def test_a_broken_cubin_has_no_kernels_or_is_refused(compile_cubin, disassemblers, tmp_path):
    whole, cubin = compile_cubin(KERNEL.format(PLAIN)), tmp_path / "k.cubin"
    cubin.write_bytes(whole)
    code = kernels_in(cubin, {"k"})["k"]
    for broken in (b"", whole[:40], whole[:1000], b"\xff" * 5000):
        cubin.write_bytes(broken)
        assert kernels_in(cubin, {"k"}) == {}
    with pytest.raises(UnavailableError, match="pip install nvidia-cuda-nvdisasm"):
        disassemble(code, disassemblers, Sources(tmp_path))


CALCULATOR = """
#include <cstdio>
#include <cuda_occupancy.h>
int main() {
  cudaOccDeviceProp gpu;
  cudaOccFuncAttributes kernel;
  cudaOccDeviceState state;
  cudaOccResult result;
  int threads, shared;
  while (scanf("%d %zu %zu %d %d %d", &gpu.computeMajor, &gpu.sharedMemPerMultiprocessor,
               &gpu.reservedSharedMemPerBlock, &threads, &kernel.numRegs, &shared) == 6) {
    gpu.maxThreadsPerBlock = kernel.maxThreadsPerBlock = 1024;
    gpu.maxThreadsPerMultiprocessor = 2048;
    gpu.regsPerBlock = gpu.regsPerMultiprocessor = 65536;
    gpu.warpSize = 32, gpu.numSms = 1, gpu.sharedMemPerBlock = 49152;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, shared))
      return 1;
    printf("%d\\n", result.activeBlocksPerMultiprocessor);
  }
}
"""


@pytest.mark.needs("g++")
def test_occupancy_agrees_with_nvidias_calculator(headers, tmp_path):
    command = [
        "g++",
        f"-I{headers('cuda_occupancy.h')}",
        "-xc++",
        "-",
        "-o",
        tmp_path / "calculator",
    ]
    subprocess.run(command, input=CALCULATOR, text=True, check=True)
    gpus = ((9, H100), (7, V100))
    sizes = (32, 96, 128, 256, 1024), (16, 33, 40, 72, 168, 255), (0, 3000, 6145, 20_000, 48_000)
    trials = list(product(gpus, *sizes))
    lines = [
        f"{major} {gpu.shared_bytes} {gpu.reserved_shared_bytes} {threads} {registers} {shared}\n"
        for (major, gpu), threads, registers, shared in trials
    ]
    answers = subprocess.check_output(tmp_path / "calculator", input="".join(lines), text=True)
    for ((_, gpu), threads, *needs), blocks in zip(trials, answers.split(), strict=True):
        launches = Launches("k", 1, 1, (1, 1, 1), (threads, 1, 1), *needs)
        assert occupancy(launches, gpu).share == int(blocks) * threads / 2048, launches


BULK_COPY = """
  __shared__ __align__(128) float tile[64];
  tile[i] = x[i];
  __syncthreads();
  const unsigned shared = __cvta_generic_to_shared(tile);
  asm volatile("{}" :: "l"(out), "r"(shared) : "memory");
"""


@pytest.mark.parametrize(
    ("instruction", "found"),
    [
        ("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;", "k"),
        ("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 256;", "k"),
        ("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];", "k"),
        ("cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {0}], [%1];", "k"),
        (
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
            "[%1], [%0], 16, [%1+64];",
            None,
        ),
        ("st.global.u32 [%0], %1;", None),
    ],
)
@pytest.mark.slow
def test_stores_by_tma_are_told_from_its_loads(
    compile_cubin, disassemblers, tmp_path, instruction, found
):
    source = KERNEL.format(BULK_COPY.format(instruction))
    (cubin := tmp_path / "k.cubin").write_bytes(compile_cubin(source))
    kernel = Shape("k", (1,), (64,), 32, 256, kernels_in(cubin, {"k"})["k"])
    workspace = SimpleNamespace(tool_pythons=(), sources=Sources(tmp_path))
    assert kernel_with_bulk_stores([kernel], workspace) == found
