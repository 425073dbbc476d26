"""Tells of the symptoms that a hunt has traced to something outside the repository."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import OutsideCause, SlowedCase
from copyhunt.analysis.symptoms import Symptom, slowdown
from copyhunt.analysis.timings import threshold_for
from copyhunt.service.alerts.alerts import STANDING
from copyhunt.service.alerts.slowdown_alerts import describe_slowdown
from copyhunt.service.results.reports import load_summaries
from copyhunt.service.store.models import Alert, Hunt, Run


def alert_on_outside_cause(session: Session, hunt: Hunt) -> None:
    """A fault has its alert already, which gains the cause. A slowdown gets its alert now."""
    if (cause := hunt.outside) is None or hunt.earlier_run is None:
        return
    own = session.scalars(select(Alert).filter_by(hunt_id=hunt.id)).all()
    if any(alert.outside for alert in own):
        return
    if cause.times:
        _alert_on_times(session, hunt, cause, hunt.earlier_run)
        return
    explained = set(cause.symptoms)
    for alert in own:
        if any(symptom.key in explained for symptom in alert.symptoms):
            alert.outside = cause
            alert.entitle(alert.title)


def _alert_on_times(session: Session, hunt: Hunt, cause: OutsideCause, earlier: Run) -> None:
    """Later nights suspect the same step again, and find cases that moved less."""
    place = {"project_id": hunt.bad.project_id, "branch": hunt.branch, "target": hunt.target}
    standing = session.scalars(select(Alert).filter_by(**place, kind="slowdown").where(STANDING))
    told = {alert: alert.outside for alert in standing if alert.outside}
    times = list(cause.times)
    for old in told.values():
        times = _untold(times, old, cause, earlier)
    if not times:
        return
    symptoms = _symptoms_of(times, earlier)
    for alert, old in told.items():
        if cause.changes and old.changes == cause.changes:
            keys = (*old.symptoms, *(symptom.key for symptom in symptoms))
            alert.outside = replace(old, symptoms=keys, times=(*old.times, *times))
            describe_slowdown(alert, [*alert.symptoms, *symptoms])
            return
    alert = Alert(**place, kind="slowdown", key=f"run {cause.fresh_run}", hunt=hunt)
    alert.run_id, alert.outside = cause.fresh_run, replace(cause, times=tuple(times))
    describe_slowdown(alert, symptoms)
    session.add(alert)


def _untold(
    times: list[SlowedCase], old: OutsideCause, cause: OutsideCause, run: Run
) -> list[SlowedCase]:
    known = {(each.case, each.metric): each for each in reversed(old.times)}
    is_same_cause = bool(cause.changes) and old.changes == cause.changes
    return [
        each
        for each in times
        if (before := known.get((each.case, each.metric))) is None
        or not (is_same_cause or _is_no_worse(each, before, run))
    ]


def _is_no_worse(slowed: SlowedCase, known: SlowedCase, run: Run) -> bool:
    is_rate = slowed.after < slowed.before
    values = (known.after, slowed.after) if is_rate else (slowed.after, known.after)
    threshold = threshold_for(run.thresholds, slowed.metric, on_host=run.reported_target.is_host)
    return values[0] <= values[1] * (1 + threshold)


def _symptoms_of(times: list[SlowedCase], earlier: Run) -> list[Symptom]:
    stats = {summary.case: summary.stats for summary in load_summaries(earlier)}
    return [slowdown(t.case, t.metric, stats[t.case][t.metric], t.ratio) for t in times]
