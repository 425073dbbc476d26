"""A subject at one revision, checked out and built for one device."""

import hashlib
import json
import os
import shutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from copyhunt import kernels
from copyhunt.git import GitError, Repository, check_out, redact, skips_large_files
from copyhunt.home import cache_folder
from copyhunt.kernels.host_compiler import find_compiler
from copyhunt.locks import locked
from copyhunt.model.job import Job
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.cgroup import usable_memory_bytes
from copyhunt.runners.machine.device_lock import holding
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Ending, FolderLimit, Process
from copyhunt.runners.machine.toolchain import describe_machine
from copyhunt.runners.operators.base import Operator, ScriptSubject
from copyhunt.runners.progress import Progress
from copyhunt.runners.suites import DEFAULT_OPERATOR
from copyhunt.runners.workspace.cache_limit import in_use, remove_if_idle
from copyhunt.runners.workspace.config import Config
from copyhunt.runners.workspace.machine_trouble import machine_trouble, what_the_machine_lacks
from copyhunt.runners.workspace.packages import (
    MAKE_VENV,
    has_release,
    installed_packages,
    newer_releases,
    pip,
)
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.sources import Sources
from copyhunt.runners.workspace.subject_environment import (
    activate,
    add_flavour,
    prepend,
    project_variables,
    runners_variables,
)
from copyhunt.runners.workspace.subjects import OURS

_CHECKOUT_FORMAT = 2  # those of format 1 were not verified, so they may lack files
_INSTALL = str(Path(__file__).parent / "scripts/install.py")


