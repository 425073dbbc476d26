"""Compares two sides on this machine."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from copyhunt.cli.local.runs import LocalRuns
from copyhunt.cli.local.subjects import LocalSubject, device_for, interpreter_of
from copyhunt.model.job import Options
from copyhunt.model.release import PackageRelease
from copyhunt.packages.releases import versions_between
from copyhunt.runners.workspace.built_in import built_in_config
from copyhunt.service.projects.projects import built_in_name, project_named
from copyhunt.service.results.comparisons import RunComparison, compare_revisions, compare_runs
from copyhunt.service.results.run_choice import Side
from copyhunt.service.store.models import Run


@dataclass(frozen=True)
class LocalComparison:
    """Each way of comparing holds the store open while its result is in use."""

    runs: LocalRuns
    suite: str
    seed: int | None
    device_name: str | None
    arch: str | None
    accepted: tuple[str, ...]
    waived: tuple[str, ...]

    @contextmanager
    def of_subjects(
        self, subjects: list[LocalSubject], options: Options
    ) -> Iterator[RunComparison]:
        options = replace(options, waived=self.waived)
        numbers = self.runs.run(
            subjects, self.suite, options, self.seed, self.device_name, self.arch, self.accepted
        )
        with self.runs.database.reading() as session:
            base, head = (session.get_one(Run, number) for number in numbers)
            yield compare_runs(base, head)

    def of_releases(
        self, own: LocalSubject, releases: Sequence[PackageRelease], options: Options
    ) -> AbstractContextManager[RunComparison]:
        own = self.runs.with_projects_config(own)
        ends = dict(zip(("base", "head"), releases, strict=True))
        versions_between(interpreter_of(own.job(self.suite, options)), ends)  # refuses unknown ones
        return self.of_subjects([replace(own, release=release) for release in releases], options)

    @contextmanager
    def of_stored_runs(self, built_in: str, base: str, head: str) -> Iterator[RunComparison]:
        target = device_for(built_in_config(built_in), self.device_name, self.arch).target.label
        with self.runs.database.reading() as session:
            project = project_named(session, built_in_name(built_in))
            sides = Side(project, base), Side(project, head, target)
            yield compare_revisions(session, *sides, self.suite, self.accepted)
