"""The job source that needs no server: this machine's store."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.orm import Session

from copyhunt.model.job import Lease, Stage
from copyhunt.model.report import Report, Target
from copyhunt.runners.worker.job_source import JobSource
from copyhunt.service.jobs.leases import complete, lease, release, renew
from copyhunt.service.results.reports import PackedReport
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Run


class LocalSource(JobSource):
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database, self._lease_seconds = database, lease_seconds
        self._reserved: list[Lease] = []

    def reserve(self, session: Session, run: Run, target: Target, config: str | None) -> Lease:
        """Call it in the transaction that queued the run, so that no runner can take it."""
        held = lease(session, run, target, None, self._lease_seconds)
        self._reserved.append(replace(held, job=replace(held.job, config=config)))
        return self._reserved[-1]

    def claim(self) -> list[Lease]:
        leases, self._reserved = self._reserved, []
        return leases

    def renew(self, leases: Sequence[Lease], stage: Stage) -> bool:
        with self._database.writing() as session:
            runs = _runs_of(session, leases)
            for run in runs:
                renew(session, run, stage, self._lease_seconds)
            return all(run.status != "cancelled" for run in runs)

    def complete(self, leases: Sequence[Lease], reports: Sequence[Report]) -> None:
        with self._database.writing() as session:
            for run, report in zip(_runs_of(session, leases), reports, strict=True):
                complete(session, run, PackedReport.of(report))

    def release(self, leases: Sequence[Lease], reason: str, *, was_stopped: bool) -> None:
        with self._database.writing() as session:
            for run in _runs_of(session, leases):
                release(run, reason)
                # A cancelled probe would end its hunt, which the same command can resume.
                if was_stopped and run.status == "failed" and run.is_local:
                    run.status = "cancelled"


def _runs_of(session: Session, leases: Sequence[Lease]) -> list[Run]:
    return [session.get_one(Run, held.run_id) for held in leases]
