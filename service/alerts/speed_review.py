"""Suspects slowdowns in a branch's history. Only a hunt's fresh runs make one an alert."""

from collections.abc import Iterable, Iterator
from functools import cache
from math import exp, log1p

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import is_beyond_drift
from copyhunt.analysis.steps import change_points, possible_steps
from copyhunt.analysis.symptoms import is_cured, slowdown
from copyhunt.analysis.timing_verdicts import CONFIDENCE, RoundStats, compare_stats
from copyhunt.analysis.timings import may_be_slower, threshold_for
from copyhunt.model.report import HOST, Metric
from copyhunt.service.alerts.alerts import ACTIVE, mark_fixed
from copyhunt.service.alerts.suspicions import EarlierHunts, Suspicion
from copyhunt.service.hunts import hunts
from copyhunt.service.projects.ancestry import WHOLE, commits_between, links_down_to
from copyhunt.service.results.package_sets import has_environment_changed
from copyhunt.service.results.reports import TIMED
from copyhunt.service.results.series import Point, series_along, series_of
from copyhunt.service.store.models import Alert, Branch, Run

_SLACK = 2  # points by which the detector may misplace a step
_LEAST_RISE = 0.25  # of the threshold; a smaller step is not worth a hunt
_LASTING = 0.5  # of a step must be left at the newest point, or it has been undone


class SpeedReview:
    """Reads and thinks when it is made. Only `apply` changes anything."""

    def __init__(self, session: Session, branch: Branch, new_runs: list[Run]) -> None:
        run = new_runs[0]
        self._target, self._suite = run.target or "", run.suite
        self._project_id, self._branch = branch.project_id, branch.name
        self._new = {run.id for run in new_runs}
        self._threshold = cache(self._threshold_of)
        self._newest: dict[str, Point] = {}
        self._suspicions: list[Suspicion] = []
        earlier = EarlierHunts(session, self._project_id, self._branch, self._target)
        for points in series_along(session, branch.tip, self._target, self._suite):
            self._newest[points[-1].summary.case] = points[-1]
            self._suspicions += self._suspect(points, earlier)
        self._reruns = list(self._suspect_rerun(session))

    def apply(self, session: Session) -> None:
        place = {"project_id": self._project_id, "branch": self._branch, "target": self._target}
        slowdowns = select(Alert).filter_by(**place, kind="slowdown")
        for alert in session.scalars(slowdowns.where(ACTIVE)).all():
            if cure := self._cure(session, alert):
                mark_fixed(alert, f"The times are back at {cure.revision.short_name}.")
        if not (self._suspicions or self._reruns):
            return
        earlier = EarlierHunts(session, self._project_id, self._branch, self._target)
        fresh = [suspicion for suspicion in self._suspicions if not earlier.settle(suspicion)]
        hunted = {suspicion.symptom.key for suspicion in fresh}
        reruns = [suspicion for suspicion in self._reruns if suspicion.symptom.key not in hunted]
        for group in filter(None, (*_overlapping(fresh), reruns)):
            good = session.get_one(Run, min((s.good for s in group), key=_depth).id)
            bad = session.get_one(Run, max((s.bad for s in group), key=_depth).id)
            if commits := commits_between(session, good.revision, bad.revision):
                symptoms = list({s.symptom.key: s.symptom for s in reversed(group)}.values())
                hunts.hunt_after(session, good, bad, self._branch, commits, symptoms)

    def _suspect(self, points: list[Point], earlier: EarlierHunts) -> Iterator[Suspicion]:
        for metric in points[-1].summary.stats:
            yield from self._suspect_in(points, metric, earlier)

    def _suspect_in(
        self, points: list[Point], metric: Metric, earlier: EarlierHunts
    ) -> Iterator[Suspicion]:
        thresholds = [self._threshold(point.run, metric) for point in points]
        stats = [point.summary.stats[metric] for point in points]
        means = [each.mean for each in stats]
        if means[-1] - min(means) <= _least_rise(min(thresholds)):
            return
        spans = [
            (k - 1, k)
            for k in range(1, len(points))
            if self._new & {points[k - 1].run.id, points[k].run.id}
            and _may_be_slower(stats[k - 1], stats[k], thresholds[k - 1])
        ]

        def suspicion_in(first: int, last: int) -> Suspicion | None:
            rise, still_left = means[last] - means[first], means[-1] - means[first]
            matters = min(rise, still_left) > _least_rise(thresholds[first])
            if not (matters and still_left > rise * _LASTING):
                return None
            symptom = slowdown(points[0].summary.case, metric, stats[first], exp(rise))
            suspicion = Suspicion(symptom, points[first].run, points[last].run)
            return None if earlier.settle(suspicion) else suspicion

        def spans_around(steps: Iterable[int]) -> Iterator[tuple[int, int]]:
            for step in steps:
                if not any(abs(step - last) <= _SLACK for _, last in spans):
                    yield max(0, step - 1 - _SLACK), min(len(points) - 1, step + _SLACK)

        # The search is slow, so it is left out if no step that it could find would be news.
        if any(suspicion_in(*span) for span in spans_around(possible_steps(len(points)))):
            for span in spans_around(change_points(list(map(exp, means)))):
                spans.append(span)
        yield from filter(None, (suspicion_in(*span) for span in spans))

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
        for points in series_of(session, [run, earlier]):
            case = points[-1].summary.case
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
            if point is None or point.run.summary["disturbances"]:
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


def _least_rise(threshold: float) -> float:
    """In the logarithm of the time, like the means."""
    return log1p(threshold) * _LEAST_RISE


def _may_be_slower(before: RoundStats, after: RoundStats, threshold: float) -> bool:
    return may_be_slower(compare_stats(before, after, threshold, CONFIDENCE), threshold)


def _overlapping(suspicions: list[Suspicion]) -> list[list[Suspicion]]:
    groups: list[list[Suspicion]] = []
    end = 0
    for suspicion in sorted(suspicions, key=lambda each: _depth(each.good)):
        if not groups or _depth(suspicion.good) >= end:
            groups.append([])
        groups[-1].append(suspicion)
        end = max(end, _depth(suspicion.bad))
    return groups


def _depth(run: Run) -> int:
    return run.revision.depth
