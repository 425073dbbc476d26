"""Python projects, from `init` to a verdict. Pip is kept from its index throughout."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

from copyhunt.cli.init.project_layout import guess_subject
from copyhunt.config.file import parse_config
from copyhunt.config.subject import SubjectConfig
from copyhunt.git import git
from copyhunt.packages.scripts.make_venv import make_venv
from copyhunt.support.errors import InputError
from tests.paths import ROOT
from tests.subjects import CONFIG, CORRECT, GUARDED, NATIVE, copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/python-extension"
ONE_CASE = ("--suite", "smoke", "--case", "length/1/float32>float32", "--device", "host")
WRONG = CORRECT + "        dst[...] = 0\n"
SETUP = "from setuptools import setup\nsetup(name='mine', version='1', package_dir={'': 'lib'})\n"
BUILD_SYSTEM = '[build-system]\nrequires = ["setuptools"]\n'
MINE = '[subject]\nentry = "mine:foreach_copy"\n'


@pytest.fixture(autouse=True)
def _no_index(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def headers():
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        pytest.skip("Python's C headers are not installed")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def wheel_files(name):
    return {
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        f"{name}-1.dist-info/RECORD": "",
    }


def write_wheel(folder, name, files):
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in (wheel_files(name) | files).items():
            wheel.writestr(path, text)


def users_environment(repo):
    """A .venv in the working clone, which has our packages so that nothing is downloaded."""
    write(repo.path, {".gitignore": "/.venv\n*.egg-info\n/build\n*.so\n"})
    make_venv(repo.path / ".venv")
    return repo.path / ".venv"


def pip_install(environment, *arguments):
    # Before 23.1, pip would otherwise run setup.py itself, and record nothing of what it installs.
    options = ["--no-build-isolation", "--use-pep517"]
    command = [environment / "bin/pip", "install", *options, *arguments]
    subprocess.run(command, check=True, capture_output=True)


def files_in(folder):
    return {path: path.lstat().st_mtime for path in folder.rglob("*.*") if path.suffix != ".pyc"}


def values_of(repo):
    report = repo.run(checks=("values",))
    assert report.build_error is None
    return report.checks[0]


@pytest.mark.needs("gcc", "g++")
@pytest.mark.parametrize(
    "options",
    [["--recurse-submodules"], ["--filter=blob:none"], ["--depth=2", "--recurse-submodules"]],
    ids=["full", "partial", "shallow"],
)
def test_the_example_goes_from_init_to_a_verdict(headers, tmp_path, options):
    subprocess.run([EXAMPLE / "make-repositories.sh", tmp_path / "made"], check=True)
    upstream, clone = tmp_path / "made/mtops", tmp_path / "my clone"
    git("config", "uploadpack.allowFilter", "true", cwd=upstream)
    git("-c", "protocol.file.allow=always", "clone", *options, upstream.as_uri(), str(clone))

    copyhunt_json("init", "--repo", clone)
    assert tomllib.loads((clone / "copyhunt.toml").read_text())["subject"] == {
        "entry": "mtops:foreach_copy",
        "install": ["."],
        "import_paths": ["src"],
    }
    where = ("--repo", clone, *ONE_CASE, "--rounds", "0")
    result = copyhunt_json("compare", "HEAD~", "HEAD", *where, status=1)
    [finding] = result["new_findings"]
    line = (clone / finding["file"]).read_text().splitlines()[finding["line"] - 1]
    assert (finding["file"], finding["detector"]) == ("csrc/native.c", "asan")
    assert line.strip() == "memcpy(tail, src + done, sizeof tail);"
    assert copyhunt_json("run", "--rev", "HEAD~", *where)["outcome"] == "clean"
    assert git("status", "--porcelain", "--ignored", cwd=clone) == "?? copyhunt.toml"


@pytest.mark.parametrize("options", [[], ["--editable"]], ids=["installed", "editable"])
def test_each_revision_is_its_own_and_the_users_environment_is_left_alone(repo, options):
    environment = users_environment(repo)
    write(repo.path, {"setup.py": SETUP, "lib/mine/__init__.py": WRONG})
    old = repo.commit()
    repo.commit(files={"lib/mine/__init__.py": CORRECT})
    pip_install(environment, *options, repo.path)
    before = files_in(environment)

    copyhunt_json("init", "--repo", repo.path)
    text = (repo.path / "copyhunt.toml").read_text()
    assert parse_config(text).subject.python == ".venv/bin/python"
    assert str(repo.path.parent) not in text
    where = ("--repo", repo.path, *ONE_CASE, "--check", "values", "--rounds", "0")
    assert copyhunt_json("run", "--rev", old, *where, status=1)["outcome"] == "faults"
    assert copyhunt_json("run", *where, status=3)["checks"][0]["status"] == "clean"
    assert files_in(environment) == before


def test_the_working_clones_code_is_not_taken_for_the_revisions(repo, monkeypatch):
    write(repo.path, {"lib/mine/__init__.py": WRONG})
    repo.commit(config=MINE)
    write(repo.path, {"lib/mine/__init__.py": CORRECT})
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "lib"))
    check = values_of(repo)
    assert (check.status, "not from the revision" in check.reason) == ("not_checked", True)


def test_an_installed_release_is_not_taken_for_the_revision(repo):
    environment = users_environment(repo)
    write(repo.path, {"setup.py": SETUP, "lib/mine/__init__.py": CORRECT})
    pip_install(environment, repo.path)
    (repo.path / "lib/mine").rename(repo.path / "lib/renamed")
    repo.commit(config=MINE + 'install = ["."]\npython = ".venv/bin/python"\n')
    check = values_of(repo)
    assert (check.status, "not from the revision" in check.reason) == ("not_checked", True)


def test_a_pyproject_with_requirements_serves_commands_too(repo, tmp_path, monkeypatch):
    write_wheel(tmp_path, "helper", {"helper.py": "NAME = 'helper'"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "elsewhere"))
    files = {
        "pyproject.toml": BUILD_SYSTEM + '[project]\nname = "mine"\nversion = "1"\n',
        "requirements.txt": "helper\n",
        "src/mine/__init__.py": "import helper\n" + WRONG.replace("= 0", "= 1 / 0"),
        "tests/test_it.py": "import helper, mine\ndef test_it(): assert helper.NAME\n",
    }
    write(repo.path, files)
    command = "pytest tests && pip show helper"
    copyhunt_json("init", "--repo", repo.path, "--entry", "mine:foreach_copy", "--test", command)
    repo.commit()
    report = repo.run(("length/1/float32>float32", "test/*"), checks=("values",))
    assert [(f.file, f.line) for f in report.findings] == [("src/mine/__init__.py", 6)]
    assert "1 passed" in report.log
    assert not (tmp_path / "elsewhere").exists()
    assert subprocess.run([sys.executable, "-c", "import helper"], capture_output=True).returncode


@pytest.mark.needs("g++")
def test_another_backend_whose_library_escapes_the_sanitizer(repo, tmp_path, monkeypatch):
    write_wheel(tmp_path, "helper", {"helper.py": ""})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    compile_plainly = f"env -u LD_PRELOAD {shutil.which('g++')} -shared -fPIC copy.cpp -o a.out"
    backend = f"""
