"""A head is judged by its base's reference, with all that this imports."""

import shlex

import pytest

from tests.runners.operators.declared.projects import RIGHT, declaration
from tests.subjects import copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

FEW = ("--case", "double/size/rows=5,cols=[12]/*", "--suite", "smoke", "--rounds", 0)
TRIPLE = RIGHT.replace("2 *", "3 *")
# Like triton.jit, the decorator reads its function's source from the file.
ONE_FILE = """
import inspect

def jit(function):
    assert inspect.getsource(function).startswith("@jit")
    return function

@jit
def double(x):
    return {kernel} * x

def reference(x):
    return {reference} * x
"""


@pytest.mark.parametrize(
    "reference",
    [
        "from helpers.numbers import FACTOR\n\ndef double(x):\n    return FACTOR * x\n",
        "def double(x):\n    from helpers import numbers\n    return numbers.FACTOR * x\n",
        "def double(x):\n    return int(open('helpers/numbers.py').read()[-1]) * x\n",
    ],
    ids=["import", "late import", "data file"],
)
def test_a_head_cannot_change_the_reference_through_another_file(repo, reference):
    files = {"kernel.py": RIGHT, "checks.py": reference, "helpers/numbers.py": "FACTOR = 2"}
    repo.commit(config=declaration(), files=files)
    repo.commit(files={"kernel.py": TRIPLE, "helpers/numbers.py": "FACTOR = 3"})
    result = repo.ask("compare", "HEAD~", "HEAD", *FEW, status=1)
    assert [finding["kind"] for finding in result["new_findings"]] == ["wrong_value"]


@pytest.fixture
def one_file(repo):
    config = declaration().replace("checks:double", "kernel:reference")
    return repo.commit(config=config, files={"kernel.py": ONE_FILE.format(kernel=2, reference=2)})


def test_a_reference_may_share_its_file_with_a_kernel_that_changes(repo, one_file):
    repo.commit(files={"kernel.py": "\n\n\n" + ONE_FILE.format(kernel="1 * 2", reference=2)})
    assert repo.ask("compare", "HEAD~", "HEAD", *FEW)["verdict"] == "passed"


def test_every_output_says_whose_reference_judged_and_the_repro_uses_it(repo, one_file, tmp_path):
    repo.commit(files={"kernel.py": ONE_FILE.format(kernel=3, reference=3)})
    files = ("--markdown", tmp_path / "comment.md", "--junit", tmp_path / "junit.xml")
    result = repo.ask("compare", "HEAD~", "HEAD", *FEW, *files, status=1)
    assert result["head"]["operators"][0]["reference_from"] == one_file
    shown = copyhunt("compare", "HEAD~", "HEAD", "--repo", repo.path, "--device", "host", *FEW)
    for text in (shown.stdout, *(path.read_text() for path in files[1::2])):
        assert f"the base's reference, from {one_file[:10]}" in " ".join(text.split())

    repro = shlex.split(result["new_findings"][0]["repro"])[1:]
    assert copyhunt_json(*repro, status=1, cwd=repo.path)["findings"][0]["kind"] == "wrong_value"
    assert repo.ask("run", *FEW)["outcome"] == "clean"
