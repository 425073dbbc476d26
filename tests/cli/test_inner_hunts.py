"""`copyhunt hunt` into a merge, a submodule and a submodule of that, with real runs."""

import shlex

import pytest

from copyhunt.git import git, identity
from tests.subjects import CONFIG, CORRECT, Repo, copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

ADA = identity("Ada", "@1767600000 +0000")
SUBJECT = f"import time\nfrom lib.chunk.size import SECONDS{CORRECT}    time.sleep(SECONDS)\n"
# As many builds do. It must not undo a probe's choice of the submodule's commit.
BUILD = 'build = "git submodule update --init --recursive"\n'


def test_a_slowdown_in_a_nested_submodule_of_a_merged_branch(repo, tmp_path):
    def run(repository, *arguments):
        git("-c", "protocol.file.allow=always", *arguments, cwd=repository.path, env=ADA)

    lib, chunk = Repo(tmp_path / "lib"), Repo(tmp_path / "chunk")
    chunk.commit(files={"size.py": "SECONDS = 0.002"})
    run(lib, "submodule", "add", "../chunk")
    lib.commit()
    run(repo, "submodule", "add", "../lib")
    repo.commit(python=SUBJECT, config=CONFIG + BUILD)
    guilty = chunk.commit("Wait longer", files={"size.py": "SECONDS = 0.02"})
    chunk.commit("Tidy up")
    run(lib, "submodule", "update", "--remote")
    lib.commit("Bump chunk")
    run(repo, "checkout", "-b", "work")
    run(repo, "submodule", "update", "--remote")
    repo.commit("Bump lib")
    run(repo, "checkout", "main")
    run(repo, "merge", "--no-ff", "--no-gpg-sign", "-m", "Merge work", "work")

    options = ("--repo", repo.path, "--case", "time/small/float32>float32", "--check", "values")
    result = copyhunt("hunt", "main^", "main", *options)
    assert result.returncode == 1, result.stderr
    heading, culprit, times, *through, files, command, _, link = result.stdout.splitlines()
    assert heading == "Culprit:"
    assert culprit == f"  {guilty} Wait longer (copyhunt tests), in the submodule lib/chunk"
    assert " ms → " in times
    assert times.endswith("times slower")
    titles = [line.split(maxsplit=4)[-1] for line in through]
    assert titles == ["Bump chunk", "Bump lib", "Merge work"]
    assert files == "    Files: lib/chunk/size.py"
    assert link.endswith("/hunts/1")
    arguments = shlex.split(command.partition("To see it: copyhunt ")[2])
    assert copyhunt_json(*arguments, status=1)["verdict"] == "worse"
