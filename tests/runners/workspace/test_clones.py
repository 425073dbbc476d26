"""Partial and shallow clones, submodules, Git LFS and mirrors, all with real git."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from copyhunt.git import GitError, Repository, check_out, git, identity
from copyhunt.git.diffs import diff_of
from copyhunt.service.projects.commit_order import (
    commits_to_bisect,
    place,
    repository_of,
    watched_branches,
)
from copyhunt.service.store.models import Project
from copyhunt.support.errors import InputError
from tests.subjects import CONFIG, CORRECT, Repo, copyhunt, copyhunt_json

pytestmark = pytest.mark.slow

PARTIAL = ["--filter=blob:none", "--filter=tree:0"]
WRONG = CORRECT + "        dst[...] = 0\n"
QUICK = ("--suite", "smoke", "--case", "length/4/float32>float32", "--device", "host")
VALUES_ONLY = (*QUICK, "--check", "values", "--rounds", "0")
FILE_SUBMODULES = ("-c", "protocol.file.allow=always")


def clone(upstream, *options):
    git("config", "uploadpack.allowFilter", "true", cwd=upstream.path)
    folder = upstream.path.parent / "clones" / "my clone"
    git(*FILE_SUBMODULES, "clone", *options, f"file://{upstream.path}", str(folder))
    return folder


def checked_out(address, revision, tmp_path):
    source = Repository(str(address))
    folder = tmp_path / f"checkout-{len(list(tmp_path.glob('checkout-*')))}"
    check_out(source, source.resolve(revision), folder)
    return folder


def project_at(address, *watched):
    return Project(name="p", repository=str(address), watched=list(watched))


def commit_versions(repo, count=3):
    (repo.path / "deep").mkdir(exist_ok=True)
    return [repo.commit(files={"deep/version": str(number)}) for number in range(count)]


def state_of(folder):
    """All that is the user's: branches, settings, the index and the files."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    files += [folder / ".git" / name for name in ("index", "HEAD", "config")]
    return git("for-each-ref", cwd=folder), {path: path.read_bytes() for path in files}


def follow_hint(message, folder):
    subprocess.run(shlex.split(re.search("`(git fetch .*)`", message)[1]), cwd=folder, check=True)


@pytest.mark.parametrize("option", PARTIAL)
def test_a_partial_clone_gives_every_file_of_an_old_commit(repo, tmp_path, option):
    commit_versions(repo)
    folder = clone(repo, option)
    before = state_of(folder)
    assert (checked_out(folder, "HEAD~2", tmp_path) / "deep/version").read_text() == "0"
    assert [file.path for file in diff_of(Repository(str(folder)), "HEAD~")] == ["deep/version"]
    assert state_of(folder) == before


@pytest.mark.parametrize("option", PARTIAL)
def test_a_partial_clone_does_not_hide_a_slowdown(repo, option):
    config = '[[benchmarks]]\nname = "b"\ncommand = "cat results.csv"\n'
    for milliseconds in (1, 3, 5):
        repo.commit(config=config, files={"results.csv": f"name,time (ms)\ncopy,{milliseconds}\n"})
    where = ("--repo", clone(repo, option), "--device", "host")
    result = copyhunt_json("compare", "HEAD~2", "HEAD~", *where, status=1)
    assert [case["verdict"] for case in result["cases"]] == ["slower"]


def test_a_partial_clone_without_its_remote_is_not_checked_until_that_is_back(repo):
    repo.commit(python=WRONG, config=CONFIG)
    repo.commit(python=CORRECT)
    arguments = ("run", "--repo", clone(repo, PARTIAL[0]), "--rev", "HEAD~", *VALUES_ONLY)
    away = repo.path.rename(repo.path.with_name("away"))
    run = copyhunt_json(*arguments, status=3)
    assert (run["outcome"], run["build_error"]) == ("not_checked", None)
    assert "git could not fetch them" in run["checks"][0]["reason"]
    away.rename(repo.path)
    assert copyhunt_json(*arguments, status=1)["outcome"] == "faults"


