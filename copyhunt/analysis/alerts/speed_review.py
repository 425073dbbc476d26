"""Suspects slowdowns in a branch's history. Only a hunt's fresh runs make one an alert."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp, log1p

from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.snapshot import AlertFacts, LineBetween, NewHunt, Place, RunFacts
from copyhunt.analysis.alerts.suspicions import EarlierHunts, Suspicion
from copyhunt.analysis.environments import is_beyond_drift
from copyhunt.analysis.series import Point
from copyhunt.analysis.steps import change_points, possible_steps
from copyhunt.analysis.symptoms import is_cured, slowdown
from copyhunt.analysis.timing_verdicts import CONFIDENCE, RoundStats, compare_stats
from copyhunt.analysis.timings import may_be_slower
from copyhunt.model.report import Metric

_SLACK = 2  # points by which the detector may misplace a step
_LEAST_RISE = 0.25  # of the threshold; a smaller step is not worth a hunt
_LASTING = 0.5  # of a step must be left at the newest point, or it has been undone

Series = list[Point[RunFacts]]  # oldest first


@dataclass(frozen=True)
class SpeedSnapshot:
    place: Place
    new_runs: Collection[int]
    series: Iterable[Series]  # of each case that the newest run has, with a point for each commit
    earlier_hunts: EarlierHunts
    line_between: LineBetween
    alerts: Sequence[AlertFacts] = ()  # the suite's active slowdowns
    # Each case in the newest run and in one that the series lack: an earlier run of its commit, or
    # the last from before a fast-forward took its commit off the branch's line.
    pairs: Iterable[Series] = ()
    is_within: Callable[[RunFacts, str], bool] = lambda run, commit: False  # that commit's history


def review_speed(snapshot: SpeedSnapshot) -> Changes:
    changes, newest = Changes(), {}
    suspicions: list[Suspicion] = []
    for points in snapshot.series:
        newest[points[-1].summary.case] = points[-1]
        for metric in points[-1].summary.stats:
            suspicions += _suspect_in(points, metric, snapshot)
    for alert in snapshot.alerts:
        if cure := _cure(alert, newest, snapshot):
            changes.close(alert, f"The times are back at {cure.short_name}.")
    hunted = {suspicion.symptom.key for suspicion in suspicions}
    of_pairs = (each for pair in snapshot.pairs for each in _suspect_between(pair[0], pair[-1]))
    others = [suspicion for suspicion in of_pairs if suspicion.symptom.key not in hunted]
    for group in filter(None, (*_overlapping(suspicions), others)):
        good, bad = (
            min((s.good for s in group), key=_depth),
            max((s.bad for s in group), key=_depth),
        )
        if commits := snapshot.line_between(good, bad):
            symptoms = tuple({s.symptom.key: s.symptom for s in reversed(group)}.values())
            changes.hunts.append(NewHunt(snapshot.place.branch, good, bad, commits, symptoms))
    return changes


def _suspect_in(points: Series, metric: Metric, snapshot: SpeedSnapshot) -> Iterator[Suspicion]:
    """A change is judged by the thresholds from before it."""
    stats = [point.summary.stats[metric] for point in points]
    means = [each.mean for each in stats]
    thresholds = [point.run.threshold(metric) for point in points]
    if means[-1] - min(means) <= _least_rise(min(thresholds)):
        return
    spans = [
        (k - 1, k)
        for k in range(1, len(points))
        if (points[k - 1].run.id in snapshot.new_runs or points[k].run.id in snapshot.new_runs)
        and _may_be_slower(stats[k - 1], stats[k], thresholds[k - 1])
    ]

    def suspicion_in(first: int, last: int) -> Suspicion | None:
        rise, still_left = means[last] - means[first], means[-1] - means[first]
        matters = min(rise, still_left) > _least_rise(thresholds[first])
        if not (matters and still_left > rise * _LASTING):
            return None
        suspicion = _suspicion(points[first], points[last], metric, exp(rise))
        return None if snapshot.earlier_hunts.settle(suspicion) else suspicion

    def spans_around(steps: Iterable[int]) -> Iterator[tuple[int, int]]:
        for step in steps:
            if not any(abs(step - last) <= _SLACK for _, last in spans):
                yield max(0, step - 1 - _SLACK), min(len(points) - 1, step + _SLACK)

    # The search is slow, so it is left out if no step that it could find would be news.
    if any(suspicion_in(*span) for span in spans_around(possible_steps(len(points)))):
        for span in spans_around(change_points(list(map(exp, means)))):
            spans.append(span)
    yield from filter(None, (suspicion_in(*span) for span in spans))


def _suspect_between(earlier: Point[RunFacts], later: Point[RunFacts]) -> Iterator[Suspicion]:
    """With the same code in the same environment, only more than a machine's drift counts."""
    is_repeat = earlier.run.commit == later.run.commit
    has_changed = not is_repeat or earlier.run.has_other_environment(later.run)
    for metric, after in later.summary.stats.items():
        threshold = earlier.run.threshold(metric)
        ratio = compare_stats(earlier.summary.stats[metric], after, threshold, CONFIDENCE).ratio
        if is_beyond_drift(ratio, threshold) or (has_changed and ratio > 1 + threshold):
            yield _suspicion(earlier, later, metric, ratio)


def _suspicion(
    good: Point[RunFacts], bad: Point[RunFacts], metric: Metric, ratio: float
) -> Suspicion:
    symptom = slowdown(good.summary.case, metric, good.summary.stats[metric], ratio)
    unit = None if good.summary.unit == "s" else good.summary.unit
    return Suspicion(replace(symptom, unit=unit) if unit else symptom, good.run, bad.run)


def _cure(
    alert: AlertFacts, newest: dict[str, Point[RunFacts]], snapshot: SpeedSnapshot
) -> RunFacts | None:
    """The newest run, if it is past the alert and has all of its cases back where they were."""
    run = None
    for symptom in alert.symptoms:
        point = newest.get(symptom.cases[0])
        if point is None or point.run.is_disturbed:
            return None
        run = point.run
        if not is_cured(symptom, point.summary, run.threshold(symptom.metric)):
            return None
    if run is None:
        return None
    if alert.outside:  # it may be cured with no commit
        return run if run.id > alert.outside.fresh_run else None
    return None if snapshot.is_within(run, alert.commit or "") else run


def _least_rise(threshold: float) -> float:
    """In the logarithm of the time, like the means."""
    return log1p(threshold) * _LEAST_RISE


def _may_be_slower(before: RoundStats, after: RoundStats, threshold: float) -> bool:
    return may_be_slower(compare_stats(before, after, threshold, CONFIDENCE), threshold)


def _overlapping(suspicions: list[Suspicion]) -> list[list[Suspicion]]:
    groups: list[list[Suspicion]] = []
    end = 0
    for suspicion in sorted(suspicions, key=lambda each: each.good.depth):
        if not groups or suspicion.good.depth >= end:
            groups.append([])
        groups[-1].append(suspicion)
        end = max(end, suspicion.bad.depth)
    return groups


def _depth(run: RunFacts) -> int:
    return run.depth
