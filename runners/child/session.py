"""Carries out each kind of request."""

import platform
import sys
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from copyhunt.model.case import Case, OperatorCase
from copyhunt.model.layout import ALIGNMENT, MAX_IMAGE_BYTES, Layout, round_up
from copyhunt.model.report import LEAK, STREAM_ORDER
from copyhunt.runners.child.arrays import Arguments, arrays_for
from copyhunt.runners.child.checks.leaks import LeakCheck
from copyhunt.runners.child.checks.streams import StreamCheck
from copyhunt.runners.child.checks.values import CannotCaptureError, ValueCheck
from copyhunt.runners.child.forking import why_no_forks_after
from copyhunt.runners.child.instrumentation import prepare_cupy, unsanitized_libraries
from copyhunt.runners.child.marked_calls import make_counted_call, make_marked_calls
from copyhunt.runners.child.memory.base import Memory
from copyhunt.runners.child.memory.gpu import GpuMemory
from copyhunt.runners.child.memory.host import HostMemory, available_bytes
from copyhunt.runners.child.new_arrays import SPARE_BYTES, OnNewArrays
from copyhunt.runners.child.protocol import Placement, Reply, Request, Setup
from copyhunt.runners.child.subject import Subject, SubjectError, device_fault
from copyhunt.runners.child.timer import GpuStopwatch, Work, take_samples
from copyhunt.runners.machine import cuda_driver as cuda
from copyhunt.runners.operators.base import Staged, Trial
from copyhunt.runners.operators.canaries import PERIOD, canaries
from copyhunt.runners.operators.conversion import leaves
from copyhunt.runners.operators.errors import DeclarationError, UndefinedCaseError, is_out_of_memory
from copyhunt.runners.operators.parts import (
    Family,
    HugeTrial,
    WithHugeCases,
    WithPlainCalls,
    WithReference,
    may_refuse,
)

_MEASUREMENTS = ("time", "trace", "count")
_CALLING = ("check", "call", LEAK, STREAM_ORDER)
_PLANTED_BUFFER_BYTES = 100
_HUGE_TEMPORARIES = 6  # times its arguments: what a call that allocates may need in all