@pytest.mark.parametrize("option", PARTIAL)
def test_a_configuration_that_cannot_be_fetched_is_not_taken_for_none(repo, option):
    old, _ = repo.commit(config=CONFIG), repo.commit(config=f"{CONFIG}# changed\n")
    source = Repository(str(clone(repo, option)))
    shutil.rmtree(repo.path)
    assert source.read("HEAD", "no such file") is None
    with pytest.raises(GitError, match=r"cannot read copyhunt\.toml"):
        source.read(old, "copyhunt.toml")


def test_a_damaged_repository_is_not_the_commits_fault(repo):
    repo.commit(python=CORRECT, config=CONFIG)
    blob = git("rev-parse", "HEAD:mycopy.py", cwd=repo.path)
    stored = repo.path / ".git/objects" / blob[:2] / blob[2:]
    stored.unlink()
    stored.write_bytes(b"damaged")
    report = repo.run()
    assert report.outcome == "not_checked"
    assert "cannot be checked out" in report.checks[0].reason


def test_a_checkout_that_an_earlier_release_cached_is_not_used(repo, home, monkeypatch):
    repo.commit(python=WRONG, config=CONFIG)
    with monkeypatch.context() as earlier:
        earlier.setattr("copyhunt.runners.machine.toolchain.__version__", "0.1")
        repo.run(checks=("values",))
    for cached in home.glob("cache/checkouts/*/*/mycopy.py"):  # and the copy that would restore it
        cached.write_text(CORRECT)
    assert repo.run(checks=("values",)).outcome == "faults"


@pytest.mark.parametrize("options", [["--depth=1"], [PARTIAL[0], "--sparse"], [PARTIAL[1]]])
def test_uncommitted_work_in_any_clone(repo, tmp_path, options):
    commit_versions(repo)
    folder = clone(repo, *options)
    (folder / "new").write_text("work")
    before = state_of(folder)
    checkout = checked_out(folder, Repository(str(folder)).snapshot(), tmp_path)
    assert [(checkout / name).read_text() for name in ("new", "deep/version")] == ["work", "2"]
    assert state_of(folder) == before


def test_a_shallow_clone_gives_its_remote_branches_and_tags(repo, tmp_path):
    git("branch", "topic", commit_versions(repo)[1], cwd=repo.path)
    git("tag", "v1", "topic", cwd=repo.path)
    folder = clone(repo, "--depth=1", "--no-single-branch")
    checkout = checked_out(folder, "origin/topic", tmp_path)
    assert (checkout / "deep/version").read_text() == "1"
    assert git("describe", "--tags", "--dirty", cwd=checkout) == "v1"
    assert git("rev-list", "--count", "HEAD", cwd=checkout) == "1"


def test_a_linked_worktree_and_odd_file_names(repo, tmp_path):
    names = ["a\nb", "é *", os.fsdecode(b"\xff")]
    repo.commit(files=dict.fromkeys(names, "text"))
    git("worktree", "add", "--detach", str(tmp_path / "linked"), cwd=repo.path)
    checkout = checked_out(tmp_path / "linked", "HEAD", tmp_path)
    assert [(checkout / name).read_text() for name in names] == ["text"] * 3


@pytest.mark.slow
def test_a_hunt_within_a_shallow_clone(repo):
    commit_versions(repo)
    repo.commit(python=CORRECT, config=CONFIG)
    guilty, _ = repo.commit(python=WRONG), repo.commit()
    where = ("--repo", clone(repo, "--depth=3"), *VALUES_ONLY)
    assert copyhunt_json("hunt", "HEAD~2", "HEAD", *where, status=1)["commits"] == [guilty]
    refused = copyhunt("hunt", "HEAD~3", "HEAD", *where)
    assert (refused.returncode, "--unshallow" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "ask",
    [
        lambda project: place(project, "HEAD~2"),
        lambda project: place(project, "origin/topic", "main"),
        lambda project: place(project, "origin/topic", always_compare=True),
        lambda project: place(project, "main", always_compare=True),
        lambda project: commits_to_bisect(project, "origin/old", "main"),
        lambda project: diff_of(repository_of(project), "HEAD"),
    ],
    ids=["ancestor", "merge base", "implied merge base", "parent", "hunt", "diff"],
)
@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_missing_history_comes_with_a_command_that_fetches_it(repo, ask, branches):
    first = commit_versions(repo)[0]
    git("branch", "old", first, cwd=repo.path)
    git("switch", "--create", "topic", first, cwd=repo.path)
    repo.commit("On a branch")
    git("switch", "main", cwd=repo.path)
    folder = clone(repo, "--depth=1", branches)
    with pytest.raises(InputError, match="this clone is shallow") as refusal:
        ask(project_at(folder))
    follow_hint(str(refusal.value), folder)
    assert ask(project_at(folder))


