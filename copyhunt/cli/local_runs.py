"""Takes runs through the store and its queue on this machine, with no server."""

from dataclasses import replace

from sqlalchemy.orm import Session

from copyhunt.cli.output import progress_bars
from copyhunt.cli.subjects import LocalSubject, config_of, device_for
from copyhunt.errors import InputError
from copyhunt.job import Job, Lease, Options, Stage
from copyhunt.report import Report
from copyhunt.runners.devices import Device
from copyhunt.runners.execute import run_jobs
from copyhunt.runners.heartbeat import heartbeat
from copyhunt.runners.selection import select_cases
from copyhunt.service import projects, queue
from copyhunt.service.database import Database
from copyhunt.service.models import Revision, Run
from copyhunt.service.revisions import store_commit, store_version
from copyhunt.service.settings import read_settings


class LocalRuns:
    def __init__(self) -> None:
        settings = read_settings()
        self.database = Database(settings.database_url)
        self._lease_seconds = settings.lease_seconds

    def run(
        self,
        subjects: list[LocalSubject],
        suite: str,
        options: Options,
        seed: int | None,
        device_name: str | None,
        arch: str | None,
    ) -> list[int]:
        """Returns the finished runs' numbers. Bad input stores nothing."""
        seed = queue.default_seed(suite) if seed is None else seed
        with self.database.writing() as session:
            revisions = [_store_revision(session, subject) for subject in subjects]
            subjects = [
                replace(subject, config=subject.config or revision.project.config)
                for subject, revision in zip(subjects, revisions, strict=True)
            ]
            configs = [config_of(subject.job(suite)) for subject in subjects]
            device = device_for(configs[-1], device_name, arch)
            # Leased in the same transaction, and with no second attempt, so no runner takes them.
            runs = [
                queue.enqueue(
                    session,
                    revision,
                    suite,
                    device.target.label,
                    seed=seed,
                    options=options,
                    attempts=1,
                )
                for revision in revisions
            ]
            leases = [
                queue.lease(session, run, device.target, None, self._lease_seconds) for run in runs
            ]
            jobs = [
                replace(lease.job, config=s.config)
                for lease, s in zip(leases, subjects, strict=True)
            ]
            if options.cases and not select_cases(jobs[-1], configs[-1], on_gpu=device.is_gpu):
                raise InputError(f"no case of {suite} matches {', '.join(options.cases)}", "case")
        try:
            reports = self._carry_out(leases, jobs, device)
        except BaseException as error:
            self._abandon(leases, error)
            raise
        with self.database.writing() as session:
            for lease, report in zip(leases, reports, strict=True):
                queue.complete(session, session.get_one(Run, lease.run_id), report)
        return [lease.run_id for lease in leases]

    def _carry_out(self, leases: list[Lease], jobs: list[Job], device: Device) -> list[Report]:
        def renew(stage: Stage) -> bool:
            with self.database.writing() as session:
                for lease in leases:
                    queue.renew(session.get_one(Run, lease.run_id), stage, lease.seconds)
            return True

        with progress_bars() as show, heartbeat(renew, self._lease_seconds, show) as (progress, _):
            return run_jobs(jobs, device, progress)

    def _abandon(self, leases: list[Lease], error: BaseException) -> None:
        with self.database.writing() as session:
            for lease in leases:
                run = session.get_one(Run, lease.run_id)
                queue.release(run, f"{type(error).__name__}: {error}".removesuffix(": "))
                if isinstance(error, KeyboardInterrupt):
                    run.status = "cancelled"


def _store_revision(session: Session, subject: LocalSubject) -> Revision:
    if subject.commit is None or subject.repository is None:
        return store_version(
            session, projects.built_in_project(session, subject.built_in or ""), subject.revision
        )
    project = projects.local_project(session, subject.repository)
    return store_commit(
        session, project, subject.commit, "uncommitted" if subject.is_uncommitted else "commit"
    )
