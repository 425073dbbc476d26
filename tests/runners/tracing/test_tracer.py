"""The real tracer, fed by a stand-in for CUPTI, from one process up to a whole hunt."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from copyhunt.model.trace import Activity, Launches
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.records import read_records
from copyhunt.runners.tracer.tools import build_tracer
from copyhunt.runners.tracing.summaries import trace_of_call, trace_of_command
from tests.paths import DATA
from tests.recordings import recorded
from tests.subjects import copyhunt, copyhunt_json

pytestmark = [pytest.mark.slow, pytest.mark.needs("g++")]

# As the driver does, it loads the tracer if it is told to.
START = """\
import ctypes, os
cuda = ctypes.CDLL(os.environ["STAND_IN_CUPTI"])
if "CUDA_INJECTION64_PATH" in os.environ:
    tracer = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
    tracer.InitializeInjection()
def load(path):
    cubin = open(path, "rb").read()
    cuda.load(cubin, len(cubin))
"""
WIDE = """\
extern "C" __global__ void scale(float4* out, const float4* x) {
  out[threadIdx.x] = x[threadIdx.x];
}
"""
NARROW = WIDE.replace("float4", "float")
BENCHMARK = f'[[benchmarks]]\nname = "b"\ncommand = "{sys.executable} -S bench.py"\n'


@pytest.fixture
def traced(stand_in_cupti, tmp_path):
    def run(program, major=13, **variables):
        env = os.environ | variables
        env["STAND_IN_CUPTI"] = str(stand_in_cupti(major))
        env["CUDA_INJECTION64_PATH"] = str(build_tracer())
        env |= {
            "COPYHUNT_TRACE_FOLDER": str(tmp_path),
            "COPYHUNT_TRACE_CUPTI": "not the loaded one",
        }
        command = [sys.executable, "-S", "-c", START + program]
        subprocess.run(command, env=env, cwd=tmp_path, check=True)
        [path] = tmp_path.glob("*.trace")
        return read_records(path)

    return run


@pytest.mark.parametrize("major", [12, 13])
def test_a_call_has_only_what_lies_between_its_marks(traced, major):
    program = """
cuda.launch(b"fill", 0, 1, 900)
for nanoseconds in (100, 5000, 300):
    tracer.copyhunt_mark(b"a case")
    cuda.launch(b"_Z5scaleILi3EEvPf", 0, 9, nanoseconds)
    cuda.launch(b"_Z5scaleILi3EEvPf", 0, 9, 200)
    cuda.copy_to_host(64, 50)
    cuda.call(b"cudaGetDevice", None)
    tracer.copyhunt_mark(b"")
    cuda.call(b"cudaDeviceSynchronize", None)
"""
    trace = trace_of_call(traced(program, major), "a case")
    seconds = pytest.approx(500e-9)
    assert trace.launches == (
        Launches("void scale<3>(float*)", 2, seconds, (9, 2, 1), (32, 4, 2), 40, 128),
    )
    copy, wait = trace.activities
    assert copy == Activity("transfer", "copies to the host", 1, pytest.approx(50e-9), 64)
    assert (wait.kind, wait.name, wait.count) == ("wait", "cudaMemcpy", 1)


@pytest.mark.parametrize(
    ("order", "codes"),
    [("load(a); launch(1); load(b); launch(2)", 2), ("load(a); load(b); launch(1); launch(2)", 0)],
)
def test_variants_of_one_name_are_told_apart_or_left_unknown(
    traced, compile_cubin, tmp_path, order, codes
):
    (tmp_path / "a").write_bytes(compile_cubin(WIDE))
    (tmp_path / "b").write_bytes(compile_cubin(NARROW))
    program = f"a, b = 'ab'; launch = lambda f: cuda.launch(b'scale', f, 1, 10)\n{order}; launch(1)"
    launches = trace_of_command([traced(program)]).launches
    assert len({each.code for each in launches} - {None}) == codes
    assert [each.count for each in launches] == ([2, 1] if codes else [3])


@pytest.mark.parametrize(
    ("program", "variables", "why"),
    [
        ("cuda.launch(b'k', 0, 1, 1); os._exit(0)", {}, "_exit"),
        ("", {"STAND_IN_PROFILER": "1"}, "MULTIPLE_SUBSCRIBERS"),
    ],
)
def test_a_trace_that_is_not_whole_is_refused(traced, program, variables, why):
    with pytest.raises(UnavailableError, match=why):
        traced(program, **variables)


def test_what_real_cupti_gave_is_read_as_it_was_on_the_gpu():
    recording = recorded("triton-shift_twice")
    records = read_records(DATA / "traces" / "triton-shift_twice.trace")
    launches = tuple(
        replace(each, code=None, local_bytes=None) for each in recording.after.launches
    )
    trace = trace_of_call(records, recording.slowdown.cases[0])
    assert (trace.launches, trace.activities) == (launches, recording.after.activities)
    assert trace.host_seconds == pytest.approx(recording.after.host_seconds)


@pytest.fixture
def slowed(repo, gpu_host, stand_in_cupti, compile_cubin, monkeypatch):
    """A benchmark on a stand-in GPU, whose last commit but one makes its kernel's loads narrow."""

    def commit(source, nanoseconds):
        (repo.path / "scale.cubin").write_bytes(compile_cubin(source))
        program = f"""{START}load("scale.cubin")
if "CUDA_INJECTION64_PATH" in os.environ:
    for _ in range(10):
        cuda.launch(b"scale", 0, 4096, {nanoseconds})
print("name,time_ns\\nscale,", {nanoseconds} + os.getpid() % 7)
"""
        return repo.commit(config=BENCHMARK, files={"bench.py": program, "variant.cu": source})

    gpu_host.has((90,), version=13000)
    monkeypatch.setenv("STAND_IN_CUPTI", str(stand_in_cupti(13)))
    monkeypatch.setenv("CUDA_PATH", str(stand_in_cupti(13).parents[1]))
    return commit(WIDE, 10_000), commit(NARROW, 19_000), repo.commit()


@pytest.mark.slow
def test_a_hunt_explains_its_culprit(repo, slowed, disassemblers):
    good, culprit, bad = slowed
    output = copyhunt("hunt", good, bad, "--suite", "smoke", cwd=repo.path).stdout
    assert culprit in output
    assert (
        "Why bench/b/scale got slower: `scale` takes 1.9 times as long, "
        "19.0 µs a launch against 10.0 µs. Its loads went from 16 bytes to 4 (variant.cu:2)."
    ) in " ".join(output.split())


def test_a_failed_trace_costs_only_the_explanation(repo, slowed, monkeypatch):
    monkeypatch.setenv("STAND_IN_PROFILER", "1")
    comparison = copyhunt_json("compare", *slowed[:2], "--suite", "smoke", cwd=repo.path, status=1)
    [case], [explanation] = comparison["cases"], comparison["explanations"]
    assert (case["verdict"], explanation["reason"]) == ("slower", "not_traced")
    assert "MULTIPLE_SUBSCRIBERS" in explanation["summary"]
