"""The code that a run imports is its revision's own, or the run is not checked."""

import re
import shutil

import pytest

from copyhunt.git import git
from tests.runners.workspace.test_python_projects import pip_install, users_environment
from tests.subjects import UNIT_TESTS, script_as_test, values_in
from tests.wheels import FILES, OPERATOR, RIGHT, SUBJECT, WRONG, write_wheel

pytestmark = pytest.mark.slow

PYPROJECT = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "mine"\nversion = "1"\n'
TEST = "import mine\n\ndef test_double():\n    assert mine.double(2) == 4\n"
QUICKLY = ("--suite", "smoke", "--rounds", 0, "--check", "values")
LOADS_EXTENSION = """
import ctypes, pathlib
from torch.utils.cpp_extension import load

source = str(pathlib.Path(__file__).with_name("factor.cpp"))
factor = ctypes.CDLL(load("factor", [source], is_python_module=False)).factor

def double(x):
    return factor() * x
"""
FACTOR = 'extern "C" int factor() {{ return {}; }}\n'


@pytest.fixture(autouse=True)
def _no_index(monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.mark.parametrize("how", [["--editable"], []], ids=["editable", "plain"])
@pytest.mark.parametrize("table", [UNIT_TESTS, OPERATOR], ids=["tests", "operator"])
def test_an_installed_copy_is_not_taken_for_the_revision(repo, table, how):
    environment = users_environment(repo)
    subject = f'{SUBJECT}python = ".venv/bin/python"\n'
    files = FILES | {"mine.py": None, "pyproject.toml": PYPROJECT, "tests/test_it.py": TEST}
    repo.commit(config=subject + table, files=files | {"src/mine/__init__.py": RIGHT})
    pip_install(environment, *how, repo.path)
    git("switch", "--create", "topic", cwd=repo.path)
    repo.commit(files={"src/mine/__init__.py": WRONG})
    git("switch", "main", cwd=repo.path)
    [gap, *_] = repo.ask("compare", "main", "topic", *QUICKLY, status=3)["gaps"]

    advice = re.search(r"add (import_paths = \S+) to \[subject\]", gap)[1]
    (config := repo.path / "copyhunt.toml").write_text(f"{subject}{advice}\n{table}")
    result = repo.ask("compare", "main", "topic", "--config", config, *QUICKLY, status=1)
    assert values_in(result["base"]) == "clean"
    assert result["new_findings"]


def test_a_command_that_drops_our_path_is_not_trusted_beside_an_installed_copy(repo):
    environment = users_environment(repo)
    command = "PYTHONPATH=tests python -c 'import mine'"
    config = f'[subject]\npython = ".venv/bin/python"\n{script_as_test(command)}'
    repo.commit(config=config, files={"pyproject.toml": PYPROJECT, "src/mine/__init__.py": RIGHT})
    pip_install(environment, repo.path)
    assert "the command drops PYTHONPATH" in str(repo.ask("run", status=3)["checks"])


@pytest.mark.parametrize("table", [UNIT_TESTS, OPERATOR], ids=["tests", "operator"])
def test_a_copy_in_the_checkout_does_not_hide_a_release(repo, wheels, table):
    write_wheel(wheels, "1.0"), write_wheel(wheels, "1.1", WRONG)
    repo.commit(config=SUBJECT + table, files=FILES | {"gears.py": RIGHT, "test_it.py": TEST})
    releases = ("--package", "gears", "1.0", "1.1", "--find-links", wheels)
    result = repo.ask("compare", *releases, *QUICKLY, status=1)
    assert values_in(result["base"]) == "clean"


def test_a_file_of_the_project_does_not_hide_a_requirement_of_its_build(repo):
    files = {
        "pyproject.toml": PYPROJECT + '[tool.setuptools]\npy-modules = ["mine"]\n',
        "mine.py": RIGHT,
        "setuptools.py": "raise ImportError('this is not the one that pip needs')",
    }
    command = "python -c 'import mine'"
    repo.commit(config=f'[subject]\ninstall = ["."]\n{script_as_test(command)}', files=files)
    assert repo.run(()).checks[0].status == "clean"


@pytest.mark.needs("g++")
def test_each_revision_runs_its_own_extension_even_after_a_stopped_compile(repo, home):
    pytest.importorskip("torch")
    if not shutil.which("ninja"):
        pytest.skip("ninja is not installed")
    files = FILES | {"mine.py": LOADS_EXTENSION, "factor.cpp": FACTOR.format(2)}
    repo.commit(config=SUBJECT + OPERATOR, files=files)
    repo.commit(files={"factor.cpp": FACTOR.format(3)})
    arguments = ("compare", "HEAD~", "HEAD", "--case", "double/size/n=4/*", *QUICKLY)
    for _ in range(2):
        result = repo.ask(*arguments, status=1)
        assert values_in(result["base"]) == "clean"
        assert [finding["kind"] for finding in result["new_findings"]] == ["wrong_value"]
        libraries = list(home.rglob("torch_extensions/**/factor.so"))
        assert len({library.parent for library in libraries}) == 2
        for library in libraries:
            library.with_name("lock").touch()
