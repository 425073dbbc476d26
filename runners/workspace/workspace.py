"""A subject at one revision, for one device: its folders, its Python and its processes."""

import hashlib
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from copyhunt import kernels
from copyhunt.config.file import Config
from copyhunt.git import Repository, skips_large_files
from copyhunt.home import cache_folder
from copyhunt.model.job import Job
from copyhunt.packages.installed import has_release, installed_packages
from copyhunt.reporting.sources import Sources
from copyhunt.runners.child.protocol import Library
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.cgroup import usable_memory_bytes
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import Ending, FolderLimit, Process
from copyhunt.runners.operators.base import Operator
from copyhunt.runners.operators.copy.operator import Copy
from copyhunt.runners.operators.repro_script import ScriptSubject
from copyhunt.runners.sandbox.bubblewrap import Access
from copyhunt.runners.sandbox.view import View
from copyhunt.runners.workspace.built_in import OURS
from copyhunt.runners.workspace.job_config import content_of
from copyhunt.runners.workspace.job_space import JobSpace
from copyhunt.runners.workspace.machine_trouble import index_trouble, machine_trouble
from copyhunt.runners.workspace.own_code import NOTES_VARIABLE, OwnCode
from copyhunt.runners.workspace.pristine import CACHES, VENV
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.subject_environment import (
    Stage,
    build_settings,
    environment_of,
    project_variables,
)
from copyhunt.support.untrusted_folders import remove

_QUESTION_SECONDS = 300
_NO_SUBJECT = Copy(entry="")  # for a process that only plants a fault


@dataclass(frozen=True)
class Build:
    """What a build found out about its checkout."""

    borrowed: tuple[str, ...] = ()  # folders of git's objects
    native_sources: str = ""  # a digest of the files that a compiler may read
    own_code: OwnCode = field(default_factory=OwnCode)


