"""Finds the subject and the device that the options name on this machine."""

import os
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from copyhunt.cli.output import err
from copyhunt.config.file import FILE_NAME, Config
from copyhunt.git import Commit, GitError, Repository, address_of, root_of
from copyhunt.git.overlays import overlay_of
from copyhunt.model.job import Job, Options, Overlay
from copyhunt.model.release import PackageRelease
from copyhunt.runners.errors import BuildError
from copyhunt.runners.machine.devices import HOST_DEVICE, Device, choose_device
from copyhunt.runners.workspace.built_in import OURS, installed_version
from copyhunt.runners.workspace.declared_modules import read_with_modules
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError


@dataclass(frozen=True)
class LocalSubject:
    """A commit of a repository, or the installed version of a built-in subject."""

    revision: str
    built_in: str | None = None
    repository: str | None = None
    commit: Commit | None = None
    is_uncommitted: bool = False
    config: str | None = None  # for a commit that has no copyhunt.toml
    python: str | None = None
    release: PackageRelease | None = None  # to install in place of the one that it has

    @property
    def title(self) -> str:
        if self.release:
            return f"{self.built_in or self._revision_title}, with {self.release.title}"
        return self._revision_title

    @property
    def _revision_title(self) -> str:
        if self.commit is None:
            return f"{self.built_in} {self.revision}"
        return (
            "uncommitted changes"
            if self.is_uncommitted
            else f"{self.revision[:10]} {self.commit.title}"
        )

    def job(self, suite: str, options: Options = Options()) -> Job:
        options = replace(options, release=self.release)
        return Job(
            self.revision, suite, 0, self.repository, self.built_in, self.config, (), options
        )


def find_subject(
    repo: str | None, rev: str | None, subject: str | None, python: str | None
) -> LocalSubject:
    python = os.path.abspath(python) if python and "/" in python else python
    if subject and (repo or rev):
        raise InputError(
            "a built-in subject has no --repo or --rev; choose its version with --python", "subject"
        )
    try:
        address = None if subject else address_of(repo) if repo else str(root_of(Path.cwd()))
        repository = Repository(address) if address else None
    except GitError as error:
        # Inside a repository that git cannot read, another subject's "clean" would mislead.
        if repo or rev or any((f / ".git").exists() for f in (Path.cwd(), *Path.cwd().parents)):
            raise InputError(error.message, "repo") from error
        err.print(f"This is not a git repository, so the built-in subject {OURS} is checked.")
        repository, subject = None, OURS
    if repository is None:
        assert subject is not None
        return LocalSubject(installed_version(subject, python), subject, python=python)

    snapshot = None if rev else repository.snapshot()
    try:
        commit = repository.commit(rev or snapshot or "HEAD")
    except GitError as error:
        raise InputError(error.message, "revision") from error
    path = repository.path / FILE_NAME
    text = read_with_modules(path) if path.is_file() else None
    return LocalSubject(
        commit.sha, None, repository.address, commit, snapshot is not None, text, python
    )


def base_for(base: LocalSubject, head: LocalSubject, *, use_merge_base: bool) -> LocalSubject:
    if base.repository is None:
        raise InputError("two revisions need a git repository", "repo")
    repository = Repository(base.repository)
    fork = repository.merge_base(base.revision, head.revision)
    if not use_merge_base:
        if fork not in (base.revision, head.revision):
            err.print(
                "BASE has commits that HEAD lacks. To judge a branch alone, add --merge-base."
            )
        return base
    if fork is None:
        problem = repository.with_history_hint("the two have no history in common")
        raise InputError(problem, "merge-base")
    return find_subject(base.repository, fork, None, base.python)


def given_overlay(
    subject: LocalSubject, paths: list[Path] | None, source: str | None
) -> Overlay | None:
    """A path is from the current folder if that is in the repository, and else from its root."""
    if not paths:
        if source:
            raise InputError("applies only with --overlay", "overlay-from")
        return None
    repository = _repository_of(subject, "overlay")
    root, relative = repository.path.resolve(), []
    for path in paths:
        start = Path.cwd() if Path.cwd().is_relative_to(root) and not source else root
        whole = (start / path).parent.resolve() / path.name
        relative.append(os.path.relpath(whole, root))
    if source:
        return overlay_of(repository, _sha_of(repository, source, "overlay-from"), relative, source)
    sha = repository.snapshot() or repository.resolve("HEAD")
    return overlay_of(repository, sha, relative, "the working tree, or git ignores it")


def given_terms(subject: LocalSubject, revision: str | None) -> str | None:
    return revision and _sha_of(_repository_of(subject, "terms"), revision, "terms")


def _repository_of(subject: LocalSubject, field: str) -> Repository:
    if subject.repository is None:
        raise InputError("needs a git repository", field)
    return Repository(subject.repository)


def _sha_of(repository: Repository, revision: str, field: str) -> str:
    try:
        return repository.resolve(revision)
    except GitError as error:
        raise InputError(error.message, field) from error


def config_of(job: Job) -> Config:
    try:
        return read_config(job)
    except BuildError as error:
        raise InputError(str(error)) from error


def interpreter_of(job: Job) -> str:
    """The one that the job's virtual environment is made from."""
    return Workspace(job, config_of(job), HOST_DEVICE, threading.Event()).own_python


def device_for(chosen: Config, device: str | None, arch: str | None) -> Device:
    return choose_device(device or ("host" if chosen.device == "host" else None), arch)