def test_compare_says_how_to_fetch_a_merge_base(repo):
    git("branch", "old", commit_versions(repo)[0], cwd=repo.path)
    where = ("--repo", clone(repo, "--depth=1", "--no-single-branch"))
    refused = copyhunt("compare", "origin/old", "HEAD", "--merge-base", *where)
    assert (refused.returncode, "--unshallow" in refused.stderr) == (2, True)


def test_a_shallow_clone_that_is_deep_enough_has_a_merge_base(repo):
    fork = commit_versions(repo, 5)[-2]
    git("switch", "--create", "topic", fork, cwd=repo.path)
    repo.commit("On a branch")
    folder = clone(repo, "--depth=2", "--no-single-branch")
    assert place(project_at(folder), "topic", "origin/main").base[0].sha == fork


@pytest.fixture
def library(repo, tmp_path):
    """A submodule of `repo` with a relative address, at its version 0 and then 2."""
    library = Repo(tmp_path / "library")
    versions = commit_versions(library)
    git(*FILE_SUBMODULES, "submodule", "add", "../library", "third party", cwd=repo.path)
    for version in (versions[0], versions[2]):
        git("checkout", version, cwd=repo.path / "third party")
        repo.commit(python=CORRECT, config=CONFIG)
    return library


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--recurse-submodules"],
        ["--recurse-submodules", "--shallow-submodules"],
        ["--origin=upstream", PARTIAL[1]],
    ],
)
def test_a_submodule_with_a_relative_address(repo, library, tmp_path, options):
    folder = clone(repo, *options)
    before = state_of(folder)
    checkout = checked_out(folder, "HEAD~", tmp_path)
    assert (checkout / "third party/deep/version").read_text() == "0"
    git("submodule", "update", "--init", cwd=checkout)  # as many builds do
    assert git("status", "--porcelain", cwd=checkout) == ""
    assert state_of(folder) == before


def test_nested_submodules_of_a_project_registered_by_url(repo, library, tmp_path):
    outer = Repo(tmp_path / "outer")
    git(*FILE_SUBMODULES, "submodule", "add", "../my repo", "inner", cwd=outer.path)
    outer.commit()
    checkout = checked_out(outer.path.as_uri(), "main", tmp_path)
    assert (checkout / "inner/third party/deep/version").read_text() == "2"


def test_unpushed_and_uncommitted_work_in_a_submodule(repo, library, tmp_path):
    folder = clone(repo, "--recurse-submodules")
    shutil.rmtree(library.path)
    author = identity("someone", "@1767600000 +0000")
    git("commit", "--allow-empty", "-m", "Unpushed", cwd=folder / "third party", env=author)
    (folder / "third party/deep/version").write_text("edited")
    before = state_of(folder)
    checkout = checked_out(folder, Repository(str(folder)).snapshot(), tmp_path)
    assert (checkout / "third party/deep/version").read_text() == "edited"
    assert state_of(folder) == before


def test_a_submodule_that_cannot_be_had_is_not_checked(repo, library):
    folder = clone(repo)
    shutil.rmtree(library.path)
    run = copyhunt_json("run", "--repo", folder, *VALUES_ONLY, status=3)
    assert run["outcome"] == "not_checked"
    assert "submodule 'third party'" in run["checks"][0]["reason"]


