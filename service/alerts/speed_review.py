"""Suspects slowdowns in a branch's history. Only a hunt's fresh runs make one an alert."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import exp, log1p

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import is_beyond_drift
from copyhunt.analysis.steps import change_points
from copyhunt.analysis.symptoms import Symptom, is_cured, slowdown
from copyhunt.analysis.timings import may_be_slower, threshold_for
from copyhunt.analysis.verdicts import CONFIDENCE, RoundStats, compare_stats
from copyhunt.model.report import HOST, Metric
from copyhunt.service.alerts.alerts import ACTIVE, mark_fixed
from copyhunt.service.hunts import hunts
from copyhunt.service.projects.ancestry import WHOLE, commits_between, links_down_to
from copyhunt.service.results.package_sets import has_environment_changed
from copyhunt.service.results.reports import TIMED
from copyhunt.service.results.series import Point, points_of, series_along
from copyhunt.service.store.models import Alert, Branch, Hunt, Revision, Run

_SLACK = 2  # points by which the detector may misplace a step
_HUNTS_READ = 500
_LEAST_RISE = 0.25  # of the threshold; a smaller step is not worth a hunt
_LASTING = 0.5  # of a step must be left at the newest point, or it has been undone


@dataclass(frozen=True)
class Suspicion:
    symptom: Symptom
    good: Run
    bad: Run


class SpeedReview:
    """Reads and thinks when it is made. Only `apply` needs a write transaction."""

    def __init__(self, session: Session, branch: Branch, new_runs: list[Run]) -> None:
        run = new_runs[0]
        self._target, self._suite = run.target or "", run.suite
        self._project_id, self._branch = branch.project_id, branch.name
        self._new = {run.id for run in new_runs}
        self._threshold = cache(self._threshold_of)
        self._newest: dict[str, Point] = {}
        self._suspicions: list[Suspicion] = []
        for points in series_along(session, branch.tip, self._target, self._suite):
            self._newest[points[-1].summary.case] = points[-1]
            self._suspicions += self._suspect(points)
        self._reruns = list(self._suspect_rerun(session))

    def apply(self, session: Session) -> None:
        place = {"project_id": self._project_id, "branch": self._branch, "target": self._target}
        slowdowns = select(Alert).filter_by(**place, kind="slowdown")
        for alert in session.scalars(slowdowns.where(ACTIVE)).all():
            if cure := self._cure(session, alert):
                mark_fixed(alert, f"The times are back at {cure.revision.short_name}.")
        if not (self._suspicions or self._reruns):
            return
        expected = session.scalars(slowdowns.filter_by(state="expected")).all()
        earlier = self._earlier_hunts(session)
        fresh = [
            suspicion
            for suspicion in self._suspicions
            if not any(_settles(hunt, suspicion) for hunt in earlier)
            and not any(_precedes(suspicion, alert) for alert in expected)
        ]
        hunted = {suspicion.symptom.key for suspicion in fresh}
        reruns = [suspicion for suspicion in self._reruns if suspicion.symptom.key not in hunted]
        for group in filter(None, (*_overlapping(fresh), reruns)):
            good = session.get_one(Run, min((s.good for s in group), key=_depth).id)
            bad = session.get_one(Run, max((s.bad for s in group), key=_depth).id)
            if commits := commits_between(session, good.revision, bad.revision):
                symptoms = list({s.symptom.key: s.symptom for s in reversed(group)}.values())
                hunts.hunt_after(session, good, bad, self._branch, commits, symptoms)

    def _suspect(self, points: list[Point]) -> Iterator[Suspicion]:
        for metric in points[-1].summary.stats:
            thresholds = [self._threshold(point.run, metric) for point in points]
            stats = [point.summary.stats[metric] for point in points]
            means = [each.mean for each in stats]
            spans = [
                (k - 1, k)
                for k in range(1, len(points))
                if self._new & {points[k - 1].run.id, points[k].run.id}
                and _may_be_slower(stats[k - 1], stats[k], thresholds[k - 1])
            ]
            if means[-1] - min(means) > _least_rise(min(thresholds)):  # the search is slow
                for step in change_points(list(map(exp, means))):
                    if not any(abs(step - last) <= _SLACK for _, last in spans):
                        first, last = step - 1 - _SLACK, step + _SLACK
                        spans.append((max(0, first), min(len(points) - 1, last)))
            for first, last in spans:
                rise, still_left = means[last] - means[first], means[-1] - means[first]
                matters = min(rise, still_left) > _least_rise(thresholds[first])
                if matters and still_left > rise * _LASTING:
                    symptom = slowdown(points[0].summary.case, metric, stats[first], exp(rise))
                    yield Suspicion(symptom, points[first].run, points[last].run)

    def _suspect_rerun(self, session: Session) -> Iterator[Suspicion]:
        """A history has one run of each commit, so it cannot show a commit that became slower."""
        run = next((point.run for point in self._newest.values()), None)
        if run is None or run.id not in self._new:
            return
        alike = select(Run).filter_by(
            revision_id=run.revision_id, target=run.target, suite=run.suite
        )
        query = alike.where(*WHOLE, TIMED, Run.id < run.id).order_by(Run.id.desc())
        if (earlier := session.scalar(query.limit(1))) is None:
            return
        has_changed = has_environment_changed(earlier, run)
        for case, points in points_of(session, [run, earlier], list(self._newest)).items():
            for metric, after in points[-1].summary.stats.items():
                before = points[0].summary.stats[metric]
                threshold = self._threshold(earlier, metric)
                ratio = compare_stats(before, after, threshold, CONFIDENCE).ratio
                if is_beyond_drift(ratio, threshold) or (has_changed and ratio > 1 + threshold):
                    yield Suspicion(slowdown(case, metric, before, ratio), earlier, run)

    def _cure(self, session: Session, alert: Alert) -> Run | None:
        """The newest run, if it is past the alert and has all of its cases back where they were."""
        if alert.hunt is None or alert.hunt.suite != self._suite:
            return None
        newest = None
        for symptom in alert.symptoms:
            point = self._newest.get(symptom.cases[0])
            if point is None or (point.run.brief or {}).get("disturbances"):
                return None
            newest = point.run
            if not is_cured(symptom, point.summary, self._threshold(newest, symptom.metric)):
                return None
        if alert.outside:  # it may be cured with no commit
            return newest if newest and newest.id > alert.outside.fresh_run else None
        is_earlier = newest and links_down_to(session, alert.hunt.bad, newest.revision)
        return None if is_earlier else newest

    def _threshold_of(self, run: Run, metric: Metric) -> float:
        """A change is judged by the thresholds from before it."""
        return threshold_for(run.thresholds, metric, on_host=self._target == HOST.label)

    def _earlier_hunts(self, session: Session) -> list[Hunt]:
        query = select(Hunt).filter_by(branch=self._branch, target=self._target)
        query = query.where(Hunt.bad.has(Revision.project_id == self._project_id))
        return list(session.scalars(query.order_by(Hunt.id.desc()).limit(_HUNTS_READ)))


def _least_rise(threshold: float) -> float:
    """In the logarithm of the time, like the means."""
    return log1p(threshold) * _LEAST_RISE


def _may_be_slower(before: RoundStats, after: RoundStats, threshold: float) -> bool:
    return may_be_slower(compare_stats(before, after, threshold, CONFIDENCE), threshold)


def _settles(hunt: Hunt, suspicion: Suspicion) -> bool:
    """Whether the hunt has made, or is making, a second one needless."""
    key, first, last = suspicion.symptom.key, _depth(suspicion.good), _depth(suspicion.bad)
    if last <= hunt.good.depth or first >= hunt.bad.depth:
        return False
    if all(symptom.key != key for symptom in hunt.symptoms):
        return False
    # After a force push, other commits stand at the same depths.
    if (
        last <= hunt.bad.depth
        and hunt.commits[last - hunt.good.depth] != suspicion.bad.revision.name
    ):
        return False
    covers = hunt.good.depth <= first and last <= hunt.bad.depth
    is_explained = key in hunt.confirmed or bool(hunt.outside and key in hunt.outside.symptoms)
    return covers or hunt.status == "running" or is_explained


def _precedes(suspicion: Suspicion, expected: Alert) -> bool:
    """An expected slowdown starts a new baseline: nothing is compared across it."""
    if expected.hunt is None or _depth(suspicion.good) >= expected.hunt.bad.depth:
        return False
    return any(symptom.key == suspicion.symptom.key for symptom in expected.symptoms)


def _overlapping(suspicions: list[Suspicion]) -> list[list[Suspicion]]:
    groups: list[list[Suspicion]] = []
    for suspicion in sorted(suspicions, key=lambda each: _depth(each.good)):
        if not groups or _depth(suspicion.good) >= max(_depth(each.bad) for each in groups[-1]):
            groups.append([])
        groups[-1].append(suspicion)
    return groups


def _depth(run: Run) -> int:
    return run.revision.depth
