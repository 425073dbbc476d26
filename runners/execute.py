"""Carries out jobs: build, check, time, report."""

import platform
import random
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from copyhunt import __version__
from copyhunt.home import cache_folder
from copyhunt.job import Job
from copyhunt.locks import locked
from copyhunt.report import VALUES, Check, Report
from copyhunt.runners.checks import Progress
from copyhunt.runners.devices import Device
from copyhunt.runners.inspection import Inspection
from copyhunt.runners.lost_support import find_lost_support
from copyhunt.runners.repro import repro_command
from copyhunt.runners.rounds import TIMING, Rounds
from copyhunt.runners.selection import select_cases
from copyhunt.runners.suites import suite_named
from copyhunt.runners.workspace import BuildError, UnavailableError, Workspace, read_config


@dataclass
class _Run:
    report: Report
    rounds: Rounds | None = None


def _no_progress(stage: str, done: int, total: int) -> None:
    pass


def run_jobs(
    jobs: Sequence[Job],
    device: Device,
    progress: Progress = _no_progress,
    cancelled: threading.Event | None = None,
) -> list[Report]:
    """One report for each job. Their rounds alternate, so a drifting machine slows all alike."""
    runs = [_check(job, device, progress, cancelled or threading.Event()) for job in jobs]
    asked = jobs[0].options.rounds
    count = suite_named(jobs[0].suite).rounds_on(device.is_gpu) if asked is None else asked
    timed = [run.rounds for run in runs if run.rounds and count]
    if not timed:
        return [run.report for run in runs]

    with locked(cache_folder("locks") / device.name):  # two runs never time on one device at once
        start = time.monotonic()
        for done in range(count):
            progress(TIMING, done, count)
            for rounds in random.sample(timed, len(timed)):
                rounds.take_one()
        progress(TIMING, count, count)
    for run in runs:
        if run.rounds:
            checks = (
                *run.report.checks,
                run.rounds.summary((time.monotonic() - start) / len(timed)),
            )
            run.report = replace(run.report, checks=checks, timings=run.rounds.timings())
    return [run.report for run in runs]


def _check(job: Job, device: Device, progress: Progress, cancelled: threading.Event) -> _Run:
    report = Report(job.revision, job.suite, job.seed, device.target, _environment(device))
    try:
        workspace = Workspace(job, read_config(job), device, cancelled)
        progress("building", 0, 1)
        workspace.build()
        progress("building", 1, 1)
        cases = select_cases(job, workspace.config, on_gpu=device.is_gpu)
        report = Inspection(workspace, progress).run(report, cases)
    except BuildError as error:
        return _Run(replace(report, build_error=str(error)))
    except UnavailableError as error:
        return _Run(replace(report, checks=(Check(VALUES, "not_checked", str(error)),)))

    lost = find_lost_support(workspace, cases, report.unsupported, progress)
    findings = [*report.findings, *filter(None, [lost])]
    findings = [replace(f, repro=repro_command(job, device.target, f)) for f in findings]
    # An over-read that gives right values can still be timed. A wrong result has no speed.
    failed = {c for f in findings if VALUES in (f.detector, *f.also_detected_by) for c in f.cases}
    sound = set(report.cases) - failed
    timed = [case for case in cases if case.timed and case.name in sound]
    return _Run(
        replace(report, findings=tuple(findings)), Rounds(workspace, timed) if timed else None
    )


def _environment(device: Device) -> dict[str, str]:
    environment = {"copyhunt": __version__, "machine": platform.node()}
    if device.is_gpu:
        environment["driver"] = "CUDA {}.{}".format(*device.driver)
    return environment
