"""Brings a branch's alerts on findings and builds into line with its runs.

It reads the branch from its tip down, so the order in which results arrived does not matter.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice, takewhile

from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.snapshot import (
    AlertFacts,
    LineBetween,
    NewHunt,
    Place,
    RunFacts,
    WaiverFacts,
)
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
from copyhunt.model.report import CHANGE, Finding

_REVISIONS_READ, _RUNS_READ = 100, 10  # of a branch, and of one revision
_REVISIONS_REREAD = 3  # below the run's own; what lies deeper has had its own review
_CLEAREST_FIRST: tuple[Presence, ...] = ("shown", "fixed", "absent", "unknown")


@dataclass(frozen=True)
class FaultSnapshot:
    place: Place
    run: RunFacts  # that has just ended
    history: Iterable[list[RunFacts]]  # each revision's whole runs, newest first, from the tip down
    alerts: Sequence[AlertFacts]  # those on faults and builds that are not fixed
    line_between: LineBetween
    suppressions: Mapping[int, Footprint] = field(default_factory=dict)  # the project's, by alert
    # The last run from before a fast-forward or a force push took its commit off the branch's line.
    run_off_the_line: Callable[[], RunFacts | None] = lambda: None
    waivers: Sequence[WaiverFacts] = ()


def review_faults(snapshot: FaultSnapshot) -> Changes:
    return _FaultReview(snapshot).changes()


@dataclass(frozen=True)
class _Sighting:
    presence: Presence
    run: RunFacts
    match: Footprint | None = None


class _FaultReview:
    def __init__(self, snapshot: FaultSnapshot) -> None:
        self._snapshot, self._changes = snapshot, Changes()
        self._suite, self._depth = snapshot.run.suite, snapshot.run.depth
        self._unread = islice(snapshot.history, _REVISIONS_READ)
        self._read: list[list[RunFacts]] = []
        self._faults: dict[AlertFacts, Footprint] = {}
        self._matches = cache(self._match_in)
        self._findings = cache(self._findings_in)

    def changes(self) -> Changes:
        stored = {replace(alert): alert for alert in self._snapshot.alerts}
        self._faults = {alert: alert.footprint for alert in stored if alert.footprint}
        for alert in stored:
            self._settle(alert)
        alerts = [alert for alert in stored if alert.state != "fixed"]
        self._faults = {alert: self._faults[alert] for alert in alerts if alert in self._faults}

        unhunted = [a for a in alerts if a.state == "open" and a.hunt is None]
        to_hunt = [alert for alert in unhunted if not self._shows_as_before(alert)]

        closed = {alert.id for alert in stored if alert.state == "fixed"}
        suppressions = [each for k, each in self._snapshot.suppressions.items() if k not in closed]
        fresh = list(self._fresh_alerts(alerts, suppressions))
        self._matches.cache_clear()
        for alert in fresh:
            if first := self._first_showing(alert):
                _point_at(alert, first)
                self._changes.raised.append(alert)
                to_hunt.append(alert)
        self._start_hunts(to_hunt)
        for after, before in stored.items():
            self._changes.update(before, after)
        return self._changes

    def _settle(self, alert: AlertFacts) -> None:
        """By the newest run that shows the fault, or shows it fixed."""
        sightings = self._sightings(alert, self._recent_revisions)
        latest = next((each for each in sightings if each.presence != "absent"), None)
        if latest and latest.presence == "fixed":
            alert.state = "fixed"
            self._changes.note(alert, f"It is gone at {latest.run.short_name}.", "fixed")
        elif latest and latest.match:
            fault, evidence = self._faults[alert], latest.run.evidence
            if (key := latest.match.fingerprints[0]) not in fault.fingerprints:
                if not fault.is_spread:
                    alert.entitle(symptom_of(self._findings(latest.run)[key]).title)
                text = f"Its line changed by {latest.run.short_name}, and it is still there."
                self._changes.note(alert, text)
            self._faults[alert] = followed(fault, latest.match, evidence, grows=alert.is_active)
            alert.footprint = self._faults[alert]

    def _shows_as_before(self, alert: AlertFacts) -> bool:
        """Then the run gives no good end to a fault that had none, so none is looked for."""
        sightings = [self._sighting(alert, run) for runs in self._recent_revisions for run in runs]
        if any(each.presence in ("fixed", "absent") for each in sightings):
            return False
        return any(each.presence == "shown" and each.run.depth < self._depth for each in sightings)

    def _fresh_alerts(
        self, standing: list[AlertFacts], suppressions: list[Footprint]
    ) -> Iterator[AlertFacts]:
        """For what the suite's newest run shows, and no alert or suppression covers."""
        alike = (run for runs in self._revisions() for run in runs if run.suite == self._suite)
        if (newest := next(alike, None)) is None:
            return
        head = newest.evidence
        if head.report.build_error is not None:
            if all(alert.kind != "build" for alert in standing):
                yield self._alert(BROKEN_BUILD, None)
            return
        findings = self._unwaived_findings(newest)
        seen = [footprint_of(finding, head) for finding in findings]
        matches = match_faults(list(self._faults.values()), seen, head.report)
        taken = {
            match.fingerprints[0]
            for (alert, fault), match in zip(self._faults.items(), matches, strict=True)
            if match and alert.is_active and presence(fault, head, match) == "shown"
        }
        covered = suppressed_cases(suppressions, seen, head.report)
        for finding, footprint in zip(findings, seen, strict=True):
            if finding.fingerprint in taken:
                continue
            if finding.fingerprint not in covered:
                yield self._alert(symptom_of(finding), footprint)
            elif beyond := footprint.required_cases - covered[finding.fingerprint]:
                symptom = symptom_of(in_cases(finding, beyond), is_spread=True)
                yield self._alert(symptom, footprint.within(beyond))

    def _unwaived_findings(self, run: RunFacts) -> list[Finding]:
        head = run.evidence
        needs_a_base = head.report.unsupported or head.report.summaries
        earlier = self._built_before(run) or self._off_the_line if needs_a_base else None
        if earlier is None:
            return list(head.report.findings)
        covers = [waiver.cover for waiver in self._snapshot.waivers]
        return [
            finding
            for finding in findings_since(earlier.evidence, head)
            if finding.detector != CHANGE or not any(c.has_values(finding, head) for c in covers)
        ]

    def _alert(self, symptom: Symptom, footprint: Footprint | None) -> AlertFacts:
        alert = AlertFacts(self._snapshot.place, symptom.kind, symptom.key, symptom.title)
        alert.symptoms, alert.footprint = (symptom,), footprint
        if footprint:
            self._faults[alert] = footprint
        return alert

    def _revisions(self) -> Iterator[list[RunFacts]]:
        yield from self._read
        for runs in self._unread:
            self._read.append(runs[:_RUNS_READ])
            yield self._read[-1]

    @cached_property
    def _recent_revisions(self) -> list[list[RunFacts]]:
        """From the tip to a little below the run."""
        above = takewhile(lambda runs: runs[0].depth >= self._depth, self._revisions())
        return list(islice(self._revisions(), sum(1 for _ in above) + _REVISIONS_REREAD))

    @cached_property
    def _off_the_line(self) -> RunFacts | None:
        return self._snapshot.run_off_the_line()

    def _sightings(
        self, alert: AlertFacts, revisions: Iterable[list[RunFacts]]
    ) -> Iterator[_Sighting]:
        """From the tip down, each revision that can tell whether it has the alert's fault."""
        for runs in revisions:
            if alert.outside:  # it may be cured with no commit, so older environments do not count
                runs = [run for run in runs if not run.has_other_environment(runs[0])]
            seen = (self._sighting(alert, run) for run in runs)
            clearest = min(seen, key=lambda each: _CLEAREST_FIRST.index(each.presence))
            if clearest.presence != "unknown":
                yield clearest

    def _sighting(self, alert: AlertFacts, run: RunFacts) -> _Sighting:
        if alert.kind == "build":
            return _Sighting(build_presence(run.evidence.report), run)
        match = self._matches(run)[alert]
        found = presence(self._faults[alert], run.evidence, match)
        # Another suite may simply lack the cases.
        is_other_suite = run.suite != (alert.suite or self._suite)
        return _Sighting("unknown" if found == "absent" and is_other_suite else found, run, match)

    def _match_in(self, run: RunFacts) -> dict[AlertFacts, Footprint | None]:
        faults, seen = list(self._faults.values()), footprints_in(run.evidence)
        return dict(zip(self._faults, match_faults(faults, seen, run.evidence.report), strict=True))

    def _findings_in(self, run: RunFacts) -> dict[str, Finding]:
        return {finding.fingerprint: finding for finding in run.evidence.report.findings}

    def _first_showing(self, alert: AlertFacts) -> _Sighting | None:
        first = None
        for sighting in self._sightings(alert, self._revisions()):
            if sighting.presence != "shown":
                break
            first = sighting
        return first

    def _built_before(self, run: RunFacts) -> RunFacts | None:
        older = (runs for runs in self._revisions() if runs[0].depth < run.depth)
        return next((each for runs in older for each in runs if each.evidence.ran), None)

    def _good_end(self, alert: AlertFacts, bad: RunFacts) -> RunFacts | None:
        runs = next(runs for runs in self._revisions() if bad in runs)
        for run in runs:  # the very commit may have passed in another environment
            is_earlier = run.id < bad.id and run.has_other_environment(bad)
            if is_earlier and self._sighting(alert, run).presence == "fixed":
                return run
        for sighting in self._sightings(alert, self._revisions()):
            if sighting.presence != "shown":
                return sighting.run
        # A fresh random case was in no earlier run. The hunt will try it at the good end.
        if earlier := self._built_before(bad):
            return earlier
        aside = self._off_the_line
        return aside if aside and self._sighting(alert, aside).presence != "shown" else None

    def _start_hunts(self, alerts: list[AlertFacts]) -> None:
        """Alerts with the same two ends share a hunt."""
        groups: dict[tuple[RunFacts, RunFacts], dict[AlertFacts, _Sighting]] = defaultdict(dict)
        for alert in alerts:
            if (first := self._first_showing(alert)) and (end := self._good_end(alert, first.run)):
                groups[end, first.run][alert] = first
        for (good, bad), group in groups.items():
            if commits := self._snapshot.line_between(good, bad):
                symptoms = tuple(alert.symptoms[0] for alert in group)
                hunt = NewHunt(self._snapshot.place.branch, good, bad, commits, symptoms)
                self._changes.hunts.append(hunt)
                for alert, sighting in group.items():
                    alert.hunt = hunt
                    _point_at(alert, sighting)


def _point_at(alert: AlertFacts, sighting: _Sighting) -> None:
    """An alert's key is its finding's fingerprint in its run."""
    alert.run_id, alert.suite = sighting.run.id, sighting.run.suite
    if sighting.match:
        alert.key = sighting.match.fingerprints[0]
