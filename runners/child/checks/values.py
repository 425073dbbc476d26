"""Runs a case and compares every byte of its memory with the reference."""

import gc
from dataclasses import replace

import numpy as np

from copyhunt.model.case import Array, Case
from copyhunt.model.dtypes import part_dtype, show
from copyhunt.model.layout import ALIGNMENT, Bytes, Layout
from copyhunt.model.report import Fault
from copyhunt.runners.child.arrays import Arguments, NumpyArrays
from copyhunt.runners.child.checks.calls import Calls
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.child.subject import Subject, SubjectError
from copyhunt.runners.child.timer import MOST_CALLS, Work
from copyhunt.runners.operators.base import Outcome, Trial
from copyhunt.runners.operators.canaries import canaries, stray_write
from copyhunt.runners.operators.conversion import on_host
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError
from copyhunt.runners.operators.judging.randomness import ADVICE, generator_states
from copyhunt.runners.operators.parts import HugeTrial

_SECONDS_OF_A_ROUND = 0.1


class CannotCaptureError(NotImplementedError):
    """A failed capture leaves streams in an unknown state, so the process must be replaced."""


class ValueCheck:
    def __init__(self, subject: Subject, memory: Memory, arrays: NumpyArrays) -> None:
        self._subject = subject
        self._memory = memory
        self._arrays = arrays

    def check(self, case: Case, layout: Layout, trial: Trial) -> list[Fault]:
        with self._memory.room_for_image(layout.total) as base:
            for is_prepared in (False, True) if self._subject.can_prepare else (False,):
                if case.call == "repeat":
                    self._call_on_shorter_views(layout, base, trial.before)
                arguments = self._arguments(layout, base)
                work = self._subject.direct(case, arguments)
                if is_prepared:  # over other data: a replay must read its inputs anew
                    self._memory.write(base, canaries(layout.total))
                    work = self._subject.prepared(case, arguments)
                calls = Calls(
                    self._subject, self._memory, self._arrays, layout, base, arguments, work
                )
                if faults := self._faults_of(calls, trial):
                    return faults
        return []

    def plain_call(self, case: Case, image: Bytes) -> Outcome:
        """Its memory is its own, and new memory is zeroed. A judged call reports any error."""
        layout = Layout(case)
        with self._memory.allocate(layout.total) as base:
            self._memory.write(base, image)
            work = self._subject.direct(case, self._arguments(layout, base))
            try:
                with self._arrays.poisoning(byte=0):
                    returned = on_host(self._subject.run(work))
            except SubjectError as error:
                if error.ruined_context:
                    raise
                raise UndefinedCaseError(f"a plain call failed: {error}") from error
            return self._memory.read(base, layout.total), returned

    def _faults_of(self, calls: Calls, trial: Trial) -> list[Fault]:
        case = calls.layout.case
        if case.call == "graph":
            result = self._replay_graph(calls.work, calls.layout, calls.base, trial.before)
            return trial.judge(*calls.outcome_of(result))
        if case.earlier_calls:
            calls.fill(self._subject.operator.decoy_image(case, calls.layout))
            calls.repeat(case.earlier_calls)
        calls.fill(trial.before)
        if faults := trial.judge(*(outcome := calls.judged())):
            return self._with_word_on_randomness(faults, calls, trial, outcome)
        if case.timed and case.call == "once":  # what a round of timing does must be right too
            calls.repeat(MOST_CALLS, _SECONDS_OF_A_ROUND)
            calls.fill(trial.before)
            return trial.judge(*calls.judged())
        return []

    def _with_word_on_randomness(
        self, faults: list[Fault], calls: Calls, trial: Trial, first: Outcome
    ) -> list[Fault]:
        """Raises DeclarationError if the function draws random numbers, which is no fault."""

        def again() -> Outcome:
            calls.fill(trial.before, keeps_workspaces=False)
            return calls.judged()

        wrong, differ = faults[-1], trial.differ
        if not (differ and wrong.kind == "wrong_value" and wrong.element):
            return faults
        states = generator_states()
        # A function may go wrong in its first call alone, so that one cannot show randomness.
        if not (differ(first, second := again()) and differ(second, again())):
            return faults
        if generator_states() != states:
            name = self._subject.operator.name
            raise DeclarationError(f"{name} gives random results: {ADVICE}")
        note = f"; it differs in each call, so there is a race, or it is random: then {ADVICE}"
        return [*faults[:-1], replace(wrong, message=wrong.message + note)]

    def check_huge(self, case: Case, layout: Layout, trial: HugeTrial) -> list[Fault]:
        """Fills and compares on the device, from one period of each buffer."""
        memory, fence = self._memory, canaries(ALIGNMENT)
        periods = {index: trial.periods[index] for index in layout.buffer_of}
        with memory.allocate(layout.total) as base:
            buffers = list(zip(layout.addresses(base), layout.sizes, strict=True))
            fences = [
                edge for start, size in buffers for edge in (start - len(fence), start + size)
            ]
            for buffer, period in zip(buffers, periods.values(), strict=True):
                memory.fill(*buffer, period.before)
            for address in fences:
                memory.write(address, fence)
            # Neighbours' fences can overlap, so they are compared with what was really there.
            fences_before = [memory.read(address, len(fence)) for address in fences]
            arguments = self._arguments(layout, base)
            result = self._subject.run(self._subject.direct(case, arguments))

            for buffer, (index, (_, after)) in zip(buffers, periods.items(), strict=True):
                position = None if after is None else memory.first_difference(*buffer, after)
                if after is not None and position is not None:
                    element = self._element_at(layout.arrays[index], buffer[0], position, after)
                    return [trial.wrong_element(index, *element)]
            for address, was in zip(fences, fences_before, strict=True):
                if (wrong := memory.read(address, len(was)) != was).any():
                    return [stray_write(layout, address - base + int(wrong.argmax()))]
            return trial.judge(arguments, result)

    def _element_at(
        self, array: Array, start: int, position: int, period: Bytes
    ) -> tuple[tuple[int, ...], str, str]:
        """Its index, what it should be, and what it is."""
        offset = position - position % array.itemsize
        wanted, got = (
            show(data[: array.itemsize].view(part_dtype(array.dtype)), array.dtype)
            for data in (
                period[offset % len(period) :],
                self._memory.read(start + offset, array.itemsize),
            )
        )
        at, rest = [0] * len(array.shape), offset // array.itemsize
        for step, axis in sorted(zip(array.steps, range(len(at)), strict=True), reverse=True):
            at[axis], rest = divmod(rest, step)
        return tuple(at), wanted, got

    def _call_on_shorter_views(self, layout: Layout, base: int, image: Bytes) -> None:
        """Leaves a subject that remembers arrays by their addresses with a stale memory."""
        shorter = Layout(layout.case.with_each_array(_halved))
        self._memory.write(base, image)
        arguments = self._arrays.arguments(shorter, layout.addresses(base))
        self._subject.run(self._subject.direct(shorter.case, arguments))

    def _replay_graph(self, work: Work, layout: Layout, base: int, image: Bytes) -> object:
        """Between capture and replay the subject works on other arrays, reusing what it staged."""
        memory, subject = self._memory, self._subject
        results: list[object] = []  # a replay writes to the arrays that the capture returned
        with memory.allocate(layout.total) as second, memory.allocate(layout.total) as third:
            for address in (base, second, third):
                memory.write(address, image)
            others, more = self._arguments(layout, second), self._arguments(layout, third)
            subject.run(
                subject.direct(layout.case, others)
            )  # compiles, which a capture may not allow
            try:
                replay = self._arrays.capture(lambda: results.append(work()))
                memory.synchronize()
            except Exception as error:
                raise CannotCaptureError(f"it cannot be captured in a graph: {error}") from error
            if not np.array_equal(memory.read(base, layout.total), image):
                raise CannotCaptureError(
                    "it does not run on the current stream, so cannot be captured"
                )
            gc.collect()
            longer = [
                a + b if isinstance(a, list) else a for a, b in zip(others, more, strict=True)
            ]
            for arguments in (more, longer):
                subject.run(subject.direct(layout.case, arguments))
            subject.run(replay)
        return results[0]

    def _arguments(self, layout: Layout, base: int) -> Arguments:
        return self._arrays.arguments(layout, layout.addresses(base))


def _halved(array: Array) -> Array:
    return replace(array, shape=tuple(-(-size // 2) for size in array.shape))