def test_a_submodule_that_is_never_updated_stays_empty(repo, library, tmp_path):
    git("config", "--file=.gitmodules", "submodule.third party.update", "none", cwd=repo.path)
    repo.commit()
    shutil.rmtree(library.path)
    assert list((checked_out(clone(repo), "HEAD", tmp_path) / "third party").iterdir()) == []


@pytest.fixture
def large_files(repo, monkeypatch):
    monkeypatch.delenv("GIT_LFS_SKIP_SMUDGE", raising=False)
    git("lfs", "install", "--local", cwd=repo.path)
    git("lfs", "track", "*.bin", cwd=repo.path)
    for text in ("old", "new"):
        repo.commit(python=CORRECT, config=CONFIG, files={"weights.bin": text})
    assert "git-lfs" in git("show", "HEAD:weights.bin", cwd=repo.path)
    return repo


@pytest.mark.needs("git-lfs")
@pytest.mark.parametrize("kind", ["url", "folder", "clone", "partial clone"])
def test_git_lfs(large_files, tmp_path, monkeypatch, kind):
    address = large_files.path.as_uri() if kind == "url" else large_files.path
    if "clone" in kind:
        address = clone(large_files, *(PARTIAL[:1] if kind == "partial clone" else []))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # `git lfs install` need not have been run
    assert (checked_out(address, "main~", tmp_path) / "weights.bin").read_text() == "old"


@pytest.mark.needs("git-lfs", "g++")
def test_a_large_file_that_cannot_be_had_is_not_checked_unless_it_is_waived(large_files):
    shutil.rmtree(large_files.path / ".git/lfs/objects")
    arguments = ("run", "--repo", large_files.path.as_uri(), *QUICK, "--rounds", "0")
    run = copyhunt_json(*arguments, status=3)
    assert "cannot be checked out" in run["checks"][0]["reason"]
    waived = copyhunt(*arguments, env=os.environ | {"GIT_LFS_SKIP_SMUDGE": "1"})
    assert waived.returncode == 0, waived.stdout


@pytest.mark.needs("git-lfs")
def test_without_git_lfs_the_advice_is_to_install_it(large_files, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(GitError, match="install git-lfs"):
        checked_out(large_files.path, "main", tmp_path)


def test_gits_own_error_is_shown(repo, monkeypatch):
    repo.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")  # git's switch for such tests
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(InputError, match=r"safe\.directory"):
        place(project_at(repo.path), "HEAD")
    assert "safe.directory" in copyhunt("run", "--repo", repo.path).stderr


@pytest.mark.parametrize("by_url", [False, True])
@pytest.mark.parametrize("watched", [[], ["trunk"]])
def test_a_watched_branch_wins_over_a_tag_of_its_name(repo, by_url, watched):
    tagged, parent, tip = commit_versions(repo)
    git("branch", "--move", "trunk", cwd=repo.path)
    git("branch", "v1", cwd=repo.path)
    for name in ("trunk", "v1"):
        git("tag", name, tagged, cwd=repo.path)
    project = project_at(repo.path.as_uri() if by_url else repo.path, *watched)
    assert watched_branches(project, repository_of(project)) == ["trunk"]
    assert place(project, "trunk").tips["trunk"][0].sha == tip
    found = [place(project, name).line[0].sha for name in ("trunk", "trunk~", "tags/trunk", "v1")]
    assert found == [tip, parent, tagged, tagged]


@pytest.mark.parametrize("how", [("branch", "--move"), ("switch", "--create")])
def test_the_nights_follow_a_new_default_branch(repo, how):
    repo.commit()
    project = project_at(repo.path.as_uri())
    assert watched_branches(project, repository_of(project)) == ["main"]
    git(*how, "trunk", cwd=repo.path)
    tip = repo.commit("After the change")
    [branch] = watched_branches(project, repository_of(project))
    placement = place(project, branch)
    assert (placement.line[0].sha, list(placement.tips)) == (tip, ["trunk"])
