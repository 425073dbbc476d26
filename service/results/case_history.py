"""One case along a branch, on each target, with what happened on the way."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, pairwise
from math import exp

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import Changes, changed_tools
from copyhunt.analysis.series import Point, late_reruns
from copyhunt.analysis.steps import change_points
from copyhunt.model.report import Metric
from copyhunt.service.projects.ancestry import WHOLE, main_tip, runs_along
from copyhunt.service.projects.revisions import find_revision
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.series import series_of
from copyhunt.service.store.models import Project, Result, Run
from copyhunt.service.targets import selects


@dataclass(frozen=True)
class Series:
    """Steps and changes are found along its line, and are named by their places in `points`."""

    target: str
    suite: str
    points: list[Point[Run]]  # one for each run, in the order of commits and then of runs
    reruns: set[int]  # the runs that stand beside the line, as `late_reruns` finds them
    metric: Metric
    is_superseded: bool  # the case has since been defined or timed in another way

    @cached_property
    def line(self) -> list[int]:
        return [k for k, point in enumerate(self.points) if point.run.id not in self.reruns]

    @cached_property
    def steps(self) -> list[int]:
        values = [exp(self.points[k].summary.stats_of(self.metric).mean) for k in self.line]
        return [self.line[step] for step in change_points(values)]

    @cached_property
    def tool_changes(self) -> dict[int, dict[str, tuple[str, str]]]:
        changes = {
            k: changed_tools(before.summary["environment"], after.summary["environment"])
            for k, before, after in self._neighbours
        }
        return {k: change for k, change in changes.items() if change}

    @cached_property
    def package_changes(self) -> dict[int, Changes]:
        changes = {k: packages_changed(before, after) for k, before, after in self._neighbours}
        return {k: change for k, change in changes.items() if change}

    @property
    def _neighbours(self) -> list[tuple[int, Run, Run]]:
        return [(k, self.points[j].run, self.points[k].run) for j, k in pairwise(self.line)]


def case_history(
    session: Session,
    project: Project,
    case: str,
    revision: str | None,
    target: str | None,
    suite: str | None,
    limit: int,
    metric: Metric = "device",
) -> list[Series]:
    """Over the last `limit` revisions that timed it. On the host, the metric is always the call."""
    tip = (
        find_revision(session, project, revision, "revision")
        if revision
        else main_tip(session, project)
    )
    if tip is None:
        return []
    timings = select(Result.id).filter_by(case=case, is_baseline=False)
    alike = [*WHOLE, timings.where(Result.run_id == Run.id).exists()]
    alike += [Run.suite == suite] if suite else []
    lines: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for runs in islice(runs_along(session, tip, *alike, wanted=limit), limit):
        for run in runs:
            lines[run.shown_target, run.suite].append(run)
    every_series = []
    for (label, name), runs in sorted(lines.items()):
        if target is None or selects(target, runs[0].reported_target):
            by_commit = groupby(runs, lambda run: run.revision_id)
            late = late_reruns([run.id for run in own] for _, own in by_commit)
            found = series_of(session, runs, [case], lambda run: run)[case]
            every_series += [
                Series(label, name, points, late, metric, is_superseded=number > 0)
                for number, points in enumerate(found)
            ]
    return sorted(every_series, key=lambda series: series.is_superseded)
