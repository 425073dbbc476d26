"""Runs the base's reference in the base's own checkout, in a process of its own.

The head's process could not import it safely. The two revisions' modules have the same names, and
registering the base's operators with PyTorch would replace the head's.
"""

import importlib
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from copyhunt.config.declaration import Declaration
from copyhunt.model.case import OperatorCase
from copyhunt.runners.operators.declared.reference import Reference
from copyhunt.runners.operators.judging.inputs import Inputs
from copyhunt.runners.operators.judging.results import Results

_OF_THE_PARENT = ("COPYHUNT_CHILD", "COPYHUNT_IMPORT_NOTES")


@dataclass(frozen=True)
class BaseProcess:
    """How to start child/serve_reference.py in the base."""

    revision: str
    command: tuple[str, ...]
    folder: Path
    env: dict[str, str]
    import_paths: tuple[str, ...]
    can_use_gpu: bool


class BasesReference(Reference):
    def __init__(
        self, declaration: Declaration, library: str, texts: Path | None, base: BaseProcess
    ) -> None:
        super().__init__(declaration, library, base.can_use_gpu, texts)
        self._base, self._library, self._texts = base, library, texts

    def load(self) -> None:
        """The head's module of that name is still imported, for what it sets up."""
        for module in self.declaration.check_modules[:1]:
            with suppress(Exception, SystemExit):
                importlib.import_module(module)

    def run_on_device(self, case: OperatorCase, inputs: Inputs, *, is_wide: bool) -> None:
        """Tensors cannot come from another process."""

    def run(self, case: OperatorCase, inputs: Inputs) -> Results:
        results: Results = self._ask("run", case, inputs)
        return results

    def with_own_inputs(self, case: OperatorCase, inputs: Inputs) -> Inputs:
        replaced: Inputs = self._ask("with_own_inputs", case, inputs)
        return replaced

    def objection(
        self, case: OperatorCase, inputs: Inputs, returned: Any, after: list[Any]
    ) -> str | None:
        objection: str | None = self._ask("objection", case, inputs, returned, after)
        return objection

    def way_to_call_the_judge(self, case: OperatorCase, inputs: Inputs) -> tuple[str, list[str]]:
        way: tuple[str, list[str]] = self._ask("way_to_call_the_judge", case, inputs)
        return way

    def _ask(self, method: str, case: OperatorCase, inputs: Inputs, *others: Any) -> Any:
        try:
            self._connection.send((method, case, inputs, others))
            answer = self._connection.recv()
        except (EOFError, OSError):
            self.__dict__.pop("_connection", None)
            raise self.mistake(f"ended its process, in {self._base.revision[:10]}") from None
        if isinstance(answer, Exception):
            raise answer
        value, upstream, self.took_numpy, self.result_fields = answer
        inputs.upstream.update(upstream)
        return value

    @cached_property
    def _connection(self) -> Connection:
        """The process ends when this is closed."""
        base, (ours, theirs) = self._base, Pipe()
        env = base.env | {name: os.environ[name] for name in _OF_THE_PARENT if name in os.environ}
        with theirs:
            command = [*base.command, "serve_reference", str(theirs.fileno())]
            subprocess.Popen(command, cwd=base.folder, env=env, pass_fds=[theirs.fileno()])
        local = Reference(self.declaration, self._library, base.can_use_gpu, self._texts)
        ours.send((local, self._library, base.import_paths))
        return ours
