"""Brings a branch's alerts on findings and builds into line with its runs.

It reads the branch from its tip down, so the order in which results arrived does not matter.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from copyhunt.analysis.counted_reports import evidence_of
from copyhunt.analysis.evidence import Evidence
from copyhunt.analysis.faults import (
    Footprint,
    Presence,
    followed,
    footprint_of,
    footprints_in,
    match_faults,
    presence,
    suppressed_cases,
)
from copyhunt.analysis.finding_changes import findings_since, in_cases
from copyhunt.analysis.symptoms import BROKEN_BUILD, Symptom, build_presence, symptom_of
from copyhunt.service.alerts.alerts import STANDING, mark_fixed
from copyhunt.service.hunts.hunts import hunt_after
from copyhunt.service.projects.ancestry import WHOLE, commits_between, runs_along
from copyhunt.service.results.footprints import (
    OF_A_FAULT,
    alert_footprint,
    suppressions,
)
from copyhunt.service.results.package_sets import has_environment_changed
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Alert, Branch, Note, Run

_REVISIONS_READ, _RUNS_READ = 100, 10  # of a branch, and of one revision
_CLEAREST_FIRST: tuple[Presence, ...] = ("shown", "fixed", "absent", "unknown")


@dataclass(frozen=True)
class _Sighting:
    presence: Presence
    run: Run
    match: Footprint | None = None


class FaultReview:
    def __init__(self, session: Session, branch: Branch, run: Run) -> None:
        self._session, self._branch, self._suite = session, branch, run.suite
        self._place = {"project_id": branch.project_id, "branch": branch.name, "target": run.target}
        alike = (*WHOLE, Run.target == run.target, Run.origin != "import")
        self._unread = islice(runs_along(session, branch.tip, *alike), _REVISIONS_READ)
        self._read: list[list[Run]] = []
        self._faults: dict[Alert, Footprint] = {}
        self._evidence = cache(_load_evidence)
        self._matches = cache(self._match_in)

    def carry_out(self) -> None:
        query = select(Alert).filter_by(**self._place).options(undefer(Alert.footprint))
        query = query.where(OF_A_FAULT | (Alert.kind == "build"), STANDING).order_by(Alert.id)
        alerts = list(self._session.scalars(query))
        self._faults = {alert: alert_footprint(alert) for alert in alerts if alert.kind != "build"}
        for alert in alerts:
            self._settle(alert)
        alerts = [alert for alert in alerts if alert.state != "fixed"]
        self._faults = {alert: self._faults[alert] for alert in alerts if alert in self._faults}

        fresh = list(self._fresh_alerts(alerts))
        self._matches.cache_clear()
        for alert in fresh:
            if first := self._first_showing(alert):
                _point_at(alert, first)
                self._session.add(alert)
                alerts.append(alert)
        self._session.flush()
        self._start_hunts([a for a in alerts if a.state == "open" and a.hunt_id is None])

    def _settle(self, alert: Alert) -> None:
        """By the newest run that shows the fault, or shows it fixed."""
        latest = next((s for s in self._sightings(alert) if s.presence != "absent"), None)
        if latest and latest.presence == "fixed":
            mark_fixed(alert, f"It is gone at {latest.run.revision.short_name}.")
        elif latest and latest.match:
            fault, evidence = self._faults[alert], self._evidence(latest.run)
            if (key := latest.match.fingerprints[0]) not in fault.fingerprints:
                [finding] = [f for f in evidence.report.findings if f.fingerprint == key]
                if not fault.is_spread:
                    alert.entitle(symptom_of(finding).title)
                text = (
                    f"Its line changed by {latest.run.revision.short_name}, and it is still there."
                )
                alert.notes.append(Note(author="copyhunt", text=text))
            self._faults[alert] = followed(fault, latest.match, evidence, grows=alert.is_active)
            alert.footprint = self._faults[alert]

    def _fresh_alerts(self, standing: list[Alert]) -> Iterator[Alert]:
        """For what the suite's newest run shows, and no alert or suppression covers."""
        alike = (run for runs in self._revisions() for run in runs if run.suite == self._suite)
        if (newest := next(alike, None)) is None:
            return
        head = self._evidence(newest)
        if head.report.build_error is not None:
            if all(alert.kind != "build" for alert in standing):
                yield self._alert(BROKEN_BUILD, None)
            return
        findings = list(head.report.findings)
        if head.report.unsupported and (earlier := self._built_before(newest)):
            findings = findings_since(self._evidence(earlier), head)
        seen = [footprint_of(finding, head) for finding in findings]
        matches = match_faults(list(self._faults.values()), seen)
        taken = {
            match.fingerprints[0]
            for (alert, fault), match in zip(self._faults.items(), matches, strict=True)
            if match and alert.is_active and presence(fault, head, match) == "shown"
        }
        covered = suppressed_cases(suppressions(self._session, self._branch.project_id), seen)
        for finding, footprint in zip(findings, seen, strict=True):
            if finding.fingerprint in taken:
                continue
            if finding.fingerprint not in covered:
                yield self._alert(symptom_of(finding), footprint)
            elif beyond := footprint.required_cases - covered[finding.fingerprint]:
                symptom = symptom_of(in_cases(finding, beyond), is_spread=True)
                yield self._alert(symptom, footprint.within(beyond))

    def _alert(self, symptom: Symptom, footprint: Footprint | None) -> Alert:
        alert = Alert(**self._place, kind=symptom.kind, key=symptom.key, title=symptom.title)
        alert.symptoms = (symptom,)
        if footprint:
            alert.footprint = self._faults[alert] = footprint
        return alert

    def _revisions(self) -> Iterator[list[Run]]:
        yield from self._read
        for runs in self._unread:
            self._read.append(runs[:_RUNS_READ])
            yield self._read[-1]

    def _sightings(self, alert: Alert) -> Iterator[_Sighting]:
        """From the tip down, each revision that can tell whether it has the alert's fault."""
        for runs in self._revisions():
            if alert.outside:  # it may be cured with no commit, so older environments do not count
                runs = [run for run in runs if not has_environment_changed(run, runs[0])]
            seen = (self._sighting(alert, run) for run in runs)
            clearest = min(seen, key=lambda each: _CLEAREST_FIRST.index(each.presence))
            if clearest.presence != "unknown":
                yield clearest

    def _sighting(self, alert: Alert, run: Run) -> _Sighting:
        if alert.kind == "build":
            return _Sighting(build_presence(self._evidence(run).report), run)
        match = self._matches(run)[alert]
        found = presence(self._faults[alert], self._evidence(run), match)
        # Another suite may simply lack the cases.
        is_other_suite = run.suite != (alert.run.suite if alert.run else self._suite)
        return _Sighting("unknown" if found == "absent" and is_other_suite else found, run, match)

    def _match_in(self, run: Run) -> dict[Alert, Footprint | None]:
        matches = match_faults(list(self._faults.values()), footprints_in(self._evidence(run)))
        return dict(zip(self._faults, matches, strict=True))

    def _first_showing(self, alert: Alert) -> _Sighting | None:
        first = None
        for sighting in self._sightings(alert):
            if sighting.presence != "shown":
                break
            first = sighting
        return first

    def _built_before(self, run: Run) -> Run | None:
        older = (runs for runs in self._revisions() if runs[0].revision.depth < run.revision.depth)
        return next((each for runs in older for each in runs if self._evidence(each).ran), None)

    def _passed_in_other_environment(self, alert: Alert, bad: Run) -> Run | None:
        """An earlier run of the very commit that now has the fault."""
        runs = next(runs for runs in self._revisions() if bad in runs)
        others = (run for run in runs if run.id < bad.id and has_environment_changed(run, bad))
        return next((r for r in others if self._sighting(alert, r).presence == "fixed"), None)

    def _start_hunts(self, alerts: list[Alert]) -> None:
        """Alerts with the same two ends share a hunt."""
        groups: dict[tuple[Run, Run], dict[Alert, _Sighting]] = defaultdict(dict)
        for alert in alerts:
            if bad := self._first_showing(alert):
                clear = (each.run for each in self._sightings(alert) if each.presence != "shown")
                # A fresh random case was in no earlier run. The hunt will try it at the good end.
                good = self._passed_in_other_environment(alert, bad.run)
                if good := good or next(clear, None) or self._built_before(bad.run):
                    groups[good, bad.run][alert] = bad
        for (good, bad_run), group in groups.items():
            if commits := commits_between(self._session, good.revision, bad_run.revision):
                symptoms = [alert.symptoms[0] for alert in group]
                branch = self._branch.name
                hunt = hunt_after(self._session, good, bad_run, branch, commits, symptoms)
                for alert, sighting in group.items():
                    alert.hunt = hunt
                    _point_at(alert, sighting)


def _load_evidence(run: Run) -> Evidence:
    return evidence_of(load_outline(run))


def _point_at(alert: Alert, sighting: _Sighting) -> None:
    """An alert's key is its finding's fingerprint in its run."""
    alert.run = sighting.run
    if sighting.match:
        alert.key = sighting.match.fingerprints[0]
