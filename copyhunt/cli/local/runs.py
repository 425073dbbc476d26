"""Takes runs through the store and the queue on this machine, with no server."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.cli.local.source import LocalSource
from copyhunt.cli.local.subjects import LocalSubject, config_of, device_for
from copyhunt.cli.output import progress_bars
from copyhunt.config.file import Config
from copyhunt.home import user_name
from copyhunt.model.case import Case
from copyhunt.model.job import Against, Job, Lease, Options
from copyhunt.runners.checking.selection import select_commands, selects_any_case
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.worker.worker import Worker
from copyhunt.service.jobs import queue
from copyhunt.service.projects import projects
from copyhunt.service.projects.commit_order import place
from copyhunt.service.projects.revisions import store_version
from copyhunt.service.results.reports import found_cases
from copyhunt.service.settings import read_settings
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Project, Revision, RevisionKind
from copyhunt.support.errors import InputError


class LocalRuns:
    def __init__(self) -> None:
        settings = read_settings()
        self.database = Database(settings.database_url)
        self.source = LocalSource(self.database, settings.lease_seconds)
        self.source.store_waiting_reports()

    def run(
        self,
        subjects: list[LocalSubject],
        suite: str,
        options: Options,
        seed: int | None,
        device_name: str | None,
        arch: str | None,
        accepted: Sequence[str] = (),
    ) -> list[int]:
        """Returns the runs' numbers. The first of two is the base. Bad input stores nothing."""
        seed = queue.default_seed(suite) if seed is None else seed
        first = subjects[0].release
        with self.database.writing() as session:
            revisions = [store_revision(session, subject) for subject in subjects]
            fallback = subjects[0].config or revisions[0].project.config
            configs = [config_of(replace(s, config=fallback).job(suite, options)) for s in subjects]
            device = device_for(configs[-1], device_name, arch)
            held: list[Lease] = []
            base = Against(revisions[0].name, version=first.version if first else None)
            for subject, revision in zip(subjects, revisions, strict=True):
                run = queue.enqueue(
                    session,
                    revision,
                    suite,
                    device.target.label,
                    seed=seed,
                    origin="release" if subject.release else "local",
                    options=replace(options, release=subject.release),
                    against=base if held else None,
                    attempts=1,
                    accepted=accepted,
                    submitted_by=user_name(),
                )
                held.append(self.source.reserve(session, run, device.target, fallback))
            check_cases(held[-1].job, config_of(held[-1].job), device)
        self.carry_out(device)
        return [lease.run_id for lease in held]

    def with_projects_config(self, subject: LocalSubject) -> LocalSubject:
        """A registered project may bring the copyhunt.toml that its repository lacks."""
        with self.database.reading() as session:
            query = select(Project.config).where(Project.repository == subject.repository)
            stored = session.scalar(query.order_by(Project.id)) if subject.repository else None
        return replace(subject, config=subject.config or stored)

    def found_cases(self, subject: LocalSubject) -> tuple[Case, ...]:
        """The smallest cases of the project's earlier findings, which every run repeats."""
        is_its = (Project.repository == subject.repository, Project.subject == subject.built_in)
        with self.database.reading() as session:
            project = session.scalar(select(Project).where(*is_its).order_by(Project.id))
            return found_cases(session, project) if project else ()

    def carry_out(self, device: Device) -> None:
        """Carries out the runs that have been reserved."""
        try:
            with progress_bars() as progress:
                Worker(self.source, device, progress).carry_out(self.source.claim())
        except CancelledError:
            raise KeyboardInterrupt from None


def check_cases(job: Job, config: Config, device: Device) -> None:
    if not job.options.cases or any(select_commands(job, config)):
        return
    if not selects_any_case(job, config, on_gpu=device.is_gpu):
        raise InputError(f"no case of {job.suite} matches {', '.join(job.options.cases)}", "case")


def store_revision(session: Session, subject: LocalSubject) -> Revision:
    if subject.repository is None:
        project = projects.built_in_project(session, subject.built_in or "")
        return store_version(session, project, subject.revision)
    project = projects.local_project(session, subject.repository)
    kind: RevisionKind = "uncommitted" if subject.is_uncommitted else "commit"
    return place(project, subject.revision).store(session, project, kind)
