"""ccache works across revisions, and never gives one the code of another."""

import shutil

import pytest

from copyhunt.model.job import Job, Options
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.run_jobs import run_jobs
from tests.subjects import CONFIG, NATIVE, OVER_READING, script_as_test

pytestmark = [pytest.mark.slow, pytest.mark.needs("ccache", "g++")]

# With absolute paths and debug information, as CMake would call it.
COMPILE = "CCACHE_STATSLOG=$PWD/stats ccache {} -g -I$PWD/new -I$PWD/old -c $PWD/{} -o main.o"
SHOW = "grep cache_ stats"
MAIN = '#include "status.h"\nint main() { return STATUS; }\n'


def project(compiler, source, then=""):
    build = f"{COMPILE.format(compiler, source)} && {SHOW}{then}"
    return f"[subject]\nbuild = '''{build}'''\n"


def was_reused(report):
    return "preprocessed_cache_hit" in report.log


@pytest.fixture
def program(repo):
    config = project("g++", "main.cpp", " && g++ main.o -o main") + script_as_test("./main")
    return repo.commit(config=config, files={"main.cpp": MAIN, "old/status.h": "#define STATUS 0"})


def test_a_change_to_the_readme_compiles_nothing(repo, program):
    assert not was_reused(repo.run(()))
    repo.commit(files={"README.md": "Words"})
    report = repo.run(())
    assert was_reused(report)
    assert report.checks[0].status == "clean"


@pytest.mark.parametrize("header", ["old/status.h", "new/status.h"])
def test_a_header_that_is_changed_or_hidden_is_compiled(repo, program, header):
    repo.run(())
    repo.commit(files={header: "#define STATUS 1"})
    assert repo.run(()).outcome == "faults"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_change_for_one_architecture_is_compiled(repo):
    kernel = "__global__ void k(int* p) {{\n#if __CUDA_ARCH__ >= 900\n*p = {};\n#endif\n}}\n"
    config = project("nvcc -gencode arch=compute_90,code=sm_90", "k.cu") + script_as_test("true")
    repo.commit(config=config, files={"k.cu": kernel.format(1)})
    repo.run(())
    repo.commit(files={"checks.py": "# a reference"})
    assert was_reused(repo.run(()))
    repo.commit(files={"k.cu": kernel.format(2)})
    assert "cache_miss" in repo.run(()).log


def test_a_fault_in_a_reused_object_has_its_line(repo):
    config = project("g++ -O1 -fPIC", "copy.cpp", " && g++ -shared main.o -o libcopy.so")
    repo.commit(python=NATIVE, cpp=OVER_READING, config=CONFIG + config.removeprefix("[subject]"))
    [first] = repo.run().findings
    repo.commit(files={"README.md": "Words"})
    report = repo.run()
    assert "cache_miss" not in report.log
    assert [(f.file, f.line, f.fingerprint) for f in report.findings] == [
        ("copy.cpp", 3, first.fingerprint)
    ]


def test_pip_uses_it_unasked(repo, tmp_path):
    setup = (
        "import os, setuptools\n"
        "sources = ['native.c']\n"
        "native = setuptools.Extension('native', sources, include_dirs=[os.getcwd()])\n"
        "setuptools.setup(name='native', ext_modules=[native])\n"
    )
    stats = tmp_path / "stats"
    config = f'[subject]\ninstall = ["."]\nenv.CCACHE_STATSLOG = "{stats}"\n'
    files = {"setup.py": setup, "native.c": "int f(void) { return 1; }"}
    repo.commit(config=config + script_as_test("true"), files=files)
    repo.run(())
    assert "cache_hit" not in stats.read_text()
    repo.commit(files={"README.md": "Words"})
    repo.run(())
    assert "preprocessed_cache_hit" in stats.read_text()


@pytest.mark.needs("bwrap")
def test_a_pull_request_reads_the_cache_and_cannot_write_it(repo, program):
    def run(*, is_watched):
        revision = repo.commit(files={"README.md": str(len(runs))})
        job = Job(revision, "smoke", 0, str(repo.path), options=Options(), is_watched=is_watched)
        runs.extend(run_jobs([job], HOST_DEVICE, is_sandboxed=True))
        assert runs[-1].checks[0].status == "clean"

    runs = []
    for is_watched in (False, True, False):
        run(is_watched=is_watched)
    assert list(map(was_reused, runs)) == [False, False, True]

    plant = '[subject]\nbuild = "! touch $CCACHE_DIR/planted"\n'
    repo.commit(config=plant + script_as_test("true"))
    run(is_watched=False)