@dataclass(frozen=True)
class Workspace:
    job: Job
    config: Config
    device: Device
    cancelled: threading.Event
    space: JobSpace = field(default_factory=JobSpace)
    flavour: str = "plain"  # builds of different flavours never share files
    extra_env: dict[str, str] = field(default_factory=dict)
    log: RunLog = field(default_factory=RunLog)
    operator: Operator[Any] = _NO_SUBJECT
    # By folder. Copies of a workspace share it, so that each is made clean only once for them.
    builds: dict[Path, Build] = field(default_factory=dict)
    also_seen: View = field(default_factory=View)  # by its sandbox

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
        places = self.pythons(self.root)
        return next(filter(os.path.exists, places), places[-1])

    @property
    def own_python(self) -> str:
        """The user's interpreter, outside any checkout."""
        return self.pythons(None)[-1]

    @property
    def root(self) -> Path | None:
        """The checkout. A built-in subject has none."""
        return self.folder if self.job.repository else None

    @cached_property
    def folder(self) -> Path:
        """All that is built for it, which no other job uses meanwhile."""
        address, revision = self.job.repository, content_of(self.job, self.job.revision)
        parent = cache_folder("checkouts", Repository(address).key if address else "built-in")
        name = f"{revision[:16] if address else self.job.subject}-{self.flavour}"
        return self.space.claim(parent.resolve() / f"{name}-{self.recipe_digest}")

    @property
    def venv(self) -> Path | None:
        is_needed = self.config.subject.install or self.job.options.release
        return self.folder / VENV if is_needed else None

    @property
    def is_trusted(self) -> bool:
        """Whether other commits may use the caches that its code writes."""
        is_watched = self.job.is_watched and self.job.options.release is None
        return is_watched or not self.space.is_sandboxed

    @cached_property
    def shared_caches(self) -> Path:
        """The project's. A run with no sandbox may be of any commit, so it has its own."""
        project = Repository(self.job.repository).key if self.job.repository else "built-in"
        return cache_folder(
            "shared", f"{project}-{'watched' if self.space.is_sandboxed else 'any'}"
        )

    @property
    def build(self) -> Build:
        return self.builds.get(self.folder, Build())

    @property
    def own_code(self) -> OwnCode:
        return self.build.own_code

    @property
    def tool_pythons(self) -> list[str]:
        """Those beside which a tool may be looked for. A sandbox's code must not supply one."""
        if not self.space.is_sandboxed:
            return [self.python, self.own_python]
        found = self.space.interpreter(self.own_python, self.working_clone)
        return [found.executable] if found else []

    @property
    def view(self) -> View:
        """What a sandbox must see, besides the machine, to run this revision's code."""
        borrowed = map(Path, self.build.borrowed)
        release = self.job.options.release
        wheels = [Path(release.find_links)] if release and release.find_links else []
        own = View((self.folder, *borrowed, *wheels))
        return self.space.interpreters_view(self.own_python, self.working_clone) | own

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

    def environment(self, stage: Stage = "run", caches: Path | None = None) -> dict[str, str]:
        return environment_of(self, stage, caches or self.folder / CACHES)

    def packages(self) -> dict[str, str]:
        """What the subject can import, besides itself, after `build`. Empty without its release."""
        packages = installed_packages(self.python, self.output_of, self.root)
        release = self.job.options.release
        return packages if release is None or has_release(packages, release) else {}

    def inherited_packages(self) -> dict[str, str]:
        python = self.own_python
        if python not in self.space.packages:
            self.space.packages[python] = installed_packages(python, self.output_with_no_checkout)
        return self.space.packages[python]

    def flavoured(self, flavour: str, env: dict[str, str]) -> "Workspace":
        return replace(self, flavour=flavour, extra_env=env)

    @contextmanager
    def shared_folder(self, *, is_writable: bool = True) -> Iterator[Path]:
        """A new folder for the block, which this revision's processes see too."""
        parent = self._shared("writable" if is_writable else "readable")
        folder = Path(tempfile.mkdtemp(dir=parent))
        try:
            yield folder
        finally:
            remove(folder)

    def start(
        self,
        arguments: Sequence[str],
        env: dict[str, str],
        folder_limits: Sequence[FolderLimit] = (),
        *,
        has_network: bool = False,
    ) -> Process:
        """Every process that may run the revision's code starts here."""
        if self.space.is_sandboxed:
            view = self.view | self.also_seen | View((self._shared("readable"),))
            writable = (self.folder, *self._shared("writable").iterdir())
            if self.is_trusted:
                writable += (self.shared_caches,)
            elif has_network:  # a build
                view |= View((self.shared_caches / "ccache",))
            access = Access(view, writable, self.temporary, has_network, self.device.is_gpu)
            arguments, env = self.space.confined(arguments, self.folder, env, access), {}
        return Process(
            arguments, self.folder, env, self.memory_bytes, self.cancelled, folder_limits
        )

    def run(
        self,
        title: str,
        arguments: Sequence[str],
        seconds: float,
        folder_limits: Sequence[FolderLimit] = (),
        stage: Stage = "run",
    ) -> Ending:
        """Raises UnavailableError if the machine failed it, or if it imported other code."""
        with self.shared_folder() as folder:
            env, notes = self.environment(stage), folder / "imports"
            env |= {NOTES_VARIABLE: str(notes)} if stage == "run" else {}
            process = self.start(arguments, env, folder_limits, has_network=stage != "run")
            ending = process.finish(seconds)
            self.log.add(title, ending.output)
            if stage == "run":
                self.own_code.check_imports(notes)
                self.own_code.check_was_guarded(arguments[-1], notes)
            if ending.trouble is None:
                return ending

            def repeat_with(variables: dict[str, str]) -> Ending:
                return self.start(arguments, env | variables, has_network=True).finish(seconds)

            lack = machine_trouble(self, process, ending.overrun, ending.output)
            if lack is None and stage != "run":
                lack = index_trouble(ending.output, repeat_with, folder / "pip")
        if lack:
            raise UnavailableError(lack)
        return ending

    def run_shell(
        self,
        command: str,
        seconds: float,
        wrapper: Sequence[str] = (),
        folder_limits: Sequence[FolderLimit] = (),
        stage: Stage = "run",
    ) -> Ending:
        arguments = [*wrapper, "/bin/sh", "-c", command]
        return self.run(command, arguments, seconds, folder_limits, stage)

    def output_of(
        self, arguments: Sequence[str], stage: Stage = "run", *, has_network: bool = False
    ) -> str:
        """For our own questions, which are not logged. Empty if the program does not start."""
        with suppress(OSError):
            process = self.start(arguments, self.environment(stage), has_network=has_network)
            return process.finish(_QUESTION_SECONDS).output
        return ""

    def output_with_no_checkout(self, arguments: Sequence[str]) -> str:
        env = self.inherited_variables()
        if self.space.is_sandboxed:
            access = Access(self.space.interpreters_view(self.own_python, self.working_clone))
            arguments, env = self.space.confined(arguments, Path("/"), env, access), {}
        with suppress(OSError):
            process = Process(arguments, Path("/"), env, self.memory_bytes, self.cancelled)
            return process.finish(_QUESTION_SECONDS).output
        return ""

    def inherited_variables(self) -> dict[str, str]:
        env = {"PATH": os.defpath} | self.space.variables
        if self.space.is_sandboxed and (
            found := self.space.interpreter(self.own_python, self.working_clone)
        ):
            env["PYTHONUSERBASE"] = found.user_base  # which would follow HOME
        return env

    def _shared(self, mode: str) -> Path:
        return self.space.folder(self.job.revision[:16], mode)

    @property
    def temporary(self) -> Path:
        return self.space.folder(self.job.revision[:16], self.flavour)

    @cached_property
    def recipe_digest(self) -> str:
        subject, outside = self.config.subject, self.own_python
        tools, variables = self.space.machine(self.device), self.space.variables
        recipe = (
            (tools["copyhunt"], self.space.is_sandboxed, skips_large_files()),
            (subject.build, subject.install, subject.import_paths, subject.python),
            (build_settings(variables), project_variables(subject.env, Path("{root}"), variables)),
            # A virtual environment can be made anew in the same place, with another Python.
            (outside, os.path.realpath(outside) if os.path.isabs(outside) else None),
            (self.inherited_packages(), tools.get("compiler"), tools.get("nvcc")),
            (self.job.options.release, self.job.options.pins),
            self.device.target,
        )
        return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def pythons(self, root: Path | None) -> list[str]:
        """Where the interpreter may be. A path in the checkout may be made by the build."""
        name = os.path.expanduser(self.job.options.python or self.config.subject.python or "")
        if not name:
            return [sys.executable]
        if "/" not in name:
            python = shutil.which(name) or name
            # A version manager's script would look for its versions in the hidden home.
            found = self.space.is_sandboxed and self.space.interpreter(python, self.working_clone)
            return [found.executable if found else python]
        # Not resolved: a virtual environment's interpreter is a link that must be kept.
        folders = filter(None, (root, self.working_clone))
        return list(dict.fromkeys(os.path.join(folder, name) for folder in folders)) or [name]


def cannot_start(program: str, error: OSError) -> str:
    problem = f"cannot start {program}: {error.strerror}"
    if isinstance(error, FileNotFoundError):
        return f"{problem}; create it, or change `python` in copyhunt.toml"
    return problem
