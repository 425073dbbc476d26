"""Checks a workspace out, installs its packages and builds it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from copyhunt.git import GitError, Repository, check_out
from copyhunt.kernels.backends.host_compiler import find_compiler
from copyhunt.model.job import Job
from copyhunt.packages.installed import json_in, newer_releases
from copyhunt.packages.venvs import MAKE_VENV
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.device_lock import holding
from copyhunt.runners.machine.process import Ending
from copyhunt.runners.progress import Progress
from copyhunt.runners.workspace import pristine
from copyhunt.runners.workspace.built_in import OURS
from copyhunt.runners.workspace.cache_limit import remove_build
from copyhunt.runners.workspace.compiler_cache import native_sources_digest
from copyhunt.runners.workspace.job_config import content_of
from copyhunt.runners.workspace.machine_trouble import what_the_machine_lacks
from copyhunt.runners.workspace.own_code import FIND_COPIES, OwnCode, module_folders
from copyhunt.runners.workspace.scripts import install
from copyhunt.runners.workspace.workspace import Build, Workspace, cannot_start
from copyhunt.support.masking import redact
from copyhunt.support.plain import from_plain, to_plain
from copyhunt.support.whole_files import write_whole


def build(workspace: Workspace) -> None:
    """Leaves its folder just as a build in this environment leaves it, whatever has run there."""
    _check_device(workspace)
    with workspace.space.building:
        if workspace.folder in workspace.builds or _restore(workspace):
            return
        try:
            _build_anew(workspace)
        except BaseException:
            workspace.builds.pop(workspace.folder, None)
            raise


def _restore(workspace: Workspace) -> bool:
    """Whether an earlier build will do."""
    folder = workspace.folder
    try:
        record = json.loads(folder.with_suffix(".built").read_bytes())
        listing = pristine.restore(folder, record["listing"])
    except (OSError, ValueError):
        return False
    workspace.builds[folder] = from_plain(Build, record["build"])
    # A fresh build of another commit would get a newer release, and the blame for it.
    known = record["newer_releases"]
    if known is not None and not _newer_releases(workspace).items() <= known.items():
        return False
    if listing != record["listing"]:
        write_whole(folder.with_suffix(".built"), json.dumps(record | {"listing": listing}))
    return True


def _build_anew(workspace: Workspace) -> None:
    folder = workspace.folder
    borrowed = _check_out(workspace.job, folder)
    native_sources = native_sources_digest(folder) if workspace.root else ""
    workspace.builds[folder] = built = Build(borrowed, native_sources)
    if workspace.venv:
        _make_venv(workspace, workspace.venv)
        _install(workspace)
    if command := workspace.config.subject.build:
        seconds = workspace.config.limits.build_seconds
        _check_build(f"`{command}`", workspace.run_shell(command, seconds, stage="build"))
    _check_release(workspace)
    workspace.builds[folder] = built = replace(built, own_code=_find_own_code(workspace))
    newer = _newer_releases(workspace) if _has_fetched(workspace) else None
    try:
        listing = pristine.save(folder)
    except OSError as error:
        raise UnavailableError(f"the build cannot be kept: {error}") from error
    record = {"build": to_plain(built), "newer_releases": newer, "listing": listing}
    write_whole(folder.with_suffix(".built"), json.dumps(record))


def _find_own_code(workspace: Workspace) -> OwnCode:
    if (root := workspace.root) is None:
        return OwnCode()
    clone, release = workspace.working_clone, workspace.job.options.release
    place = {"root": str(root), "clone": clone and str(clone)}
    folders = list(map(str, module_folders(root, workspace.import_paths)))
    question = place | {"folders": folders, "release": release and release.package}
    command = [workspace.python, "-P", str(FIND_COPIES), json.dumps(question)]
    output = workspace.output_of(command, "install")
    if (found := json_in(output)) is None and output:
        problem = output.strip().rpartition("\n")[2][:300]
        raise UnavailableError(f"{workspace.python} cannot list its modules: {problem}")
    return from_plain(OwnCode, (found or {}) | place)  # one that cannot start is reported later


@contextmanager
def built_alone(workspace: Workspace, progress: Progress) -> Iterator[None]:
    """For work outside a run. The device and the checkout are held until the block ends."""
    with holding(workspace.device, progress, workspace.cancelled), workspace.space:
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


def _newer_releases(workspace: Workspace) -> dict[str, str]:
    asking = partial(workspace.output_of, stage="install", has_network=True)
    return newer_releases(workspace.venv, asking) if workspace.venv else {}


def _has_fetched(workspace: Workspace) -> bool:
    """Whether `install` has added packages, whose versions pip may have been free to choose."""
    if not workspace.config.subject.install:
        return False
    added = dict(workspace.packages().items() - workspace.inherited_packages().items())
    release = workspace.job.options.release
    return any(release is None or name != release.package for name in added)


def _check_out(job: Job, folder: Path) -> tuple[str, ...]:
    """Returns the folders of objects that the checkout borrows."""
    pins, borrowed = {pin.path: pin.commit for pin in job.options.pins}, []
    try:
        remove_build(folder)
        if job.repository:
            revision = content_of(job, job.revision)
            borrowed = check_out(Repository(job.repository), revision, folder, pins)
        for name in (pristine.CACHES, pristine.BUILD_TEMPORARY, f"{pristine.STATE}/home"):
            (folder / name).mkdir(parents=True)
    except (GitError, OSError) as error:
        problem = " ".join(str(error).split())
        raise UnavailableError(f"the revision cannot be checked out: {problem}") from error
    return tuple(map(str, borrowed))


def _make_venv(workspace: Workspace, venv: Path) -> None:
    python, seconds = workspace.chosen_python, workspace.config.limits.build_seconds
    try:
        ending = workspace.run("venv", [python, MAKE_VENV, str(venv)], seconds, stage="install")
    except OSError as error:
        raise UnavailableError(cannot_start(python, error)) from error
    if ending.trouble:
        reason = " ".join(ending.output.split())[-500:] or ending.trouble
        raise UnavailableError(f"{python} cannot make a virtual environment: {reason}")


def _install(workspace: Workspace) -> None:
    release, items = workspace.job.options.release, workspace.config.subject.install
    options = []
    if release:
        options = [f"--release={release.requirement}", f"--find-links={release.find_links or ''}"]
    command = [workspace.python, "-P", install.__file__, *options, *items]
    seconds = workspace.config.limits.build_seconds
    ending = workspace.run("install", command, seconds, stage="install")
    if release and ending.code == install.RELEASE_FAILED:
        raise UnavailableError(f"{release.title} does not install: {_pip_error(ending)}")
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
