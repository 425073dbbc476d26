"""A subject at one revision, for one device: its folders, its Python and its environment."""

import hashlib
import os
import shutil
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from copyhunt import kernels
from copyhunt.config.file import Config
from copyhunt.git import Repository, skips_large_files
from copyhunt.home import cache_folder, variables_without_secrets
from copyhunt.model.job import Job
from copyhunt.packages.installed import has_release, installed_packages
from copyhunt.packages.venvs import activate, prepend
from copyhunt.reporting.sources import Sources
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.cgroup import usable_memory_bytes
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Ending, FolderLimit, Process
from copyhunt.runners.machine.toolchain import describe_machine
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.repro_script import ScriptSubject
from copyhunt.runners.workspace.built_in import OUR_COPY, OURS
from copyhunt.runners.workspace.machine_trouble import machine_trouble
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.subject_environment import add_flavour, project_variables

_CHECKOUT_FORMAT = 2  # those of format 1 were not verified, so they may lack files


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
    operator: Operator[Any] = OUR_COPY  # a process that only plants a fault never loads it
    # By interpreter. Copies of a workspace share it, so that a job's folders stay where they are.
    seen_packages: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def library(self) -> Library:
        return self.config.library(on_gpu=self.device.is_gpu)

    @property
    def memory_bytes(self) -> int:
        gib = self.config.limits.memory_gib
        return int(gib * 2**30) if gib else usable_memory_bytes() // 2

    @property
    def python(self) -> str:
        return str(self.venv / "bin/python") if self.venv else self.chosen_python

    @property
    def chosen_python(self) -> str:
        """The interpreter that the job or copyhunt.toml names, from which `venv` is made."""
        places = self._pythons(self.root)
        return next(filter(os.path.exists, places), places[-1])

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

    @cached_property
    def folder(self) -> Path | None:
        """All that is built for it. A built-in subject needs a folder only for a release."""
        if self.root or self.job.options.release is None:
            return self.root
        return (cache_folder("checkouts", "built-in") / self._recipe_digest).resolve()

    @property
    def venv(self) -> Path | None:
        """In .git, it goes when the checkout goes, and no build takes it for source."""
        if self.root is None:
            return self.folder
        is_needed = self.config.subject.install or self.job.options.release
        return self.root / ".git/venv" if is_needed else None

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
            self.operator.entry,
            subject.install,
            subject.import_paths,
            subject.env,
            self.library,
            self.device.is_gpu,
        )

    def environment(self) -> dict[str, str]:
        subject = self.config.subject
        env = variables_without_secrets() | self.device.environment()
        env["OPENBLAS_NUM_THREADS"] = "1"  # idle threads slow a start, and do not survive a fork
        env.setdefault("PATH", os.defpath)
        env |= project_variables(subject.env, self.root or Path(), env)
        prepend(env, "PATH", map(os.path.dirname, self._pythons(self.root)))
        if self.venv:
            activate(env, self.venv)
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

    def inherited_packages(self) -> dict[str, str]:
        python = self.own_python
        if python not in self.seen_packages:
            self.seen_packages[python] = installed_packages(python, variables_without_secrets())
        return self.seen_packages[python]

    def flavoured(self, flavour: str, env: dict[str, str]) -> "Workspace":
        return replace(self, flavour=flavour, extra_env=env)

    def run(
        self,
        title: str,
        arguments: Sequence[str],
        seconds: float,
        folder_limits: Sequence[FolderLimit] = (),
    ) -> Ending:
        """Raises UnavailableError if it failed for something that the machine lacks."""
        folder, env = self.folder or Path(), self.environment()
        process = Process(arguments, folder, env, self.memory_bytes, self.cancelled, folder_limits)
        ending = process.finish(seconds)
        self.log.add(title, ending.output)
        lack = ending.trouble and machine_trouble(self, process, ending.overrun, ending.output)
        if lack:
            raise UnavailableError(lack)
        return ending

    def run_shell(
        self,
        command: str,
        seconds: float,
        wrapper: Sequence[str] = (),
        folder_limits: Sequence[FolderLimit] = (),
    ) -> Ending:
        return self.run(command, [*wrapper, "/bin/sh", "-c", command], seconds, folder_limits)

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
            (self.inherited_packages(), tools.get("compiler"), tools.get("nvcc")),
            (self.job.options.release, self.job.options.pins),
            self.device.target,
        )
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]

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


def cannot_start(program: str, error: OSError) -> str:
    problem = f"cannot start {program}: {error.strerror}"
    if isinstance(error, FileNotFoundError):
        return f"{problem}; create it, or change `python` in copyhunt.toml"
    return problem
