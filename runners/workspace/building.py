"""Checks a workspace out, installs its packages and builds it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from copyhunt.git import GitError, Repository, check_out, redact
from copyhunt.kernels.backends.host_compiler import find_compiler
from copyhunt.model.job import Job
from copyhunt.packages.installed import newer_releases
from copyhunt.packages.venvs import MAKE_VENV, pip
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.device_lock import holding
from copyhunt.runners.machine.process import Ending
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace.built_in import OURS
from copyhunt.runners.workspace.cache_limit import in_use, remove_if_idle
from copyhunt.runners.workspace.machine_trouble import what_the_machine_lacks
from copyhunt.runners.workspace.workspace import Workspace, cannot_start
from copyhunt.support.locks import locked

_INSTALL = str(Path(__file__).parent / "scripts/install.py")


def build(workspace: Workspace) -> None:
    """Checks out and builds, unless an earlier run did so in the same environment."""
    _check_device(workspace)
    if (folder := workspace.folder) is None:
        return
    done = folder.with_suffix(".built")
    if _is_outdated(workspace, done):
        remove_if_idle(folder)
    workspace.held.enter_context(in_use(folder))
    with locked(folder):
        if done.exists() and folder.exists():
            return
        done.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        _check_out(workspace.job, folder)
        if workspace.venv:
            _make_venv(workspace, workspace.venv)
            _install(workspace, workspace.venv)
        if command := workspace.config.subject.build:
            ending = workspace.run_shell(command, workspace.config.limits.build_seconds)
            _check_build(f"`{command}`", ending)
        _check_release(workspace)
        done.write_text(json.dumps(_newer_releases(workspace)) if _has_fetched(workspace) else "")


@contextmanager
def built_alone(workspace: Workspace, progress: Progress) -> Iterator[None]:
    """For work outside a run. The device and the checkout are held until the block ends."""
    with holding(workspace.device, progress, workspace.cancelled), workspace.held:
        progress("building", 0, 1)
        build(workspace)
        progress("building", 1, 1)
        yield


def _check_device(workspace: Workspace) -> None:
    device, config, library = workspace.device, workspace.config, workspace.library
    if config.has_functions and library == ("numpy" if device.is_gpu else "cupy"):
        raise UnavailableError(
            f"the subject takes {library} arrays, which {device.name} cannot hold"
        )
    if not (device.target.is_native or config.subject.reads_arch):
        raise UnavailableError(
            f"the subject does not set reads_arch, so {device.target.compiled_for} is not tried"
        )
    if workspace.job.subject == OURS and not device.is_gpu and find_compiler() is None:
        raise UnavailableError("no C++ compiler was found: install g++")


def _is_outdated(workspace: Workspace, done: Path) -> bool:
    """A fresh build of another commit would get a newer release, and the blame for it."""
    try:
        known = json.loads(done.read_text())
    except (OSError, ValueError):  # it is not built, or it fetched nothing
        return False
    return not _newer_releases(workspace).items() <= known.items()


def _newer_releases(workspace: Workspace) -> dict[str, str]:
    return newer_releases(workspace.venv, workspace.environment()) if workspace.venv else {}


def _has_fetched(workspace: Workspace) -> bool:
    """Whether `install` has added packages, whose versions pip may have been free to choose."""
    if not workspace.config.subject.install:
        return False
    added = dict(workspace.packages().items() - workspace.inherited_packages().items())
    release = workspace.job.options.release
    return any(release is None or name != release.package for name in added)


def _check_out(job: Job, folder: Path) -> None:
    if job.repository is None:
        folder.mkdir()
        return
    pins = {pin.path: pin.commit for pin in job.options.pins}
    try:
        check_out(Repository(job.repository), job.revision, folder, pins)
    except (GitError, OSError) as error:
        problem = " ".join(str(error).split())
        raise UnavailableError(f"the revision cannot be checked out: {problem}") from error


def _make_venv(workspace: Workspace, venv: Path) -> None:
    python, seconds = workspace.chosen_python, workspace.config.limits.build_seconds
    try:
        ending = workspace.run("venv", [python, MAKE_VENV, str(venv)], seconds)
    except OSError as error:
        raise UnavailableError(cannot_start(python, error)) from error
    if ending.trouble:
        reason = " ".join(ending.output.split())[-500:] or ending.trouble
        raise UnavailableError(f"{python} cannot make a virtual environment: {reason}")


def _install(workspace: Workspace, venv: Path) -> None:
    """A chosen release comes first, so that the project is built against it."""
    seconds = workspace.config.limits.build_seconds
    options = []
    if release := workspace.job.options.release:
        command = pip(venv, "install", find_links=release.find_links)
        ending = workspace.run(release.title, [*command, "--", release.requirement], seconds)
        if ending.trouble:
            raise UnavailableError(f"{release.title} does not install: {_pip_error(ending)}")
        options = [f"--keep={release.requirement}", f"--find-links={release.find_links or ''}"]
    if items := workspace.config.subject.install:
        command = [workspace.python, "-P", _INSTALL, *options, *items]
        ending = workspace.run("install", command, seconds)
        _check_build(f"installing {', '.join(map(repr, items))}", ending)


def _check_release(workspace: Workspace) -> None:
    """Otherwise every release would be judged by the same code."""
    release = workspace.job.options.release
    if release and not workspace.packages():
        raise UnavailableError(
            f"the subject does not get {release.title}: `build` has replaced it, "
            "or another copy is on PYTHONPATH"
        )


def _pip_error(ending: Ending) -> str:
    errors = [line for line in ending.output.splitlines() if line.lower().startswith("error: ")]
    own_words = redact(errors[-1][len("error: ") :])[:300] if errors else f"pip {ending.trouble}"
    return what_the_machine_lacks(ending.output) or own_words


def _check_build(step: str, ending: Ending) -> None:
    if ending.trouble is None:
        return
    if advice := what_the_machine_lacks(ending.output):
        raise UnavailableError(f"{step} failed, because {advice}")
    raise BuildError(f"{step} {ending.trouble}\n{ending.output}")
