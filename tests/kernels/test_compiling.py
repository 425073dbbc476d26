import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from copyhunt.kernels import CompileError
from copyhunt.kernels.arrays.dtypes import DTYPES, RAW_BY_SIZE
from copyhunt.kernels.backends import host_compiler, nvrtc
from copyhunt.kernels.backends.compile_cache import cached
from copyhunt.kernels.planning.geometry import Route
from copyhunt.kernels.planning.variant import Body, Variant, choose_variant, kernel_files
from tests.paths import ROOT


def bodies(cast, routes=Route):
    return tuple(Body(route, *(DTYPES[name] for name in cast.split(">"))) for route in routes)


FLOATS = ("float32", "float16", "bfloat16")
HOT = [f"{a}>{b}" for a in FLOATS for b in FLOATS if a != b]
RAW = [f"{raw.name}>{raw.name}" for raw in RAW_BY_SIZE.values()]
# The widest, the narrowest and the longest casts.
RARE = ["uint8>complex128", "complex128>bool", "float8_e5m2>float8_e4m3fn", "int64>float64"]
TRANSPOSING = (Route.TRANSPOSED, Route.TRANSPOSED_PLANES)
VARIANTS = [
    Variant((), general=True),
    *(Variant(bodies(cast, [Route.DENSE]), general=False) for cast in HOT + RAW),
    *(
        Variant(bodies(cast, [Route.DENSE, route]), general=False)
        for cast in HOT + RAW
        for route in TRANSPOSING
    ),
    *(Variant(bodies(cast), general=False) for cast in HOT + RAW + RARE),
    Variant(bodies(HOT[0])[:3] + bodies(RARE[2], [Route.DENSE]), general=True),
]


def compiler_for(arch):
    compilers = list(nvrtc.installed())
    if arch == "newest" and compilers:
        return compilers[0], f"sm_{max(compilers[0].architectures)}"
    for compiler in compilers:
        if arch in compiler.architectures:
            return compiler, f"sm_{arch}"
    return pytest.skip(f"no NVRTC for {arch} is installed")


@pytest.mark.parametrize(
    ("arch", "argument_slots"), [(70, 1023), (80, 0), (90, 0), (90, 511), ("newest", 127)]
)
@pytest.mark.slow
def test_every_kernel_compiles_with_no_register_spills(arch, argument_slots):
    compiler, target = compiler_for(arch)
    for variant in VARIANTS:
        source = variant.source(argument_slots=argument_slots)
        _, log = compiler.compile(
            source, kernel_files(), target, "--ptxas-options=-v", *no_cache(compiler)
        )
        sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", log)
        assert sizes, log
        assert set(sizes) == {"0"}, source + log
    assert compiler.compile((ROOT / "runners/csrc/harness.cu").read_text(), {}, target)[0]


def no_cache(compiler):
    """With a driver present, NVRTC answers from its own cache and prints no report."""
    return ["--no-cache"] if compiler.version >= (12, 9) else []


def test_v100_code_keeps_subnormals_loads_vectors_and_avoids_newer_instructions():
    compiler, _ = compiler_for(70)
    source = Variant(bodies("float32>bfloat16"), general=True).source()
    ptx = compiler.compile(source, kernel_files(), "compute_70")[0].decode()
    assert ".target sm_70" in ptx
    assert "ld.global.v2.u64" in ptx or "ld.global.v4" in ptx
    assert not re.search(r"\.ftz|cvt\S*bf16", ptx)


def test_an_older_architecture_runs_as_ptx_and_a_newer_one_is_refused():
    compiler_for(70)
    compiler, target = nvrtc.choose_compiler(gpu=90, wanted=70, driver=(13, 0))
    assert (compiler.version[0], target) == (12, "compute_70")
    assert nvrtc.choose_compiler(gpu=90, wanted=90, driver=(12, 0))[0].version[0] == 12
    with pytest.raises(CompileError, match="cannot run on an sm_70"):
        nvrtc.choose_compiler(gpu=70, wanted=90, driver=(12, 0))


