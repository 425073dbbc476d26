"""Carries out a job source's jobs on one device, and keeps their leases alive meanwhile."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from copyhunt.home import secret_values
from copyhunt.model.job import Job, Lease, Stage
from copyhunt.model.report import Report
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.progress import Progress, no_progress
from copyhunt.runners.run_jobs import run_jobs
from copyhunt.runners.worker.api import ServiceAwayError
from copyhunt.runners.worker.job_source import JobSource
from copyhunt.support.masking import masked
from copyhunt.support.threads import repeating

_LONGEST_HEARTBEAT_SECONDS = 2
_MAX_REASON_LENGTH = 2000  # the service refuses more


class Worker:
    def __init__(
        self,
        source: JobSource,
        device: Device,
        progress: Progress = no_progress,
        *,
        is_sandboxed: bool = False,
    ) -> None:
        self.source, self.stopped = source, threading.Event()
        self._device, self._progress, self._is_sandboxed = device, progress, is_sandboxed
        self._cancelled = threading.Event()

    def stop(self) -> None:
        """From another thread. The jobs in hand go back to their source."""
        self.stopped.set()
        self._cancelled.set()

    def carry_out(self, leases: Sequence[Lease]) -> list[Report]:
        """Leaves reports with the source, or gives the jobs back and raises what went wrong."""
        self._cancelled = threading.Event()
        try:
            if self.stopped.is_set():
                raise CancelledError
            with self._heartbeats(leases) as progress:
                reports = self.run([lease.job for lease in leases], progress)
                self.source.complete(leases, reports)  # which may queue behind a fleet's reports
        except ServiceAwayError:  # the report waits on disk, and needs its lease
            raise
        except BaseException as error:
            was_stopped = isinstance(error, CancelledError | KeyboardInterrupt)
            self.source.release(leases, describe_error(error), was_stopped=was_stopped)
            raise
        return reports

    def run(self, jobs: Sequence[Job], progress: Progress) -> list[Report]:
        return run_jobs(jobs, self._device, progress, self._cancelled, self._is_sandboxed)

    @contextmanager
    def _heartbeats(self, leases: Sequence[Lease]) -> Iterator[Progress]:
        """Each heartbeat sends the latest progress. A lost lease cancels the work."""
        stage, is_held = Stage(), True
        interval = min(_LONGEST_HEARTBEAT_SECONDS, leases[0].seconds / 4)

        def progress(name: str, done: int, total: int) -> None:
            nonlocal stage
            stage = Stage(name, done, total)
            self._progress(name, done, total)

        def beat() -> None:
            nonlocal is_held
            if is_held and not self.source.renew(leases, stage):
                is_held = False
                self._cancelled.set()

        with repeating((beat, interval)):
            yield progress


def describe_error(error: BaseException) -> str:
    """Without credentials, since everyone who can read the run sees it."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return masked(text, secret_values())[:_MAX_REASON_LENGTH]
