"""Takes a hunt through the store on this machine, one probe at a time."""

from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from copyhunt.cli.local.runs import LocalRuns, check_cases, store_revision
from copyhunt.cli.local.subjects import LocalSubject, config_of, device_for, interpreter_of
from copyhunt.cli.output import err, printable
from copyhunt.config.file import Config
from copyhunt.home import cache_folder
from copyhunt.model.job import Options
from copyhunt.model.release import PackageRelease
from copyhunt.runners.machine.devices import Device
from copyhunt.service.hunts.hunt_requests import (
    BisectRange,
    add_hunt,
    releases_to_hunt,
    running_twins,
)
from copyhunt.service.hunts.hunts import advance
from copyhunt.service.hunts.positions import point_at
from copyhunt.service.hunts.suspects import read_suspects
from copyhunt.service.jobs import leases, queue
from copyhunt.service.projects.commit_order import commits_to_bisect
from copyhunt.service.projects.projects import local_project
from copyhunt.service.store.models import Hunt, Project
from copyhunt.support.errors import InputError
from copyhunt.support.locks import locked


@dataclass(frozen=True)
class LocalHunt:
    """Both ways of hunting return the hunt's number once it has ended."""

    runs: LocalRuns
    suite: str
    options: Options
    seed: int | None
    budget: int
    device_name: str | None
    arch: str | None
    seeks_fix: bool

    def through_commits(self, bad: LocalSubject, good: str) -> int:
        if bad.repository is None:
            raise InputError("a hunt needs a git repository", "repo")
        unstored = Project(repository=bad.repository, watched=[])
        placement = commits_to_bisect(unstored, good, bad.revision, either_order=self.seeks_fix)
        with self.runs.database.writing() as session:
            project = local_project(session, bad.repository)
            bad = replace(bad, config=bad.config or project.config)
            span = BisectRange.of_commits(session, project, placement, seeks_fix=self.seeks_fix)
            number, device = self._start(session, span, bad)
        return self._carry_out(number, device, bad)

    def through_releases(self, own: LocalSubject, good: PackageRelease, bad: PackageRelease) -> int:
        own = self.runs.with_projects_config(own)
        python = interpreter_of(own.job(self.suite, self.options))
        versions = releases_to_hunt(python, good, bad, either_order=self.seeks_fix)
        own = replace(own, release=replace(good, version=versions[0]))
        with self.runs.database.writing() as session:
            revision = store_revision(session, own)
            span = BisectRange.of_releases(revision, versions, seeks_fix=self.seeks_fix)
            number, device = self._start(session, span, own)
        return self._carry_out(number, device, own)

    def _start(
        self, session: Session, span: BisectRange, subject: LocalSubject
    ) -> tuple[int, Device]:
        """Or takes up the same hunt, if it was interrupted."""
        config, job = self._config_of(span, subject), subject.job(self.suite, self.options)
        device = device_for(config, self.device_name, self.arch)
        check_cases(job, config, device)
        target = device.target.label
        twins = running_twins(session, span, self.suite, job.options)
        hunt = next((each for each in twins if each.is_local and each.target == target), None)
        if hunt is None or self.seed not in (None, hunt.seed):
            seed = queue.default_seed(self.suite) if self.seed is None else self.seed
            hunt = add_hunt(session, span, self.suite, target, seed, job.options, self.budget)
        hunt.is_local, hunt.budget = True, self.budget
        return hunt.id, device

    def _carry_out(self, number: int, device: Device, subject: LocalSubject) -> int:
        with locked(cache_folder("locks") / f"hunt-{number}"):
            while True:
                read_suspects(self.runs.database, number)
                with self.runs.database.writing() as session:
                    hunt = session.get_one(Hunt, number)
                    for probe in hunt.probes:  # its process was killed
                        leases.release(probe.run, "it was interrupted")
                    if (run := advance(session, hunt)) is None:
                        if hunt.status == "running":  # it waits for git
                            continue
                        return number
                    self.runs.source.reserve(session, run, device.target, subject.config)
                    err.print(printable(_probe_line(hunt)))
                self.runs.carry_out(device)

    def _config_of(self, span: BisectRange, subject: LocalSubject) -> Config:
        bad, good = (replace(subject, revision=end.name) for end in (span.bad, span.good))
        with suppress(InputError):  # a broken copyhunt.toml may be the very thing to hunt
            return config_of(bad.job(self.suite, self.options))
        return config_of(good.job(self.suite, self.options))


def _probe_line(hunt: Hunt) -> str:
    probe = hunt.probes[-1]
    tested = probe.run if hunt.versions else point_at(hunt, probe.question.head).change
    return f"Probe {len(hunt.probes)} ({probe.question.purpose}): {tested.short_name}"