@pytest.fixture
def three_compilers(monkeypatch):
    compilers = [
        SimpleNamespace(version=(13, 2), architectures=(80, 90)),
        SimpleNamespace(version=(12, 9), architectures=(70, 80, 90)),
        SimpleNamespace(version=(12, 4), architectures=(70, 80, 90)),
    ]
    monkeypatch.setattr(nvrtc, "installed", lambda: compilers)
    return compilers


@pytest.mark.parametrize(
    ("wanted", "driver", "version"),
    [
        (90, (13, 0), (13, 2)),
        (90, (12, 2), (12, 9)),
        (80, (13, 2), (13, 2)),
        (80, (13, 0), (12, 9)),
        (70, (12, 8), (12, 4)),
    ],
)
def test_a_cubin_may_be_newer_than_the_driver_but_ptx_never_is(
    three_compilers, wanted, driver, version
):
    assert nvrtc.choose_compiler(90, wanted, driver)[0].version == version


@pytest.mark.parametrize(
    ("gpu", "wanted", "driver", "advice"),
    [
        (90, 70, (12, 2), "pip install 'nvidia-cuda-nvrtc-cu12==12.2.*',"),
        (90, 80, (13, 0), "pip install 'nvidia-cuda-nvrtc==13.0.*',"),
        (90, 70, (13, 0), "pip install nvidia-cuda-nvrtc-cu12,"),
        (70, 70, (12, 2), "pip install nvidia-cuda-nvrtc-cu12,"),
        (70, 70, (11, 4), "upgrade NVIDIA's driver to 525"),
    ],
)
def test_the_advice_names_what_would_work(three_compilers, gpu, wanted, driver, advice):
    del three_compilers[1:]
    with pytest.raises(CompileError, match=re.escape(advice)):
        nvrtc.choose_compiler(gpu, wanted, driver)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_still_ends_a_wait_after_a_compile(name):
    compiler, target = compiler_for(70)  # CUDA 12's, since the newest leave signals alone
    program = f"""if True:
        import os, signal, threading
        from copyhunt.kernels.backends.nvrtc import Nvrtc
        signal.signal(signal.{name}, signal.default_int_handler)
        Nvrtc({compiler.path!r}).compile("__global__ void nothing() {{}}", {{}}, {target!r})
        threading.Timer(0.1, os.kill, [os.getpid(), signal.{name}]).start()
        threading.Event().wait()
        """
    ran = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, timeout=30)
    assert ran.stderr.endswith(b"KeyboardInterrupt\n")


def test_small_lists_of_rare_casts_all_share_one_kernel():
    variants = {choose_variant([(body, 1000)]) for cast in RARE for body in bodies(cast)}
    assert variants == {Variant((), general=True)}


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_processes_that_compile_at_once_share_one_cached_file(tmp_path):
    program = (
        "import numpy as np; from copyhunt.kernels import foreach_copy\n"
        "d = np.zeros(3, 'i2'); foreach_copy([d], [np.ones(3)]); print(d.sum())"
    )
    env = {**os.environ, "COPYHUNT_KERNEL_CACHE": str(tmp_path / "cache")}

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", program], cwd=ROOT, env=env, stdout=subprocess.PIPE
        )

    assert [p.communicate()[0] for p in [start() for _ in range(4)]] == [b"3\n"] * 4

    def times_built():
        return sorted(library.stat().st_mtime_ns for library in (tmp_path / "cache").iterdir())

    built = times_built()
    assert len(built) == 2  # the kernel, and the native path
    assert (start().communicate()[0], times_built()) == (b"3\n", built)


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COPYHUNT_KERNEL_CACHE", str(tmp_path / "file" / "cache"))
    assert cached("key", ".txt", lambda path: Path(path).write_text("built")).read_text() == "built"


def test_a_missing_host_compiler_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(CompileError, match=r"install g\+\+"):
        host_compiler.build_library("", {})
