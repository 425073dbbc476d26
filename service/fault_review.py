"""Brings a branch's alerts on findings and builds into line with its runs.

It reads the branch from its tip down, so the order in which results arrived does not matter.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.reports import compare_reports
from copyhunt.analysis.support import SUPPORT
from copyhunt.analysis.symptoms import BROKEN_BUILD, Symptom, is_shown, symptom_of
from copyhunt.plain import to_plain
from copyhunt.report import BLOCKED
from copyhunt.service.alerts import STANDING, mark_fixed, raise_once, suppressed_keys
from copyhunt.service.ancestry import WHOLE, commits_between, links_down_to, runs_along
from copyhunt.service.hunts import hunt_after
from copyhunt.service.models import Alert, Branch, Run
from copyhunt.service.reports import load_outline

_REVISIONS_READ, _RUNS_READ = 100, 10  # of a branch, and of one revision


def review_checks(session: Session, branch: Branch, run: Run) -> None:
    """Silence must not look like health: a run that could not be checked is an alert."""
    target = run.shown_target
    place = {"project_id": branch.project_id, "branch": branch.name, "target": target}
    gaps = (
        load_outline(run).gaps if run.status == "done" else [run.error or "no runner finished it"]
    )
    if gaps := [gap for gap in gaps if not (run.outcome == "faults" and BLOCKED in gap)]:
        title = f"{run.suite} could not be checked: {gaps[0]}"[:500]
        alert = Alert(**place, kind="not_checked", key=run.suite, title=title, run=run)
        raise_once(session, alert)
    elif run.outcome != "build_failed":
        query = select(Alert).filter_by(
            project_id=branch.project_id, branch=branch.name, key=run.suite
        )
        names = (target, run.requested_target or "any runner")
        for alert in session.scalars(query.where(STANDING, Alert.target.in_(names))).all():
            first = alert.run.revision if alert.run else run.revision
            if first is run.revision or not links_down_to(session, first, run.revision):
                mark_fixed(alert, f"Run {run.id} was checked.")


class FaultReview:
    def __init__(self, session: Session, branch: Branch, run: Run) -> None:
        self._session, self._branch, self._suite = session, branch, run.suite
        self._place = {"project_id": branch.project_id, "branch": branch.name, "target": run.target}
        alike = (*WHOLE, Run.target == run.target, Run.origin != "import")
        self._unread = islice(runs_along(session, branch.tip, *alike), _REVISIONS_READ)
        self._read: list[list[Run]] = []
        self._report = cache(load_outline)

    def carry_out(self) -> None:
        kinds = Alert.kind.in_(("finding", "support", "build"))
        query = select(Alert).filter_by(**self._place).where(kinds, STANDING)
        alerts = list(self._session.scalars(query))
        for alert in alerts:
            latest = next(self._sightings(alert.symptoms[0]), None)
            if latest and not latest[0] and (alert.is_active or alert.kind == "build"):
                mark_fixed(alert, f"It is gone at {latest[1].revision.short_name}.")
        alerts = [alert for alert in alerts if alert.state != "fixed"]
        taken = {a.key for a in alerts} | suppressed_keys(self._session, self._branch.tip.project)
        for symptom in self._current_symptoms():
            if symptom.key not in taken and (first := self._first_showing(symptom)):
                alert = Alert(**self._place, kind=symptom.kind, key=symptom.key, run=first)
                alert.title = symptom.title
                alert.stored_symptoms = [to_plain(symptom, omit_defaults=True)]
                self._session.add(alert)
                alerts.append(alert)
        self._session.flush()
        self._start_hunts([a for a in alerts if a.state == "open" and a.hunt_id is None])

    def _revisions(self) -> Iterator[list[Run]]:
        yield from self._read
        for runs in self._unread:
            self._read.append(runs[:_RUNS_READ])
            yield self._read[-1]

    def _sightings(self, symptom: Symptom) -> Iterator[tuple[bool, Run]]:
        """From the tip down, each revision that can tell whether it has the symptom."""
        for runs in self._revisions():
            seen = {is_shown(symptom, self._report(run)): run for run in runs}
            if True in seen or False in seen:
                yield True in seen, seen[True in seen]

    def _current_symptoms(self) -> list[Symptom]:
        alike = (run for runs in self._revisions() for run in runs if run.suite == self._suite)
        if (newest := next(alike, None)) is None:
            return []
        head = self._report(newest)
        if head.build_error is not None:
            return [BROKEN_BUILD]
        findings = list(head.findings)
        if head.unsupported and (earlier := self._built_before(newest)):
            new = compare_reports(self._report(earlier), head).new_findings
            findings += [f for f in new if f.detector == SUPPORT and f not in findings]
        return list(map(symptom_of, findings))

    def _first_showing(self, symptom: Symptom) -> Run | None:
        first = None
        for shown, run in self._sightings(symptom):
            if not shown:
                break
            first = run
        return first

    def _built_before(self, run: Run) -> Run | None:
        older = (runs for runs in self._revisions() if runs[0].revision.depth < run.revision.depth)
        return next((each for runs in older for each in runs if self._report(each).cases), None)

    def _start_hunts(self, alerts: list[Alert]) -> None:
        """Alerts with the same two ends share a hunt."""
        groups: dict[tuple[Run, Run], list[Alert]] = defaultdict(list)
        for alert in alerts:
            symptom = alert.symptoms[0]
            if bad := self._first_showing(symptom):
                clear = (run for shown, run in self._sightings(symptom) if not shown)
                # A fresh random case was in no earlier run. The hunt will try it at the good end.
                if good := next(clear, None) or self._built_before(bad):
                    groups[good, bad].append(alert)
        for (good, bad), group in groups.items():
            if commits := commits_between(self._session, good.revision, bad.revision):
                known = tuple(finding.fingerprint for finding in self._report(good).findings)
                symptoms = [replace(alert.symptoms[0], known=known) for alert in group]
                ends = (good.revision, bad.revision)
                hunt = hunt_after(self._session, bad, self._branch.name, ends, commits, symptoms)
                for alert in group:
                    alert.hunt, alert.run = hunt, bad
