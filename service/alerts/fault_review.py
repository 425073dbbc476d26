"""Brings a branch's alerts on findings and builds into line with its runs.

It reads the branch from its tip down, so the order in which results arrived does not matter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import islice, takewhile

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from copyhunt.analysis.evidence import Evidence, evidence_of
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
from copyhunt.model.report import Finding
from copyhunt.service.alerts.alerts import STANDING, add_note, mark_fixed
from copyhunt.service.hunts.hunts import hunt_after
from copyhunt.service.projects.ancestry import WHOLE, commits_between, runs_along
from copyhunt.service.results.footprints import OF_A_FAULT, suppressions
from copyhunt.service.results.package_sets import has_environment_changed
from copyhunt.service.results.reports import load_outline
from copyhunt.service.store.models import Alert, Branch, Note, Run

_REVISIONS_READ, _RUNS_READ = 100, 10  # of a branch, and of one revision
_REVISIONS_REREAD = 3  # below the run's own; what lies deeper has had its own review
_CLEAREST_FIRST: tuple[Presence, ...] = ("shown", "fixed", "absent", "unknown")


@dataclass(frozen=True)
class _Sighting:
    presence: Presence
    run: Run
    match: Footprint | None = None


class FaultReview:
    def __init__(self, session: Session, branch: Branch, run: Run) -> None:
        self._session, self._branch, self._suite = session, branch, run.suite
        self._depth = run.revision.depth
        self._place = {"project_id": branch.project_id, "branch": branch.name, "target": run.target}
        alike = (*WHOLE, Run.target == run.target, Run.origin != "import")
        self._unread = islice(runs_along(session, branch.tip, *alike), _REVISIONS_READ)
        self._read: list[list[Run]] = []
        self._faults: dict[Alert, Footprint] = {}
        self._evidence = cache(_load_evidence)
        self._matches = cache(self._match_in)
        self._findings = cache(self._findings_in)

    def carry_out(self) -> None:
        query = select(Alert).filter_by(**self._place).options(undefer(Alert.footprint))
        query = query.where(OF_A_FAULT | (Alert.kind == "build"), STANDING).order_by(Alert.id)
        alerts = list(self._session.scalars(query))
        self._faults = {alert: alert.fault for alert in alerts if alert.kind != "build"}
        for alert in alerts:
            self._settle(alert)
        alerts = [alert for alert in alerts if alert.state != "fixed"]
        self._faults = {alert: self._faults[alert] for alert in alerts if alert in self._faults}

        unhunted = [a for a in alerts if a.state == "open" and a.hunt_id is None]
        to_hunt = [alert for alert in unhunted if not self._shows_as_before(alert)]

        fresh = list(self._fresh_alerts(alerts))
        self._matches.cache_clear()
        for alert in fresh:
            if first := self._first_showing(alert):
                _point_at(alert, first)
                self._session.add(alert)
                to_hunt.append(alert)
        self._start_hunts(to_hunt)

    def _settle(self, alert: Alert) -> None:
        """By the newest run that shows the fault, or shows it fixed."""
        sightings = self._sightings(alert, self._recent_revisions)
        latest = next((each for each in sightings if each.presence != "absent"), None)
        if latest and latest.presence == "fixed":
            mark_fixed(alert, f"It is gone at {latest.run.revision.short_name}.")
        elif latest and latest.match:
            fault, evidence = self._faults[alert], self._evidence(latest.run)
            if (key := latest.match.fingerprints[0]) not in fault.fingerprints:
                if not fault.is_spread:
                    alert.entitle(symptom_of(self._findings(latest.run)[key]).title)
                text = (
                    f"Its line changed by {latest.run.revision.short_name}, and it is still there."
                )
                add_note(alert, Note(author="copyhunt", text=text))
            self._faults[alert] = followed(fault, latest.match, evidence, grows=alert.is_active)
            alert.footprint = self._faults[alert]

    def _shows_as_before(self, alert: Alert) -> bool:
        """Then the run gives no good end to a fault that had none, so none is looked for."""
        sightings = [self._sighting(alert, run) for runs in self._recent_revisions for run in runs]
        if any(each.presence in ("fixed", "absent") for each in sightings):
            return False
        return any(s.presence == "shown" and s.run.revision.depth < self._depth for s in sightings)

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
        needs_a_base = head.report.unsupported or head.report.summaries
        if needs_a_base and (earlier := self._built_before(newest)):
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
        alert.state, alert.symptoms = "open", (symptom,)
        if footprint:
            alert.footprint = self._faults[alert] = footprint
        return alert

    def _revisions(self) -> Iterator[list[Run]]:
        yield from self._read
        for runs in self._unread:
            self._read.append(runs[:_RUNS_READ])
            yield self._read[-1]

    @cached_property
    def _recent_revisions(self) -> list[list[Run]]:
        """From the tip to a little below the run."""
        count = sum(1 for _ in takewhile(self._is_at_or_above_run, self._revisions()))
        return list(islice(self._revisions(), count + _REVISIONS_REREAD))

    def _is_at_or_above_run(self, runs: list[Run]) -> bool:
        return runs[0].revision.depth >= self._depth

    def _sightings(self, alert: Alert, revisions: Iterable[list[Run]]) -> Iterator[_Sighting]:
        """From the tip down, each revision that can tell whether it has the alert's fault."""
        for runs in revisions:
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

    def _findings_in(self, run: Run) -> dict[str, Finding]:
        return {finding.fingerprint: finding for finding in self._evidence(run).report.findings}

    def _first_showing(self, alert: Alert) -> _Sighting | None:
        first = None
        for sighting in self._sightings(alert, self._revisions()):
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
                sightings = self._sightings(alert, self._revisions())
                clear = (each.run for each in sightings if each.presence != "shown")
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