@dataclass(frozen=True)
class Workspace:
    job: Job
    config: Config
    device: Device
    cancelled: threading.Event
    flavour: str = "plain"  # builds of different flavours never share files
    extra_env: dict[str, str] = field(default_factory=dict)
    held: ExitStack = field(default_factory=ExitStack)  # keeps its checkouts from being trimmed
    log: RunLog = field(default_factory=RunLog)
    operator: Operator[Any] = DEFAULT_OPERATOR  # at first, what the subject's entry does
    # By interpreter. Copies of a workspace share it, so that a job's folders stay where they are.
    seen_packages: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def entry(self) -> str:
        return self.operator.entry or self.config.subject.entry

    @property
    def library(self) -> Library:
        return self.config.library(on_gpu=self.device.is_gpu)

    @property
    def memory_bytes(self) -> int:
        gib = self.config.limits.memory_gib
        return int(gib * 2**30) if gib else usable_memory_bytes() // 2

    @property
    def python(self) -> str:
        return str(self._venv / "bin/python") if self._venv else self._chosen_python()

    @property
    def own_python(self) -> str:
        """The user's interpreter, outside any checkout."""
        return self._pythons(None)[-1]

    @cached_property
    def root(self) -> Path | None:
        """The checkout. A built-in subject has none."""
        if self.job.repository is None:
            return None
        name = f"{self.job.revision[:16]}-{self.flavour}-{self._recipe_digest}"
        return (cache_folder("checkouts", Repository(self.job.repository).key) / name).resolve()

    @property
    def working_clone(self) -> Path | None:
        address = self.job.repository
        return Path(address).resolve() if address and os.path.isdir(address) else None

    @property
    def import_paths(self) -> list[Path]:
        if self.root is None:
            return []
        return [*(self.root / path for path in self.config.subject.import_paths), self.root]

    @cached_property
    def sources(self) -> Sources:
        is_ours = self.job.subject == OURS
        return Sources(Path(kernels.__file__).resolve().parent if is_ours else self.root)

    @property
    def script_subject(self) -> ScriptSubject:
        subject = self.config.subject
        return ScriptSubject(
            self.job.revision,
            self.job.subject,
            self.entry,
            subject.install,
            subject.import_paths,
            subject.env,
            self.library,
            self.device.is_gpu,
        )

    def environment(self) -> dict[str, str]:
        subject = self.config.subject
        env = runners_variables() | self.device.environment()
        env["OPENBLAS_NUM_THREADS"] = "1"  # idle threads slow a start, and do not survive a fork
        env.setdefault("PATH", os.defpath)
        env |= project_variables(subject.env, self.root or Path(), env)
        prepend(env, "PATH", map(os.path.dirname, self._pythons(self.root)))
        if self._venv:
            activate(env, self._venv)
        # Without these keys, the root could hide a package that `build` has installed.
        if subject.import_paths or subject.install:
            prepend(env, "PYTHONPATH", self.import_paths)
        if self.device.is_gpu:
            env["NVCC_APPEND_FLAGS"] = f"{env.get('NVCC_APPEND_FLAGS', '')} -lineinfo"
        add_flavour(env, self.extra_env, subject.env)
        return env

    def packages(self) -> dict[str, str]:
        """What the subject can import, besides itself, after `build`. Empty without its release."""
        packages = installed_packages(self.python, self.environment(), self.root)
        release = self.job.options.release
        return packages if release is None or has_release(packages, release) else {}

    def flavoured(self, flavour: str, env: dict[str, str]) -> "Workspace":
        return replace(self, flavour=flavour, extra_env=env)

    def build(self) -> None:
        """Checks out and builds, unless an earlier run did so in the same environment."""
        self._check_device()
        if (folder := self._folder) is None:
            return
        done = folder.with_suffix(".built")
        if self._is_outdated(done):
            remove_if_idle(folder)
        self.held.enter_context(in_use(folder))
        with locked(folder):
            if done.exists() and folder.exists():
                return
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            self._check_out(folder)
            self._install()
            if command := self.config.subject.build:
                ending = self.run_shell(command, self.config.limits.build_seconds)
                _check_build(f"`{command}`", ending)
            self._check_release()
            done.write_text(json.dumps(self._newer_releases()) if self._has_fetched() else "")

    @contextmanager
    def built_alone(self, progress: Progress) -> Iterator[None]:
        """For work outside a run. The device and the checkout are held until the block ends."""
        with holding(self.device, progress, self.cancelled), self.held:
            progress("building", 0, 1)
            self.build()
            progress("building", 1, 1)
            yield

    def run_shell(
        self,
        command: str,
        seconds: float,
        wrapper: Sequence[str] = (),
        folder_limits: Sequence[FolderLimit] = (),
    ) -> Ending:
        return self._run(command, [*wrapper, "/bin/sh", "-c", command], seconds, folder_limits)

    @cached_property
    def _recipe_digest(self) -> str:
        subject, outside = self.config.subject, self.own_python
        tools = describe_machine(self.device)
        recipe = (
            _CHECKOUT_FORMAT,
            skips_large_files(),
            (subject.build, subject.install, subject.import_paths, subject.env),
            # A virtual environment can be made anew in the same place, with another Python.
            (outside, os.path.realpath(outside) if os.path.isabs(outside) else None),
            (self._inherited_packages(), tools.get("compiler"), tools.get("nvcc")),
            (self.job.options.release, self.job.options.pins),
            self.device.target,
        )
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]

    @cached_property
    def _folder(self) -> Path | None:
        """All that is built for it. A built-in subject needs a folder only for a release."""
        if self.root or self.job.options.release is None:
            return self.root
        return (cache_folder("checkouts", "built-in") / self._recipe_digest).resolve()

    @property
    def _venv(self) -> Path | None:
        """In .git, it goes when the checkout goes, and no build takes it for source."""
        if self.root is None:
            return self._folder
        is_needed = self.config.subject.install or self.job.options.release
        return self.root / ".git/venv" if is_needed else None

    def _inherited_packages(self) -> dict[str, str]:
        python = self.own_python
        if python not in self.seen_packages:
            self.seen_packages[python] = installed_packages(python, runners_variables())
        return self.seen_packages[python]

    def _has_fetched(self) -> bool:
        """Whether `install` has added packages, whose versions pip may have been free to choose."""
        if not self.config.subject.install:
            return False
        added = dict(self.packages().items() - self._inherited_packages().items())
        release = self.job.options.release
        return any(release is None or name != release.package for name in added)

    def _is_outdated(self, done: Path) -> bool:
        """A fresh build of another commit would get a newer release, and the blame for it."""
        try:
            known = json.loads(done.read_text())
        except (OSError, ValueError):  # it is not built, or it fetched nothing
            return False
        return not self._newer_releases().items() <= known.items()

    def _newer_releases(self) -> dict[str, str]:
        return newer_releases(self._venv, self.environment()) if self._venv else {}

    def _check_out(self, folder: Path) -> None:
        if self.job.repository is None:
            folder.mkdir()
            return
        pins = {pin.path: pin.commit for pin in self.job.options.pins}
        try:
            check_out(Repository(self.job.repository), self.job.revision, folder, pins)
        except (GitError, OSError) as error:
            problem = " ".join(str(error).split())
            raise UnavailableError(f"the revision cannot be checked out: {problem}") from error

    def _pythons(self, root: Path | None) -> list[str]:
        """Where the interpreter may be. A path in the checkout may be made by the build."""
        name = os.path.expanduser(self.job.options.python or self.config.subject.python or "")
        if not name:
            return [sys.executable]
        if "/" not in name:
            return [shutil.which(name) or name]
        # Not resolved: a virtual environment's interpreter is a link that must be kept.
        folders = filter(None, (root, self.working_clone))
        return list(dict.fromkeys(os.path.join(folder, name) for folder in folders)) or [name]

    def _chosen_python(self) -> str:
        places = self._pythons(self.root)
        return next(filter(os.path.exists, places), places[-1])

    def _install(self) -> None:
        if self._venv is None:
            return
        python, seconds = self._chosen_python(), self.config.limits.build_seconds
        try:
            ending = self._run("venv", [python, MAKE_VENV, str(self._venv)], seconds)
        except OSError as error:
            raise UnavailableError(cannot_start(python, error)) from error
        if ending.trouble:
            reason = " ".join(ending.output.split())[-500:] or ending.trouble
            raise UnavailableError(f"{python} cannot make a virtual environment: {reason}")
        options = []
        if release := self.job.options.release:  # first, so that the project is built against it
            command = pip(self._venv, "install", find_links=release.find_links)
            ending = self._run(release.title, [*command, "--", release.requirement], seconds)
            if ending.trouble:
                raise UnavailableError(f"{release.title} does not install: {_pip_error(ending)}")
            options = [f"--keep={release.requirement}", f"--find-links={release.find_links or ''}"]
        if items := self.config.subject.install:
            ending = self._run("install", [self.python, "-P", _INSTALL, *options, *items], seconds)
            _check_build(f"installing {', '.join(map(repr, items))}", ending)

    def _check_release(self) -> None:
        """Otherwise every release would be judged by the same code."""
        release = self.job.options.release
        if release and not self.packages():
            raise UnavailableError(
                f"the subject does not get {release.title}: `build` has replaced it, "
                "or another copy is on PYTHONPATH"
            )

    def _check_device(self) -> None:
        device, subject = self.device, self.config.subject
        if self.config.has_functions and self.library == ("numpy" if device.is_gpu else "cupy"):
            raise UnavailableError(
                f"the subject takes {self.library} arrays, which {device.name} cannot hold"
            )
        if not (device.target.is_native or subject.reads_arch):
            raise UnavailableError(
                f"the subject does not set reads_arch, so {device.target.compiled_for} is not tried"
            )
        if self.job.subject == OURS and not device.is_gpu and find_compiler() is None:
            raise UnavailableError("no C++ compiler was found: install g++")

    def _run(
        self,
        title: str,
        arguments: Sequence[str],
        seconds: float,
        folder_limits: Sequence[FolderLimit] = (),
    ) -> Ending:
        """Raises UnavailableError if it failed for something that the machine lacks."""
        folder, env = self._folder or Path(), self.environment()
        process = Process(arguments, folder, env, self.memory_bytes, self.cancelled, folder_limits)
        ending = process.finish(seconds)
        self.log.add(title, ending.output)
        lack = ending.trouble and machine_trouble(self, process, ending.overrun, ending.output)
        if lack:
            raise UnavailableError(lack)
        return ending


def cannot_start(program: str, error: OSError) -> str:
    problem = f"cannot start {program}: {error.strerror}"
    if isinstance(error, FileNotFoundError):
        return f"{problem}; create it, or change `python` in copyhunt.toml"
    return problem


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
