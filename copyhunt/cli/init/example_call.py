"""Reads the user's example call, and has it made in a built checkout, as a run's calls are."""

import ast
import json
import shlex
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from copyhunt.cli.local.subjects import device_for
from copyhunt.cli.output import progress_bars
from copyhunt.config.file import Config
from copyhunt.config.suites import DEFAULT_SUITE
from copyhunt.git import Repository
from copyhunt.model.job import Job
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.workspace.building import built_alone
from copyhunt.runners.workspace.scripts import trace_call
from copyhunt.runners.workspace.scripts.trace_call import (
    ALIASES,
    TORCH_OPS,
    TracedCall,
    dotted_names,
)
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.errors import InputError
from copyhunt.support.plain import from_plain

_EXAMPLE = 'for example, "mylib.norm.layer_norm(torch.randn(4, 64), torch.ones(64), 1e-5)"'
_SECONDS = 600  # the first call may compile the kernel
_SHOWN_CHARACTERS = 2000


@dataclass(frozen=True)
class ExampleCall:
    text: str
    function: str  # with its module in front
    modules: frozenset[str]  # the top-level ones that it names

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            call = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError):
            raise InputError(f"is not a Python expression; {_EXAMPLE}", "call") from None
        if not isinstance(call, ast.Call):
            raise InputError(f"is not a call; {_EXAMPLE}", "call")
        function = ast.unparse(call.func)
        if "." not in function or not all(map(str.isidentifier, function.split("."))):
            raise InputError(f"must start with the function's module and name; {_EXAMPLE}", "call")
        has_stars = any(isinstance(argument, ast.Starred) for argument in call.args)
        if has_stars or any(keyword.arg is None for keyword in call.keywords):
            raise InputError("must give each argument by itself, without * or **", "call")
        names = {name.partition(".")[0] for name in dotted_names(call)}
        return cls(text.strip(), function, frozenset(ALIASES.get(name, name) for name in names))

    @property
    def likely_entry(self) -> str:
        """Enough to find its package. Only an import can tell a module from a class."""
        return ":".join(self.function.removeprefix(TORCH_OPS).rsplit(".", 1))

    def device(self, config: Config, chosen: str | None) -> Device:
        is_numpy = self.modules & {"numpy", "cupy", "torch"} == {"numpy"}
        return device_for(config, chosen or ("host" if is_numpy else None), None)

    def trace(
        self, root: Path, config: Config, device: Device, reference: str | None
    ) -> TracedCall:
        repository = Repository(str(root))
        revision = repository.commit(repository.snapshot() or "HEAD").sha
        job = Job(revision, DEFAULT_SUITE, repository=repository.address)
        workspace = Workspace(job, config, device, threading.Event())
        try:
            with progress_bars() as progress, built_alone(workspace, progress):
                progress("calling", 0, 1)
                return self._trace_in(workspace, reference)
        except (BuildError, UnavailableError) as error:
            raise InputError(f"the project cannot be built: {error}".strip()) from error

    def _trace_in(self, workspace: Workspace, reference: str | None) -> TracedCall:
        with workspace.shared_folder() as folder:
            file = folder / "answer.json"
            command = [workspace.python, trace_call.__file__, file, self.text, reference or ""]
            command += workspace.import_paths
            ending = workspace.run_shell(f"exec {shlex.join(map(str, command))}", _SECONDS)
            if not file.exists():
                problem = f"it {ending.trouble or 'exited'}\n{ending.output[-_SHOWN_CHARACTERS:]}"
                raise InputError(problem.strip(), "call")
            answer = json.loads(file.read_text())
        if "problem" in answer:
            raise InputError(answer["problem"], "call")
        trace: TracedCall = from_plain(TracedCall, answer)
        return trace
