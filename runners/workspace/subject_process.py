"""The runner's end of a conversation with a child process that holds the subject."""

import json
import os
import pickle
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import ml_dtypes
import numpy

import copyhunt
from copyhunt.kernels import CompileError
from copyhunt.model.case import Case
from copyhunt.model.report import Fault, Frame, Kind
from copyhunt.runners.child.protocol import READY, Reply, Request, Setup
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.gpu_sharing import make_room
from copyhunt.runners.machine.process import Overrun, Process, describe_exit
from copyhunt.runners.operators.parts import WithReference
from copyhunt.runners.workspace.machine_trouble import machine_trouble
from copyhunt.runners.workspace.own_code import NOTES_VARIABLE
from copyhunt.runners.workspace.workspace import Workspace, cannot_start
from copyhunt.support.plain import from_plain

_BOOTSTRAP = Path(__file__).parents[1] / "child" / "bootstrap.py"
_OUR_FOLDERS = [str(Path(m.__path__[0]).parent) for m in (copyhunt, numpy, ml_dtypes)]
_PYTHON_FRAME = re.compile(r'File "(.+)", line (\d+) in (.+)')
_MIN_START_SECONDS = 120  # importing PyTorch from a cold disk is slow
_LOAD_FACTOR, _SANITIZER_FACTOR = 3, 4
_COMPILING_FACTOR = 4  # Triton and its like compile anew for many cases


@dataclass(frozen=True)
class Answer(Reply):
    """A reply, or the fault that stands in for one when the child died."""

    died: bool = False
    overrun: Overrun | None = None
    output: str = ""


