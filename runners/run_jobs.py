"""Carries out jobs: build, check, time, report."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from copyhunt.config.suites import suite_named
from copyhunt.home import cache_folder
from copyhunt.model.job import Against, Job
from copyhunt.model.report import HARNESS_VERSION, TIMING, VALUES, Baseline, Check, Coverage, Report
from copyhunt.reporting.masking import without_secrets
from copyhunt.runners.check_revision import (
    can_share_gpu,
    check_revision,
    may_be_timed,
    start_ahead,
    testables_of,
)
from copyhunt.runners.control import with_control
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.device_lock import holding, timing_lock
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.gpu_sharing import loads_at_once
from copyhunt.runners.machine.gpu_watch import GpuWatch
from copyhunt.runners.progress import Progress, no_progress
from copyhunt.runners.testable import Sampler, Testable
from copyhunt.runners.timing.alternation import alternate, take_rounds
from copyhunt.runners.timing.rounds import Rounds
from copyhunt.runners.tracing.recording import explain_slowdowns
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.cache_limit import in_use, trim_caches
from copyhunt.runners.workspace.job_config import read_config, with_borrowed_config, with_settings
from copyhunt.runners.workspace.job_space import JobSpace
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.workspace import Workspace
from copyhunt.support.threads import side_by_side


@dataclass
class _Run:
    report: Report
    log: RunLog
    samplers: list[Sampler] = field(default_factory=list)
    workspace: Workspace | None = None
    testables: list[Testable] = field(default_factory=list)

    @contextmanager
    def ending_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BuildError as error:
            self.report, self.workspace = replace(self.report, build_error=str(error)), None
        except UnavailableError as error:
            checks = (Check(VALUES, "not_checked", str(error)),)
            self.report, self.workspace = replace(self.report, checks=checks), None


def run_jobs(
    jobs: Sequence[Job],
    device: Device,
    progress: Progress = no_progress,
    cancelled: threading.Event | None = None,
    is_sandboxed: bool = False,
) -> list[Report]:
    """One report for each of one or two jobs. The first of two is the other's baseline."""
    cancelled, head = cancelled or threading.Event(), jobs[-1]
    if len(jobs) == 2:
        against = head.against or Against(jobs[0].revision)
        jobs = [jobs[0], head := replace(head, against=against)]
    with holding(device, progress, cancelled), JobSpace(is_sandboxed=is_sandboxed) as space:
        space.enter_context(in_use(cache_folder()))
        sides = 2 if head.against else 1
        first_rounds = min(_rounds_of(head, device), loads_at_once(device) // sides)

        def built(job: Job, *, timed_only: bool = False) -> _Run:
            run = _build(job, device, cancelled, space, progress, timed_only=timed_only)
            # Only an operator that is alone keeps its processes until its rounds.
            keeps_them = len(run.testables) == 1 and _may_be_timed(run, job)
            start_ahead(run.testables[:2], max(1, first_rounds) if keeps_them else 1)
            return run

        runs = list(map(built, jobs))
        has_own_base = len(runs) == 2
        if head.against and not has_own_base and _may_be_timed(runs[0], head):
            runs.insert(0, built(_baseline_job(head), timed_only=True))
        _check_all(runs, device, progress, cancelled)
        _control(runs[-1], runs[0].report if has_own_base else None, head, progress)
        if has_own_base and runs[0].workspace:  # or its own flaky failure would look fixed
            runs[0].report = with_control(
                runs[0].workspace, runs[0].report, runs[1].report, progress, only_commands=True
            )
        if not (has_own_base or runs[-1].samplers):
            del runs[:-1]
        if head.options.rounds != 0:
            with timing_lock(device, progress, cancelled):
                _time(runs, head, device, progress)
                _explain(runs, head, progress)
    trim_caches()
    reports = (replace(run.report, log=run.log.text) for run in runs[-len(jobs) :])
    return [without_secrets(report, head.repository) for report in reports]


def _baseline_job(job: Job) -> Job:
    base = job.base_job()
    return replace(base, options=replace(base.options, checks=(VALUES,)))


def _rounds_of(job: Job, device: Device) -> int:
    return job.options.rounds or suite_named(job.suite).rounds_on(device.is_gpu)


def _may_be_timed(run: _Run, job: Job) -> bool:
    return job.options.rounds != 0 and any(map(may_be_timed, run.testables))


def _control(head: _Run, base_report: Report | None, job: Job, progress: Progress) -> None:
    """A probe that only times its two sides blames neither for a failure."""
    is_judged = job.options.repeats_failures or (job.against and not job.against.metrics)
    if head.workspace and is_judged:
        head.report = with_control(head.workspace, head.report, base_report, progress)


def _build(
    job: Job,
    device: Device,
    cancelled: threading.Event,
    space: JobSpace,
    progress: Progress,
    *,
    timed_only: bool,
) -> _Run:
    report = Report(job.revision, job.suite, job.seed, device.target, space.machine(device))
    run = _Run(replace(report, harness=HARNESS_VERSION, coverage=Coverage()), RunLog())
    with run.ending_on_failure():
        job = with_borrowed_config(job)
        workspace = Workspace(job, read_config(job), device, cancelled, space, log=run.log)
        run.report = with_settings(run.report, job, workspace.config)
        progress("building", 0, 1)
        try:
            build(workspace)
            run.testables = testables_of(workspace, timed_only=timed_only)
        finally:  # an upgrade may be why it does not build
            run.report = replace(run.report, packages=workspace.packages())
        run.workspace = workspace
        progress("building", 1, 1)
    return run


def _check_all(
    runs: list[_Run], device: Device, progress: Progress, cancelled: threading.Event
) -> None:
    """Two sides are checked at once if no check of theirs needs the GPU to itself."""

    def check(run: _Run) -> None:
        if workspace := run.workspace:
            with run.ending_on_failure():
                checked = check_revision(workspace, run.testables, run.report, progress)
                run.report, run.samplers = checked

    testables = (testable for run in runs for testable in run.testables)
    if loads_at_once(device) > 1 and all(map(can_share_gpu, testables)):
        side_by_side(check, runs, len(runs), cancelled)
    else:
        for run in runs:
            check(run)


def _time(runs: list[_Run], job: Job, device: Device, progress: Progress) -> None:
    watch, start = GpuWatch(device), time.monotonic()
    timed = [run for run in runs if run.samplers]
    sides = [Rounds(run.samplers, watch) for run in timed]
    count = _rounds_of(job, device)
    is_probe = bool(job.against and job.against.metrics)
    if len(sides) == 2 and job.options.rounds is None:
        assert job.against is not None and runs[1].workspace is not None
        alternate(
            sides[0],
            sides[1],
            job.against,
            runs[1].workspace.config.timing,
            progress,
            at_least=0 if is_probe else count,
            on_host=not device.is_gpu,
        )
    elif sides and not (is_probe and len(sides) == 1):
        take_rounds(sides, count, progress)
    progress(TIMING, 1, 1)

    for run, rounds in zip(timed, sides, strict=True):
        run.report = replace(
            run.report,
            environment=run.report.environment | watch.environment(),
            checks=(*run.report.checks, rounds.summary((time.monotonic() - start) / len(sides))),
            timings=rounds.timings(),
            disturbances=rounds.disturbances(),
        )
    if len(runs) == 2:
        base = runs[0].report
        problem = None if base.timings else base.build_error or "none of its cases could be timed"
        runs[1].report = replace(
            runs[1].report, baseline=Baseline(base.revision, base.timings, problem)
        )


def _explain(runs: list[_Run], job: Job, progress: Progress) -> None:
    """After the last round, so that the tracer cannot change a time."""
    base, head = runs[0].workspace, runs[-1].workspace
    if base and head and head.device.is_gpu and (job.against is None or job.against.explains):
        explanations = explain_slowdowns(base, head, runs[-1].report, progress)
        runs[-1].report = replace(runs[-1].report, explanations=explanations)
