"""One case along a branch, on each target, with what happened on the way."""

from dataclasses import dataclass
from itertools import islice, pairwise
from math import exp

from sqlalchemy.orm import Session

from copyhunt.analysis.environments import Changes, changed_tools
from copyhunt.analysis.steps import change_points
from copyhunt.model.report import Metric
from copyhunt.service.projects.ancestry import WHOLE, main_tip, runs_along
from copyhunt.service.projects.revisions import find_revision
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.series import Point, points_of
from copyhunt.service.store.models import Project, Run
from copyhunt.service.targets import selects


@dataclass(frozen=True)
class Series:
    target: str
    suite: str
    points: list[Point]
    steps: list[int]
    tool_changes: dict[int, dict[str, tuple[str, str]]]  # by point
    package_changes: dict[int, Changes]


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
    """Over the last `limit` measured revisions. On the host, the metric is always the call."""
    tip = (
        find_revision(session, project, revision, "revision")
        if revision
        else main_tip(session, project)
    )
    if tip is None:
        return []
    alike = (*WHOLE, Run.suite == suite) if suite else WHOLE
    lines: dict[tuple[str, str], dict[int, Run]] = {}
    for runs in islice(runs_along(session, tip, *alike, wanted=limit), limit):
        for run in runs:
            lines.setdefault((run.shown_target, run.suite), {}).setdefault(run.revision_id, run)
    every_series = []
    for (label, name), by_revision in sorted(lines.items()):
        runs = list(by_revision.values())
        is_wanted = target is None or selects(target, runs[0].reported_target)
        if is_wanted and (points := points_of(session, runs, [case]).get(case)):
            steps = change_points([exp(point.summary.stats_of(metric).mean) for point in points])
            changes = _tool_changes(points), _package_changes(points)
            every_series.append(Series(label, name, points, steps, *changes))
    return every_series


def _tool_changes(points: list[Point]) -> dict[int, dict[str, tuple[str, str]]]:
    environments = [point.run.summary["environment"] for point in points]
    changes = enumerate((changed_tools(*pair) for pair in pairwise(environments)), start=1)
    return {index: change for index, change in changes if change}


def _package_changes(points: list[Point]) -> dict[int, Changes]:
    changes = enumerate((packages_changed(a.run, b.run) for a, b in pairwise(points)), start=1)
    return {index: change for index, change in changes if change}