class SubjectProcess:
    """Starts its process when it is first needed, and again after each death.

    Requests are answered by a fork, so that a death or a `rest` seldom costs another import.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        sanitizer: str | None = None,
        wrapper: Sequence[str] = (),
        harness_code: Path | None = None,
        give_up: Callable[[], bool] = bool,
        before_start: Callable[[], object] = bool,
    ) -> None:
        self.versions: dict[str, str] = {}
        self._workspace = workspace
        self._wrapper = wrapper
        self._give_up = give_up
        self._before_start = before_start
        self._setup = _setup(workspace, sanitizer, harness_code, is_watched=bool(wrapper))
        self._seconds = workspace.config.limits.case_seconds
        if sanitizer:
            self._seconds *= _SANITIZER_FACTOR
        elif isinstance(workspace.operator, WithReference) and workspace.device.is_gpu:
            self._seconds *= _COMPILING_FACTOR
        self._folders = ExitStack()
        # The child only reads it, or writes to a pipe in it, so it can plant no link there.
        self._channel = self._folders.enter_context(workspace.shared_folder(is_writable=False))
        self._notes = self._folders.enter_context(workspace.shared_folder()) / "imports"
        self._process: Process | None = None
        self._is_loaded = False
        self._is_starting = False  # its first request has been sent, and is yet to be answered
        self._is_resting = False  # its fork has done nothing yet, and holds no context
        self._number = READY

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stop()
        self._folders.close()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            os.close(self._wake)
            os.close(self._replies)
        self._process = None
        self._is_loaded = self._is_starting = self._is_resting = False

    def rest(self) -> None:
        """Ends the fork that has been answering. The next request gets a fresh one."""
        with suppress(BuildError, UnavailableError):  # `load` meets that again, and reports it
            self._finish_starting()
        if self._process and not self._is_resting:
            self._send_and_receive(self._process, Request("end"), self._seconds)

    def load_ahead(self) -> None:
        """Returns at once. If the loading fails, `load` meets the same failure and reports it."""
        if self._process is None:
            with suppress(UnavailableError):
                self._start()

    def load(self) -> None:
        """Raises BuildError if the subject cannot be imported, UnavailableError if we cannot."""
        if self._is_loaded:
            return
        self._reach_device()
        self._check_import(self._exchange(Request("load"), self._seconds * _LOAD_FACTOR))
        self._is_loaded = True

    def _check_import(self, answer: Answer) -> None:
        if answer.faults:
            fault = answer.faults[0]
            problem = f"importing {self._setup.operator.entry} failed: {fault.message}\n{fault.log}"
            raise BuildError(problem.rstrip())
        if answer.status != "done":
            raise UnavailableError(answer.reason)

    def ask(
        self, request: Request, extra_seconds: float = 0, *, needs_subject: bool = True
    ) -> Answer:
        try:
            if needs_subject:
                self.load()
            else:
                self._reach_device()
        except (BuildError, UnavailableError) as error:
            return Answer("unavailable", str(error).partition("\n")[0])
        with self._workspace.space.gpu_turns.shared():
            return self._exchange(request, self._seconds * _weight(request.case) + extra_seconds)

    def _reach_device(self) -> None:
        if self._process is None:
            self._start()
        self._finish_starting()
        if self._is_resting:
            make_room(self._workspace.device, self._leave_device)
            self._is_resting = False
        answer = self._exchange(Request("start"), self._start_seconds)
        _check_start(answer)
        self.versions = answer.details

    def _leave_device(self) -> None:
        if not self._is_resting:
            self.stop()

    def _finish_starting(self) -> None:
        """A failed import is tried again once there is a CUDA context, unless it broke a limit."""
        process, request = self._process, Request("import")
        if not (self._is_starting and process):
            return
        self._is_starting = False
        ready = self._answer(process, request, self._start_seconds, READY)
        _check_start(self._explained(process, ready) if ready.died else ready)
        if not self._setup.can_fork:
            return
        answer = self._answer(process, request, self._seconds * _LOAD_FACTOR)
        self._is_resting = self._is_resting or answer.becomes_parent
        if self._process is None:
            self._check_import(self._explained(process, answer))

    @property
    def _start_seconds(self) -> float:
        return max(self._seconds, _MIN_START_SECONDS)

    def _start(self) -> None:
        workspace = self._workspace
        make_room(workspace.device, self._leave_device)
        self._before_start()
        runner_id = None if workspace.space.is_sandboxed else os.getpid()
        (self._channel / "setup").write_bytes(pickle.dumps((self._setup, runner_id), 4))
        for name in ("wake", "replies"):
            (self._channel / name).unlink(missing_ok=True)
            os.mkfifo(self._channel / name)
        command = [*self._wrapper, *child_command(workspace.python)]
        env = workspace.environment() | {NOTES_VARIABLE: str(self._notes)}
        try:
            self._process = workspace.start([*command, "serve", str(self._channel)], env)
        except OSError as error:
            raise UnavailableError(cannot_start(command[0], error)) from error
        # Opened both ways, so that neither blocks nor ends while the child's side is closed.
        self._wake = os.open(self._channel / "wake", os.O_RDWR)
        self._replies = os.open(self._channel / "replies", os.O_RDWR | os.O_NONBLOCK)
        self._unread, self._is_starting = b"", True
        self._send(Request("import" if self._setup.can_fork else "load"))

    def _exchange(self, request: Request, seconds: float) -> Answer:
        process = self._process
        assert process is not None
        return self._explained(process, self._send_and_receive(process, request, seconds))

    def _explained(self, process: Process, answer: Answer) -> Answer:
        """Not held against the subject, if other code ran or if the machine failed it."""
        try:
            self._workspace.own_code.check_imports(self._notes)
        except UnavailableError as error:
            return replace(
                answer, status="unavailable", reason=str(error), faults=(), call_times=()
            )
        failures = [fault for fault in answer.faults if fault.kind in ("crash", "error")]
        text = "\n".join(fault.log for fault in failures)
        if failures and (lack := machine_trouble(self._workspace, process, answer.overrun, text)):
            return replace(answer, status="unavailable", reason=lack, faults=())
        return answer

    def _send(self, request: Request) -> None:
        self._number += 1
        # Through a file: a pipe would block us on a large case if the child were stuck.
        (self._channel / "draft").write_bytes(pickle.dumps((self._number, request), 4))
        (self._channel / "draft").replace(self._channel / "request")
        os.write(self._wake, b"!")

    def _send_and_receive(self, process: Process, request: Request, seconds: float) -> Answer:
        self._send(request)
        return self._answer(process, request, seconds)

    def _answer(
        self, process: Process, request: Request, seconds: float, number: int | None = None
    ) -> Answer:
        message, overrun = self._receive(process, seconds, number)
        if "reply" in message:
            reply = from_plain(Reply, message["reply"])
            if reply.restart:
                self._after_exit(self._receive(process, self._seconds)[0])
            return Answer(**vars(reply), output=self._output_of(process, request))

        code = message.get("exit", process.exit_code)
        how = describe_exit(code or 0)
        if overrun or code is None:
            overrun = overrun or "output"
            how = process.describe(overrun, seconds)
        output = self._output_of(process, request)
        self._after_exit(message)
        frames = _PYTHON_FRAME.findall(output.rpartition("Fatal Python error")[2])
        stack = tuple(Frame(file, int(line), function) for file, line, function in frames[:30])
        kind: Kind = "timeout" if overrun == "time" else "crash"
        fault = Fault(kind, f"the subject {how}", stack=stack, log=output[-20_000:])
        return Answer(faults=(fault,), restart=True, died=True, overrun=overrun, output=output)

    def _output_of(self, process: Process, request: Request) -> str:
        output, tool = process.take_output(), self._setup.sanitizer
        if request.action != "plant":  # our own fault would be taken for the subject's
            self._workspace.log.add(f"the subject, under {tool}" if tool else "the subject", output)
        return output

    def _after_exit(self, message: dict[str, Any]) -> None:
        self._is_loaded, self._is_resting = False, True
        if "exit" not in message:  # else a fresh fork is already waiting
            self.stop()

    def _receive(
        self, process: Process, seconds: float, number: int | None = None
    ) -> tuple[dict[str, Any], Overrun | None]:
        """The reply with that number, by default the latest request's, or the news of an exit."""
        message: dict[str, Any] = {}
        number = self._number if number is None else number

        def has_message() -> bool:
            with suppress(BlockingIOError):
                self._unread += os.read(self._replies, 1 << 20)
            while not message and b"\n" in self._unread:
                line, self._unread = self._unread.split(b"\n", 1)
                with suppress(ValueError):  # cut short by a death
                    if (found := json.loads(line)).get("number", number) == number:
                        message.update(found)
            return bool(message)

        overrun = process.wait(seconds, lambda: has_message() or self._give_up(), self._replies)
        has_message()
        return message, overrun


