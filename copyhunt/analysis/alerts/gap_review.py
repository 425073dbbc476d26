"""Silence must not look like health: what a branch's runs did not look at is an alert."""

from collections.abc import Sequence
from dataclasses import dataclass

from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.snapshot import AlertFacts, Place, RunFacts, WaiverFacts
from copyhunt.analysis.faults import Footprint
from copyhunt.analysis.gaps import dropped_by_choice, gaps_of_run
from copyhunt.analysis.reports import Terms, compare_reports
from copyhunt.model.report import VALUES
from copyhunt.wording import listed

MAX_TITLE = 500


@dataclass(frozen=True)
class GapSnapshot:
    place: Place
    run: RunFacts
    alerts: Sequence[AlertFacts]  # the suite's, in any state
    answerable: Sequence[AlertFacts] = ()  # those that stand, and are not from a later commit
    failure: str | None = None  # why the run has no report
    earlier: RunFacts | None = None
    accepted: tuple[str, ...] = ()
    waivers: Sequence[WaiverFacts] = ()


def dropped_key(suite: str) -> str:
    return f"{suite} dropped"


def review_gaps(snapshot: GapSnapshot) -> Changes:
    run, changes = snapshot.run, Changes()
    gap = snapshot.failure or next(map(str, gaps_of_run(run.evidence)), None)
    if gap and all(alert.state == "fixed" for alert in _own(snapshot, run.suite)):
        changes.raised.append(_alert(snapshot, run.suite, f"could not be checked: {gap}"))
    if snapshot.failure:
        return changes
    is_checked = not gap and run.evidence.report.build_error is None
    for alert in snapshot.answerable:
        if alert.footprint is None and is_checked:
            changes.close(alert, f"Run {run.id} was checked.")
        elif alert.footprint and alert.footprint.all_cases <= run.evidence.ran:
            changes.close(alert, f"Run {run.id} has the cases again.")
    if (cases := _dropped(snapshot)) and not _is_told(snapshot, cases):
        alert = _alert(snapshot, dropped_key(run.suite), f"no longer runs {listed(cases)}")
        alert.footprint = Footprint((), "dropped", {VALUES: cases})
        changes.raised.append(alert)
    return changes


def _dropped(snapshot: GapSnapshot) -> tuple[str, ...]:
    if snapshot.earlier is None:
        return ()
    base, head = snapshot.earlier.evidence, snapshot.run.evidence
    missing = compare_reports(base.report, head.report, Terms(snapshot.accepted)).missing
    gaps = (gap for waiver in snapshot.waivers for gap in waiver.cover.gaps)
    waived = {case for gap in gaps if gap.kind == "dropped" for case in gap.cases}
    return tuple(case for case in dropped_by_choice(missing, head) if case not in waived)


def _is_told(snapshot: GapSnapshot, cases: tuple[str, ...]) -> bool:
    return any(
        (alert.state != "fixed" or alert.commit == snapshot.run.commit)
        and alert.footprint
        and alert.footprint.all_cases.issuperset(cases)
        for alert in _own(snapshot, dropped_key(snapshot.run.suite))
    )


def _own(snapshot: GapSnapshot, key: str) -> list[AlertFacts]:
    return [alert for alert in snapshot.alerts if (alert.place, alert.key) == (snapshot.place, key)]


def _alert(snapshot: GapSnapshot, key: str, trouble: str) -> AlertFacts:
    title = f"{snapshot.run.suite} {trouble}"[:MAX_TITLE]
    return AlertFacts(snapshot.place, "not_checked", key, title, run_id=snapshot.run.id)