import os, zipfile

def get_requires_for_build_editable(config_settings=None):
    return ["helper"]

def build_editable(folder, *_, **__):
    import helper
    os.system({compile_plainly!r})
    with zipfile.ZipFile(folder + "/mine-1-py3-none-any.whl", "w") as wheel:
        wheel.write("a.out", "libcopy.so")
        for name, text in {wheel_files("mine") | {"mine.py": NATIVE}!r}.items():
            wheel.writestr(name, text)
    return "mine-1-py3-none-any.whl"
"""
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["tools"]\n'
    write(repo.path, {"tools/backend.py": backend, "pyproject.toml": system})
    repo.commit(cpp=GUARDED, config=MINE + 'install = ["."]\n')
    report = repo.run()
    assert (report.outcome, report.checks[0].status) == ("not_checked", "clean")
    assert "libcopy.so was built without AddressSanitizer" in report.checks[-1].reason


def test_an_interpreter_without_pip_and_a_file_that_the_revision_lacks(repo, tmp_path, monkeypatch):
    pytest.importorskip("ensurepip")
    venv.create(tmp_path / "bare", symlinks=True)
    write_wheel(tmp_path, "helper", {"helper.py": ""})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    keys = f'python = "{tmp_path}/bare/bin/python"\ninstall = ["later.txt", "pyproject.toml"]\n'
    files = {"pyproject.toml": '[project]\ndependencies = ["helper"]\n'}
    repo.commit(python="import helper" + CORRECT, config=CONFIG + keys, files=files)
    report = repo.run(checks=("values",))
    assert report.checks[0].status == "clean"
    assert "later.txt is not in this revision" in report.log


def test_an_index_out_of_reach_is_not_the_commits_fault_but_a_broken_setup_is(repo, monkeypatch):
    config = CONFIG + 'install = ["requirements.txt", "."]\n'
    repo.commit(python=CORRECT, config=config, files={"setup.py": "raise SystemExit('broken')"})
    assert "broken" in repo.run().build_error

    repo.commit(files={"requirements.txt": "helper"})
    for name in [name for name in os.environ if name.startswith("PIP_") or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_RETRIES", "1")
        check = values_of(repo)
    assert (check.status, "pip cannot reach its index" in check.reason) == ("not_checked", True)


def test_a_missing_compiler_is_not_the_commits_fault(repo, monkeypatch):
    shutil.copytree(EXAMPLE / "mtops", repo.path, dirs_exist_ok=True)
    repo.commit(config='[subject]\nentry = "mtops:foreach_copy"\ninstall = ["."]\n')
    monkeypatch.setenv("CC", "/no/such/gcc")
    check = values_of(repo)
    assert (check.status, "compiler was not found" in check.reason) == ("not_checked", True)


@pytest.mark.parametrize("is_built", [False, True], ids=["the user's", "made by the build"])
def test_a_relative_interpreter(repo, home, is_built):
    environment = users_environment(repo)
    keys = 'python = ".venv/bin/python"\n'
    if is_built:
        keys += 'build = "python3 -m venv --without-pip .venv"\n'
    repo.commit(python="import sys; print('in', sys.prefix)" + CORRECT, config=CONFIG + keys)
    report = repo.run(checks=("values",))
    [expected] = home.glob("cache/checkouts/*/*-0/.venv") if is_built else [environment]
    assert (report.checks[0].status, f"in {expected}\n" in report.log) == ("clean", True)


@pytest.mark.parametrize("keys", ["", 'install = ["requirements.txt"]\n'])
def test_an_interpreter_that_is_nowhere(repo, keys):
    repo.commit(python=CORRECT, config=f'{CONFIG}python = ".venv/bin/python"\n{keys}')
    check = values_of(repo)
    assert check.status == "not_checked"
    assert f"cannot start {repo.path}/.venv/bin/python" in check.reason


@pytest.mark.needs("g++")
def test_import_paths_and_variables_reach_everything(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("OUTER", "outer")
    monkeypatch.setenv("COPYHUNT_TOKEN", "secret")
    expectations = """
