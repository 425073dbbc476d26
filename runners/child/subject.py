"""Loads a subject and calls it, keeping its failures apart from the harness's."""

import importlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from copyhunt.model.case import Case
from copyhunt.model.report import Fault, Frame
from copyhunt.runners.child.arrays import Arguments
from copyhunt.runners.child.import_hints import hint_for
from copyhunt.runners.child.protocol import Setup
from copyhunt.runners.child.timer import Work
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.operators.errors import DeclarationError
from copyhunt.runners.operators.parts import WithReplay


class SubjectError(Exception):
    def __init__(self, fault: Fault, *, ruined_context: bool = False) -> None:
        super().__init__(fault.message)
        self.fault = fault
        self.ruined_context = ruined_context


class Subject:
    def __init__(self, setup: Setup, synchronize: Callable[[], None]) -> None:
        self._synchronize, self.operator = synchronize, setup.operator
        prepare = self.operator.prepare if isinstance(self.operator, WithReplay) else None
        sys.path[:0] = setup.import_paths
        try:
            self._entry = self.operator.load(_resolve)
            self._prepare = _resolve(prepare) if prepare else None
        except ImportError as error:
            traceback.print_exc()  # for the run's log
            problem = _fault_from(error).message.replace(f"{setup.root}/", "")
            message = f"{problem}; {hint_for(error, setup)}"
            raise SubjectError(Fault("error", message)) from error
        except BaseException as error:
            raise SubjectError(_fault_from(error)) from error

    @property
    def can_prepare(self) -> bool:
        return self._prepare is not None

    def direct(self, case: Case, arguments: Arguments) -> Work:
        return self.operator.work(case, self._entry, arguments)

    def prepared(self, case: Case, arguments: Arguments) -> Work:
        """The subject's own replay if it offers one, else a plain call."""
        if self._prepare is None:
            return self.direct(case, arguments)
        with self.running():
            return self._prepare(*arguments)  # type: ignore[no-any-return]

    def run(self, work: Work) -> object:
        with self.running():
            return work()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Whatever goes wrong in here, or on the device as a result, is the subject's doing."""
        self._synchronize()
        try:
            try:
                yield
            finally:
                self._finish()
        except (NotImplementedError, SubjectError, DeclarationError):
            raise
        except BaseException as error:  # sys.exit too
            raise SubjectError(_fault_from(error)) from error

    def _finish(self) -> None:
        try:
            self._synchronize()
        except cuda.CudaError as error:
            raise SubjectError(device_fault(error), ruined_context=True) from error


def device_fault(error: cuda.CudaError) -> Fault:
    if error.code == cuda.ILLEGAL_ADDRESS:
        return Fault("illegal_access", "a kernel touched unmapped memory", log=str(error))
    if error.code == cuda.MISALIGNED_ADDRESS:
        return Fault("misaligned", "a kernel used a misaligned address", log=str(error))
    return Fault("crash", f"a kernel failed: {error}", log=str(error))


def _resolve(name: str) -> Callable[..., Any]:
    module = importlib.import_module(name.partition(":")[0])
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(name)
    except AttributeError as error:
        raise ImportError(str(error), name=module.__name__) from error
    if not callable(function):
        raise TypeError(f"{name} is not callable")
    return function


def _fault_from(error: BaseException) -> Fault:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    stack = tuple(Frame(frame.filename, frame.lineno, frame.name) for frame in frames)
    summary = next(iter(str(error).strip().splitlines()), "")
    log = "".join(traceback.format_exception(error))
    return Fault(
        "error", f"{type(error).__name__}: {summary}"[:500], stack=stack[:30], log=log[-20_000:]
    )