class Session:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._operator = setup, setup.operator
        self._has_results = isinstance(setup.operator, WithReference)
        self._has_torch_on_gpu = setup.library == "torch" and setup.on_gpu
        self._arrays = arrays_for(setup.library, setup.on_gpu)
        self._expected: tuple[Case, Trial | HugeTrial] | None = None

    def answer(self, request: Request) -> Reply:
        try:
            if request.action == "import":
                return self._import()
            if request.action == "end":
                return Reply(restart=True)
            if request.action == "start":
                return self._started
            if request.action == "load":
                _ = self._started, self._subject
                return Reply()
            if request.action == "plant":
                return self._plant(request.placement)
            if request.action == "list_members":
                assert isinstance(self._operator, Family)
                return Reply(details=self._operator.installed_members())
            if request.action == "list_unsanitized":
                return Reply(reason=", ".join(unsanitized_libraries(self._setup)))
            if request.case is None:
                return (self._leak_check if request.action == LEAK else self._stream_check).plant()
            return self._run_case(request, request.case)
        except SubjectError as error:
            return Reply(faults=(error.fault,), restart=error.ruined_context)
        except NotImplementedError as error:
            reason = next(iter(str(error).splitlines()), "NotImplementedError")[:300]
            return Reply("unsupported", reason, restart=isinstance(error, CannotCaptureError))
        except UndefinedCaseError as error:
            return Reply("skipped", str(error))
        except DeclarationError as error:
            traceback.print_exc()
            # On a GPU the reference may have ruined the context.
            return Reply("unavailable", str(error)[:500], restart=self._setup.on_gpu)
        except Exception as error:
            traceback.print_exc()
            return Reply("unavailable", f"{type(error).__name__}: {error}"[:500], restart=True)

    @cached_property
    def _memory(self) -> Memory:
        harness_code = self._setup.harness_code
        return (
            GpuMemory(harness_code)
            if self._setup.on_gpu and harness_code
            else HostMemory(harness_code)
        )

    def _import(self) -> Reply:
        """If it fails here, with no CUDA context yet, `load` tries again and says why."""
        try:
            problem = why_no_forks_after(lambda: self._imported, on_gpu=self._setup.on_gpu)
        except SubjectError:
            return Reply(restart=True)
        if problem and not self._setup.sanitizer:
            print(f"copyhunt: its import {problem}, so each process has to import it anew")
        return Reply(becomes_parent=not problem)

    @cached_property
    def _imported(self) -> Subject:
        return Subject(self._setup, lambda: self._memory.synchronize())

    @cached_property
    def _subject(self) -> Subject:
        subject = self._imported
        if self._has_torch_on_gpu:  # only now, since a subject may install its own allocator
            _start_torch_on_gpu()
        if isinstance(self._operator, WithPlainCalls):
            self._operator.plain_call = ValueCheck(subject, self._memory, self._arrays).plain_call
        return subject

    @cached_property
    def _stopwatch(self) -> GpuStopwatch | None:
        return GpuStopwatch(self._memory) if isinstance(self._memory, GpuMemory) else None

    @cached_property
    def _leak_check(self) -> LeakCheck:
        return LeakCheck(self._setup, self._memory, self._arrays)

    @cached_property
    def _stream_check(self) -> StreamCheck:
        assert isinstance(self._memory, GpuMemory)
        return StreamCheck(self._memory, self._arrays)

    @cached_property
    def _started(self) -> Reply:
        """Everything that can fail through no fault of the subject's."""
        library = self._setup.library
        self._memory.synchronize()
        if library == "cupy" and self._setup.sanitizer:
            prepare_cupy(self._setup.root)
        if self._has_torch_on_gpu and not sys.modules["torch"].cuda.is_available():
            sys.modules["torch"].cuda.init()  # which says why
        versions = {"python": platform.python_version(), library: sys.modules[library].__version__}
        return Reply(details={name: str(version) for name, version in versions.items()})

    def _plant(self, placement: Placement) -> Reply:
        detector = self._setup.sanitizer
        with self._memory.place(_PLANTED_BUFFER_BYTES, placement) as start:
            outside = start - 1 if placement == "start" else start + _PLANTED_BUFFER_BYTES
            try:
                self._memory.plant(detector, start if detector == "initcheck" else outside)
            except cuda.CudaError as error:
                return Reply(faults=(device_fault(error),), restart=True)
        return Reply()

    def _run_case(self, request: Request, case: Case) -> Reply:
        layout = Layout(case)
        try:
            earlier = case.earlier_case if isinstance(case, OperatorCase) else None
            if earlier and request.action in _CALLING:
                self._call_earlier(earlier)
            if request.action in _MEASUREMENTS:
                return self._time(case, layout, request.action)
            if request.action == "call":
                return self._call(case, layout, request.placement)
            if request.action == LEAK:
                return self._leak_check.check(self._subject, case, layout)
            if request.action == STREAM_ORDER:
                return self._stream_check.check(self._subject, case, layout)
            if request.action == "script_data":
                assert isinstance(self._operator, WithReference) and isinstance(case, OperatorCase)
                _ = self._subject  # whose signature says which arguments go by name
                return Reply(details=self._operator.script_data(case, layout))
            if request.action == "expect":
                self._expected = case, self._trial(case, layout)
                return Reply()
            check = ValueCheck(self._subject, self._memory, self._arrays)
            trial = self._trial(case, layout)
            if isinstance(trial, HugeTrial):
                return self._check_huge(check, case, layout, trial)
            faults = check.check(case, layout, trial)
            if faults:
                return Reply(faults=tuple(faults))
            return Reply(unjudged=trial.unjudged(), summary=trial.summary())
        except (SubjectError, NotImplementedError) as error:
            refused = isinstance(error, NotImplementedError) or error.fault.kind == "error"
            is_timed = request.action in _MEASUREMENTS
            if refused and not is_timed and may_refuse(self._operator, case):
                return Reply()
            raise

    def _trial(self, case: Case, layout: Layout) -> Trial | HugeTrial:
        expected, self._expected = self._expected, None
        if expected and expected[0] == case:
            return expected[1]
        if layout.total > MAX_IMAGE_BYTES:
            assert isinstance(self._operator, WithHugeCases)
            return self._operator.huge_trial(case)
        return self._operator.trial(case, layout)

    def _check_huge(self, check: ValueCheck, case: Case, layout: Layout, trial: HugeTrial) -> Reply:
        needed = layout.total * (_HUGE_TEMPORARIES if self._has_results else 1)
        too_large = Reply("skipped", f"needs {needed / 2**30:.1f} GiB of free memory")
        room = min(self._setup.memory_bytes, available_bytes()) - MAX_IMAGE_BYTES
        if not self._setup.on_gpu and needed > room:
            return too_large
        try:
            faults = check.check_huge(case, layout, trial)
        except MemoryError:
            return too_large
        except SubjectError as error:
            if self._has_results and is_out_of_memory(error.__cause__):
                return replace(too_large, restart=True)
            raise
        # Otherwise the library's pool would keep the results' memory from the next huge case.
        return Reply(faults=tuple(faults), restart=self._has_results)

    def _call(self, case: Case, layout: Layout, placement: Placement) -> Reply:
        subject, image = self._subject, self._operator.initial_image(case, layout)
        alignment = self._operator.alignment
        with self._memory.place_buffers(layout, image, placement, alignment) as addresses:
            work = subject.direct(case, self._arrays.arguments(layout, addresses))
            for _ in range(1 + case.earlier_calls):
                subject.run(work)
            if subject.can_prepare:
                subject.run(subject.prepared(case, self._arrays.arguments(layout, addresses)))
        return Reply()

    def _call_earlier(self, case: OperatorCase) -> None:
        layout = Layout(case)
        with self._memory.room_for_image(layout.total) as base:
            self._memory.write(base, self._operator.initial_image(case, layout))
            arguments = self._arrays.arguments(layout, layout.addresses(base))
            self._subject.run(self._subject.direct(case, arguments))

    def _time(self, case: Case, layout: Layout, action: str) -> Reply:
        rewritten = (layout.arrays[index] for index in layout.with_role("inout"))
        bytes_moved = case.bytes_moved + sum(each.elements * each.itemsize for each in rewritten)
        scratch = (layout.arrays[index] for index in layout.with_role("workspace"))
        bytes_moved -= sum(each.elements * each.itemsize for each in scratch)
        inputs = list(self._operator.timing_inputs(case, layout))

        def fills_at(base: int) -> dict[int, Work]:
            buffers = list(zip(layout.addresses(base), layout.sizes, strict=True))
            return {
                index: partial(self._memory.fill, *buffers[layout.buffer_of[index]], period)
                for index, period in inputs
            }

        def filled_arguments(base: int) -> Arguments:
            for fill in fills_at(base).values():
                fill()
            return self._arrays.arguments(layout, layout.addresses(base))

        is_new = case.call == "new"
        with self._memory.allocate(layout.total + (SPARE_BYTES if is_new else 0)) as base:
            work: Work
            if is_new:
                work = OnNewArrays(
                    base, lambda at: self._subject.direct(case, filled_arguments(at))
                )
                restores = []
            else:
                work = self._subject.prepared(case, filled_arguments(base))
                changing = layout.with_role("inout")
                restores = [fill for index, fill in fills_at(base).items() if index in changing]
            watch = self._stopwatch  # made here, since its failure would not be the subject's
            with self._subject.running():
                if self._has_results:
                    bytes_moved += sum(int(getattr(each, "nbytes", 0)) for each in leaves(work()))
                if isinstance(work, Staged):
                    restores, work = [*restores, work.set_up], work.finish
                if watch and action == "trace":
                    make_marked_calls(watch, work, restores, case.name)
                    return Reply()
                if watch and action == "count":
                    make_counted_call(watch, work, restores)
                    return Reply()
                calls, devices = take_samples(
                    watch, work, restores=restores, can_repeat_freely=bool(watch) and not is_new
                )
        return Reply(
            call_times=calls,
            device_times=devices,
            memcpy_times=self._time_memcpy(bytes_moved),
            bytes_moved=bytes_moved,
        )

    def _time_memcpy(self, bytes_moved: int) -> tuple[float, ...]:
        """One memcpy that reads half of those bytes and writes the other half."""
        memory, half = self._memory, round_up(bytes_moved // 2, ALIGNMENT)
        with suppress(MemoryError), memory.allocate(2 * half or 1) as start:
            memory.fill(start, half, canaries(4 * PERIOD))  # zeros can run faster than real data
            copy = partial(memory.copy, start + half, start, bytes_moved // 2)
            calls, devices = take_samples(self._stopwatch, copy, samples=10)
            return devices or calls
        return ()


def _start_torch_on_gpu() -> None:
    try:
        sys.modules["torch"].cuda.init()
    except RuntimeError as error:
        if "backend" not in str(error):
            raise
        raise DeclarationError(
            "PyTorch is imported before the subject, so it cannot change its allocator's backend: "
            "set PYTORCH_CUDA_ALLOC_CONF in [subject.env]"
        ) from error