import os
assert os.environ["DATA"] == os.getcwd() + "/data:outer:$HOME `id`"
assert "-DMINE" in os.environ["CXXFLAGS"]
import beside
"""
    config = f"""{MINE}
import_paths = ["my lib"]
build = "python 'my lib/expectations.py'"
env = {{ DATA = "{{root}}/data:${{OUTER}}${{COPYHUNT_TOKEN}}:$HOME `id`", CXXFLAGS = "-DMINE" }}
[[tests]]
name = "t"
command = "python -P -c 'import expectations'"
[[benchmarks]]
name = "b"
command = "python -P -c 'import expectations' && cat results.csv"
"""
    files = {"my lib/expectations.py": expectations, "my lib/mine.py": expectations + WRONG}
    write(repo.path, files | {"beside.py": "", "results.csv": "name,time (ms)\ncopy,1\n"})
    repo.commit(config=config)
    report = repo.run(("length/1/float32>float32", "test/*", "bench/*"))
    assert [finding.kind for finding in report.findings] == ["wrong_value"]
    assert {"test/t", "bench/b/copy"} <= set(report.cases)
    assert [check.cases_run for check in report.checks if check.name == "asan"] == [2]

    repro = shlex.split(report.findings[0].repro)[1:]
    assert copyhunt(*repro, "--script", tmp_path / "bug.py").returncode == 0
    monkeypatch.delenv("COPYHUNT_TOKEN")
    command = [sys.executable, tmp_path / "bug.py"]
    script = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert script.stderr.startswith("buffer 0, from byte 0")


@pytest.mark.parametrize(
    ("files", "hint"),
    [
        ({"src/mine/__init__.py": CORRECT}, 'add import_paths = ["src"]'),
        ({"mine/__init__.py": "from . import _native", "setup.py": ""}, 'add install = ["."]'),
        ({"mine.py": "import not_installed"}, "list it in a requirements file"),
        ({"mine.py": ""}, "check `entry`"),
        ({"other.py": ""}, "check `entry`"),
    ],
)
def test_an_import_error_is_one_line_with_a_hint(repo, files, hint):
    write(repo.path, files)
    repo.commit(config=MINE)
    report = repo.run()
    [line] = report.build_error.splitlines()
    assert hint in line
    assert "Traceback" in report.log


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"mine/ops.py": CORRECT, "mine/__init__.py": "", "setup.py": "", "Makefile": "docs:"},
            SubjectConfig("mine.ops:foreach_copy", install=(".",)),
        ),
        (
            {"mine.py": CORRECT, "pyproject.toml": BUILD_SYSTEM, "Makefile": "a:\n\tcc -shared"},
            SubjectConfig("mine:foreach_copy", build="make", install=(".",)),
        ),
        (
            {"ops/copying.py": CORRECT, "pyproject.toml": "[tool.ruff]", "Makefile": ""},
            SubjectConfig("ops.copying:foreach_copy", build="make"),
        ),
        (
            {"mine.py": CORRECT, "pyproject.toml": "[project]\ndependencies = []"},
            SubjectConfig("mine:foreach_copy", install=("pyproject.toml",)),
        ),
        (
            {
                "python/mine/__init__.py": "import torch\nfrom ._C import (a,\n foreach_copy)",
                "python/setup.py": "",
                "requirements.txt": "",
            },
            SubjectConfig(
                "mine:foreach_copy",
                "torch",
                install=("requirements.txt", "python"),
                import_paths=("python",),
            ),
        ),
        (
            {
                "setup.py": "import torch.utils.cpp_extension\nCUDAExtension(\n name='mine._C')",
                "ops.cu": 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("foreach_copy", f); }',
            },
            SubjectConfig("mine._C:foreach_copy", "torch", install=(".",)),
        ),
        (
            {"src/company/mine/ops.py": CORRECT, "tests/reference.py": CORRECT},
            SubjectConfig("company.mine.ops:foreach_copy", import_paths=("src",)),
        ),
    ],
    ids=["flat", "make", "no package", "dependencies", "subfolder", "extension", "namespace"],
)
def test_what_init_makes_of_a_layout(repo, files, expected):
    write(repo.path, files)
    assert guess_subject(repo.path, None, None, []) == expected


def test_init_installs_only_for_commands_that_are_python(repo):
    write(repo.path, {"setup.py": "", "src/mine/__init__.py": ""})
    assert guess_subject(repo.path, None, None, ["./bench"]) == SubjectConfig()
    expected = SubjectConfig(install=(".",), import_paths=("src",))
    assert guess_subject(repo.path, None, None, ["pytest"]) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('import_paths = ["/home/me/src"]', "paths from the repository's root"),
        ('import_paths = "src"', "must be a list"),
        ('install = ["../other"]', "paths from the repository's root"),
        ('install = ["-e ."]', "paths from the repository's root"),
        ("env = { THREADS = 4 }", "must be text in quotes"),
        ('env = { "A=B" = "" }', "cannot be an environment variable"),
        ('env = { CUDA_VISIBLE_DEVICES = "1" }', "is set by the runner"),
    ],
)
def test_bad_keys(keys, message):
    with pytest.raises(InputError, match=message):
        parse_config(CONFIG + keys)
