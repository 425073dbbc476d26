import pytest

from benchmarks.explained_slowdowns import build_repository
from benchmarks.planted_faults import commit_all
from benchmarks.slowdowns.plants import PLANTS
from copyhunt.git import git, identity
from tests.subjects import copyhunt


@pytest.mark.gpu
def test_a_hunt_explains_a_declared_operators_culprit_inside_a_merge(tmp_path):
    pytest.importorskip("cupy")
    project = tmp_path / "project"
    good, culprit = build_repository([each for each in PLANTS if each.subject == "damp"], project)
    (project / "README").write_text("Some kernels.\n")
    commit_all(project, "Add a README")
    branch = git("rev-parse", "HEAD", cwd=project)
    git("checkout", "--quiet", "-b", "trunk", good, cwd=project)
    author = identity("copyhunt", "@0 +0000")
    git("merge", "--no-ff", "--message", "Merge the branch", branch, cwd=project, env=author)

    options = ("--suite", "smoke", "--case", "*/time/*")
    printed = copyhunt("hunt", good, "trunk", *options, cwd=project).stdout
    print(printed)
    output = " ".join(printed.split())
    assert f"{culprit} Plant the slowdowns" in output
    assert "double-precision instructions where it had none (kernels.cu:30)" in output
