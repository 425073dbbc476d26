"""What a comparison did not look at, and which of that the caller accepts."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from copyhunt.analysis.evidence import Cases, Evidence, union
from copyhunt.analysis.finding_changes import FindingChanges
from copyhunt.model.globs import command_of, matches
from copyhunt.model.positions import names_at
from copyhunt.model.report import TIMING, VALUES
from copyhunt.wording import listed

GapKind = Literal["build", "unfinished", "dropped", "unchecked", "unconfirmed", "nothing_compared"]


@dataclass(frozen=True)
class Gap:
    kind: GapKind
    reason: str
    check: str = ""
    cases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        is_told = self.kind in ("unfinished", "nothing_compared") or not self.cases
        return self.reason if is_told else f"{self.reason}: {listed(self.cases)}"


def gaps_of_run(evidence: Evidence) -> list[Gap]:
    """Why finding nothing more in one run means nothing."""
    return [
        Gap("unfinished", ": ".join(filter(None, (check.name, check.reason))), check.name)
        for check in evidence.unfinished
    ]


def gaps_in_checks(base: Evidence, head: Evidence, accounted_for: Cases) -> list[Gap]:
    """Where the base looked and the head did not. A finding speaks for `accounted_for`."""
    broken = []
    if base.report.build_error is not None:  # under this name, the commit that mends it can pass
        broken.append(Gap("build", "the base does not build", "build"))
    if head.report.build_error is not None:
        why = head.report.build_error.partition("\n")[0][:200]
        broken.append(Gap("build", f"the head does not build: {why}".removesuffix(": ")))
    if broken:
        return [*broken, *gaps_of_run(head)]
    wanted = base.ran - base.incidental - accounted_for
    missed = dict(_missed_by_check(base, head, wanted & head.ran))
    gaps = [replace(gap, cases=missed.pop(gap.check, ())) for gap in gaps_of_run(head)]
    gaps += gap_for("dropped", "the head did not run what the base did", "", wanted - head.ran)
    gaps += [
        Gap("unchecked", f"{check} did not look in the head where it did in the base", check, cases)
        for check, cases in missed.items()
    ]
    if base.report.outcome == "not_checked":
        gaps += [replace(gap, reason=f"in the base, {gap}") for gap in gaps_of_run(base)]
    return gaps


def gaps_in_commands(base: Evidence, head: Evidence, findings: FindingChanges) -> list[Gap]:
    """A command that fails as a whole on both sides shows nothing, whatever else has passed."""
    commands = {case for case in base.ran & head.ran if case == command_of(case)}
    working = {command_of(case) for case in union(head.passed.values())}
    suppressed = union(finding.cases for finding in findings.suppressed)
    told = {command_of(case) for case in findings.accounted_for | suppressed}
    reason = "nothing of this command passed in the head, so it was not compared"
    return gap_for("unchecked", reason, "", commands - working - told)


def gaps_in_control(head: Evidence, findings: FindingChanges) -> list[Gap]:
    control = head.report.control
    if control is None:
        return []
    unchecked = findings.uncontrolled & names_at(control.unchecked, head.report.cases)
    fails_too = "the base fails too when it is run now, so check this machine and run it again"
    cannot_run = f"the head fails, but the base could not be run beside it ({control.problem})"
    return [
        *gap_for("unchecked", fails_too, "", findings.uncontrolled - unchecked),
        *gap_for("unchecked", cannot_run, "", unchecked),
    ]


def gaps_in_timing(
    base: Evidence, timed: tuple[Cases, Cases], compared: Cases, accounted_for: Cases
) -> list[Gap]:
    """`timed` has the cases that each side timed."""
    earlier, later = (side - compared - accounted_for for side in timed)
    could_be_timed = base.ran - base.failing - base.report.skipped.keys()
    return [
        *gap_for("unchecked", "the head did not time what the base did", TIMING, earlier - later),
        *gap_for("unchecked", "the two measured it in different ways", TIMING, earlier & later),
        *gap_for("unchecked", "the base was not timed", TIMING, (later - earlier) & could_be_timed),
    ]


def dropped_by_choice(gaps: Iterable[Gap], head: Evidence) -> tuple[str, ...]:
    """The dropped cases, less those that a limit or their command's failure kept from running."""
    if any(check.name == VALUES and check.reason for check in head.report.checks):
        return ()
    dropped = (case for gap in gaps if gap.kind == "dropped" for case in gap.cases)
    return tuple(case for case in dropped if command_of(case) not in head.stopped)


def gap_for(kind: GapKind, reason: str, check: str, cases: Collection[str]) -> list[Gap]:
    """No gap if there are no such cases."""
    return [Gap(kind, reason, check, tuple(sorted(cases)))] if cases else []


def split_accepted(gaps: Iterable[Gap], globs: Sequence[str]) -> tuple[list[Gap], list[Gap]]:
    """What is still missing, and what the globs accept by a check's or a case's name."""
    missing, accepted = [], []
    for gap in gaps:
        if gap.check and matches(gap.check, globs):
            accepted.append(gap)
            continue
        # With the slash, bench/old/* takes the benchmark's own case too.
        taken = {case for case in gap.cases if matches(case, globs) or matches(f"{case}/", globs)}
        if taken:
            accepted.append(replace(gap, cases=tuple(c for c in gap.cases if c in taken)))
        if len(taken) < len(gap.cases) or not taken:
            missing.append(replace(gap, cases=tuple(c for c in gap.cases if c not in taken)))
    return missing, accepted


def _missed_by_check(
    base: Evidence, head: Evidence, cases: Cases
) -> Iterator[tuple[str, tuple[str, ...]]]:
    finished = {check.name for check in head.report.checks if check.reason is None}
    blocked = {check.name for check in head.report.checks if check.blocked}
    has_run = {check.name for check in head.report.checks}
    for check in base.report.checks:
        # Counts alone tell only whether a check ran, and whether it finished.
        is_matched = check.name in (has_run if check.reason else finished)
        if (base.is_exact and head.is_exact) or not is_matched:
            # When findings stop a check early, a case that failed in the base cannot be worse.
            wanted = base.passed_by if check.name in blocked else base.looked_at
            missed = (wanted(check.name) & cases) - head.looked_at(check.name)
            if missed:
                yield check.name, tuple(sorted(missed))
