"""A subject at one revision, checked out and built for one device."""

import hashlib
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
from copyhunt.git import GitError, Repository, check_out, skips_large_files
from copyhunt.home import SECRETS, cache_folder
from copyhunt.kernels.host_compiler import find_compiler
from copyhunt.locks import locked
from copyhunt.model.job import Job
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.cgroup import usable_memory_bytes
from copyhunt.runners.machine.device_lock import holding
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Ending, Process
from copyhunt.runners.operators.base import Operator, ScriptSubject
from copyhunt.runners.progress import Progress
from copyhunt.runners.suites import DEFAULT_OPERATOR
from copyhunt.runners.workspace.cache_limit import in_use
from copyhunt.runners.workspace.config import Config
from copyhunt.runners.workspace.machine_trouble import machine_trouble, what_the_machine_lacks
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.sources import Sources
from copyhunt.runners.workspace.subject_environment import (
    activate,
    add_flavour,
    prepend,
    project_variables,
)
from copyhunt.runners.workspace.subjects import OURS

_CHECKOUT_FORMAT = 2  # those of format 1 were not verified, so they may lack files
_MAKE_VENV = str(Path(__file__).parent / "scripts/make_venv.py")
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

    @cached_property
    def root(self) -> Path | None:
        """The checkout. A built-in subject has none."""
        if self.job.repository is None:
            return None
        subject, outside = self.config.subject, self._pythons(None)[-1]
        recipe = (
            _CHECKOUT_FORMAT,
            skips_large_files(),
            (subject.build, subject.install, subject.import_paths, subject.env),
            # A virtual environment can be made anew in the same place, with another Python.
            (outside, os.path.realpath(outside) if os.path.isabs(outside) else None),
            self.device.target,
        )
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]
        name = f"{self.job.revision[:16]}-{self.flavour}-{digest}"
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
        env = {name: value for name, value in os.environ.items() if name not in SECRETS}
        env |= self.device.environment()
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

    def flavoured(self, flavour: str, env: dict[str, str]) -> "Workspace":
        return replace(self, flavour=flavour, extra_env=env)

    def build(self) -> None:
        """Checks out and builds, unless an earlier run did."""
        self._check_device()
        if self.root is None or self.job.repository is None:
            return
        self.held.enter_context(in_use(self.root))
        done = self.root.with_suffix(".built")
        with locked(self.root):
            if done.exists() and self.root.exists():
                return
            done.unlink(missing_ok=True)
            shutil.rmtree(self.root, ignore_errors=True)
            try:
                check_out(Repository(self.job.repository), self.job.revision, self.root)
            except (GitError, OSError) as error:
                problem = " ".join(str(error).split())
                raise UnavailableError(f"the revision cannot be checked out: {problem}") from error
            self._install()
            if command := self.config.subject.build:
                ending = self.run_shell(command, self.config.limits.build_seconds)
                _check_build(f"`{command}`", ending)
            done.touch()

    @contextmanager
    def built_alone(self, progress: Progress) -> Iterator[None]:
        """For work outside a run. The device and the checkout are held until the block ends."""
        with holding(self.device, progress, self.cancelled), self.held:
            progress("building", 0, 1)
            self.build()
            progress("building", 1, 1)
            yield

    def run_shell(self, command: str, seconds: float, wrapper: Sequence[str] = ()) -> Ending:
        return self._run(command, [*wrapper, "/bin/sh", "-c", command], seconds)

    @property
    def _venv(self) -> Path | None:
        """In .git, it goes when the checkout goes, and no build takes it for source."""
        return self.root / ".git/venv" if self.root and self.config.subject.install else None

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
            ending = self._run("venv", [python, _MAKE_VENV, str(self._venv)], seconds)
        except OSError as error:
            raise UnavailableError(cannot_start(python, error)) from error
        if ending.trouble:
            reason = " ".join(ending.output.split())[-500:] or ending.trouble
            raise UnavailableError(f"{python} cannot make a virtual environment: {reason}")
        items = self.config.subject.install
        ending = self._run("install", [self.python, "-P", _INSTALL, *items], seconds)
        _check_build(f"installing {', '.join(map(repr, items))}", ending)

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

    def _run(self, title: str, arguments: Sequence[str], seconds: float) -> Ending:
        """Raises UnavailableError if it failed for something that the machine lacks."""
        folder = self.root or Path()
        process = Process(arguments, folder, self.environment(), self.memory_bytes, self.cancelled)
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


def _check_build(step: str, ending: Ending) -> None:
    if ending.trouble is None:
        return
    if advice := what_the_machine_lacks(ending.output):
        raise UnavailableError(f"{step} failed, because {advice}")
    raise BuildError(f"{step} {ending.trouble}\n{ending.output}")
