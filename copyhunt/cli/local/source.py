"""The job source that needs no server: this machine's store."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy.orm import Session

from copyhunt.cli.output import err, printable
from copyhunt.home import private_folder
from copyhunt.model.job import Lease, Stage
from copyhunt.model.report import Report, Target
from copyhunt.runners.worker.job_source import JobSource
from copyhunt.runners.worker.spool import set_aside, write_report_file
from copyhunt.service.jobs.leases import complete, lease, release, renew
from copyhunt.service.results.reports import PackedReport
from copyhunt.service.store.database import Database
from copyhunt.service.store.health import StoreError
from copyhunt.service.store.models import Run, numbered
from copyhunt.support.errors import MachineError
from copyhunt.support.plain import from_plain

_RETRY_SECONDS = 1


class UnstoredError(MachineError):
    """The work is done, but the store did not take its reports."""

    def __init__(self, message: str, reports: list[Report]) -> None:
        super().__init__(message)
        self.reports = reports


class LocalSource(JobSource):
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._reserved: list[Lease] = []
        store = hashlib.sha256(str(database.engine.url).encode()).hexdigest()[:16]
        self._spool = private_folder("spool") / f"local-{store}"

    def reserve(self, session: Session, run: Run, target: Target, config: str | None) -> Lease:
        """Call it in the transaction that queued the run, so that no runner can take it."""
        held = lease(session, run, target, None, self._lease_seconds)
        self._reserved.append(replace(held, job=replace(held.job, config=config)))
        return self._reserved[-1]

    def claim(self) -> list[Lease]:
        leases, self._reserved = self._reserved, []
        return leases

    def renew(self, leases: Sequence[Lease], stage: Stage) -> bool:
        with suppress(StoreError), self._database.writing() as session:
            runs = _runs_of(session, leases)
            for run in runs:
                renew(session, run, stage, self._lease_seconds)
            return all(run.status != "cancelled" for run in runs)
        return True

    def complete(self, leases: Sequence[Lease], reports: Sequence[Report]) -> None:
        """If the store is away, the reports wait on disk while it gets a lease's time to return."""
        by_run = {held.run_id: report for held, report in zip(leases, reports, strict=True)}
        try:
            self._store(by_run)
        except StoreError as error:
            self._keep_and_retry(by_run, error)

    def release(self, leases: Sequence[Lease], reason: str, *, was_stopped: bool) -> None:
        with suppress(StoreError), self._database.writing() as session:
            for run in _runs_of(session, leases):
                release(run, reason)
                # A cancelled probe would end its hunt, which the same command can resume.
                if was_stopped and run.status == "failed" and run.is_local:
                    run.status = "cancelled"

    def store_waiting_reports(self) -> None:
        """Those that an earlier command had to leave on disk."""
        for path in sorted(self._spool.glob("*.json")):
            with suppress(FileNotFoundError):  # another command was quicker
                try:
                    report = from_plain(Report, json.loads(path.read_bytes())["report"])
                    self._store({int(path.stem): report})
                except ValueError as error:
                    set_aside(path)
                    err.print(printable(f"{path.name} was set aside in spool/refused: {error}"))
                else:
                    path.unlink()
                    err.print(f"Stored run {path.stem}, which had waited on disk.")

    def _store(self, reports: Mapping[int, Report]) -> None:
        packed = {number: PackedReport.of(report) for number, report in reports.items()}
        with self._database.writing() as session:
            for number, report in packed.items():
                complete(session, numbered(session, Run, number), report)

    def _keep_and_retry(self, reports: Mapping[int, Report], error: StoreError) -> None:
        paths = {number: self._spool / f"{number}.json" for number in reports}
        fate = f"the result waits in {self._spool} for the next run, compare or hunt to store it"
        try:
            self._spool.mkdir(parents=True, exist_ok=True)
            for number, report in reports.items():
                write_report_file(paths[number], report)
        except (MachineError, OSError):
            fate = "nor could the result be kept on disk"
        if not error.is_out_of_space:
            err.print(f"Waiting up to {self._lease_seconds:g} s for the store, which is away...")
            deadline = time.monotonic() + self._lease_seconds
            while time.monotonic() < deadline:
                time.sleep(_RETRY_SECONDS)
                with suppress(StoreError):
                    self._store(reports)
                    for path in paths.values():
                        path.unlink(missing_ok=True)
                    return
        raise UnstoredError(f"{error}; {fate}", list(reports.values())) from error


def _runs_of(session: Session, leases: Sequence[Lease]) -> list[Run]:
    return [session.get_one(Run, held.run_id) for held in leases]
