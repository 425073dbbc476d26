"""What the workspaces of one job share: its folders, its locks and its sandbox."""

import os
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path

import copyhunt
from copyhunt.home import temporary_folder, variables_without_secrets
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.gpu_sharing import GpuTurns
from copyhunt.runners.machine.supervisor import held_by_supervisors
from copyhunt.runners.machine.toolchain import describe_machine
from copyhunt.runners.sandbox.bubblewrap import Access, confined
from copyhunt.runners.sandbox.interpreters import Interpreter, describe_interpreter
from copyhunt.runners.sandbox.variables import passed_variables
from copyhunt.runners.sandbox.view import View, machine_view
from copyhunt.runners.workspace.cache_limit import use_mark
from copyhunt.support.locks import try_lock
from copyhunt.support.untrusted_folders import remove


class JobSpace(ExitStack):
    """The job's checkouts are its alone until it leaves this."""

    def __init__(self, *, is_sandboxed: bool = False) -> None:
        super().__init__()
        self.is_sandboxed = is_sandboxed
        self.variables = passed_variables() if is_sandboxed else variables_without_secrets()
        self.packages: dict[str, dict[str, str]] = {}  # by interpreter
        self.lacks_bytecode: dict[str, bool] = {}  # likewise
        self.gpu_turns = GpuTurns()
        self.checking_memory = threading.Lock()  # dozens of busy contexts bring a GPU to a crawl
        self.building = threading.Lock()  # two operators may need their parent commit at once
        self._mutex = threading.RLock()  # checks run side by side
        self._claimed: dict[Path, Path] = {}
        self._interpreters: dict[str, Interpreter | None] = {}
        self._machine: dict[str, str] = {}
        self._tools: set[Path] = set()
        self._root: Path | None = None

    def claim(self, stem: Path) -> Path:
        """The first of its numbered folders that no other job holds. A build cannot be moved."""
        with self._mutex:
            numbers = count()
            while stem not in self._claimed:
                folder = stem.with_name(f"{stem.name}-{next(numbers)}")
                mark = self.enter_context(use_mark(folder).open("a"))
                if try_lock(mark.fileno()):
                    self.enter_context(held_by_supervisors(mark.fileno()))
                    os.utime(mark.fileno())
                    self._claimed[stem] = folder
            return self._claimed[stem]

    def folder(self, *names: str) -> Path:
        """One that is deleted at the end of the job."""
        with self._mutex:
            if self._root is None:
                self._root = Path(tempfile.mkdtemp(prefix="", dir=temporary_folder())).resolve()
                self.callback(remove, self._root)
        path = self._root.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def show(self, *tools: Path) -> None:
        """Lets the job's sandboxes read these. No project may have had a say in them."""
        with self._mutex:
            self._tools = self._tools.union(tools)

    def machine(self, device: Device) -> dict[str, str]:
        with self._mutex:
            self._machine = self._machine or describe_machine(device)
            return self._machine

    def interpreter(self, python: str, clone: Path | None) -> Interpreter | None:
        with self._mutex:
            if python not in self._interpreters:
                self._interpreters[python] = describe_interpreter(python, clone)
            return self._interpreters[python]

    def confined(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str], access: Access
    ) -> list[str]:
        view = self._common_view | View(tuple(self._tools)) | access.view
        return confined(command, cwd, env, replace(access, view=view), self.folder("private"))

    def interpreters_view(self, python: str, clone: Path | None) -> View:
        """Ours is there too, since it lends the subject NumPy and plants faults."""
        view = View(hidden=(clone,) if clone else ())
        for each in (sys.executable, python):
            if interpreter := self.interpreter(each, clone):
                view |= interpreter.view
        return view

    @cached_property
    def _common_view(self) -> View:
        ours = Path(copyhunt.__file__).parent
        links = (path for path in ours.iterdir() if path.is_symlink())  # as in a clone of copyhunt
        return machine_view(self.variables) | View((ours, *links))