def _check_start(answer: Answer) -> None:
    if answer.faults or answer.status != "done":
        reason = answer.reason or last_line(answer.output) or answer.faults[0].message
        raise UnavailableError(reason)


def child_command(python: str) -> list[str]:
    """It lacks the last two arguments of child/bootstrap.py."""
    return [python, str(_BOOTSTRAP), *_OUR_FOLDERS]


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:500]


def _setup(
    workspace: Workspace, sanitizer: str | None, harness_code: Path | None, *, is_watched: bool
) -> Setup:
    device = workspace.device
    try:
        harness_code = device.build_harness_kernels() if device.is_gpu else harness_code
    except CompileError as error:
        raise UnavailableError(str(error)) from error
    if harness_code:
        workspace.space.show(harness_code)
    return Setup(
        workspace.operator,
        workspace.library,
        str(workspace.root) if workspace.root else None,
        device.is_gpu,
        str(harness_code) if harness_code else None,
        workspace.memory_bytes,
        sanitizer,
        import_paths=tuple(map(str, workspace.import_paths)),
        is_watched=is_watched,
    )


def _weight(case: Case | None) -> float:
    """How many times the time limit of a small case this one gets."""
    return 1 + case.bytes_moved / 2**28 + len(case.arrays) / 4000 if case else 1
