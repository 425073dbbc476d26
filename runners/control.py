"""Holds a head's failures to a control, before anyone is blamed for them.

The head runs its failing cases twice more, each time from a clean checkout, and a finding that
either run lacks is flaky. In between, the base runs them on this machine: what fails there too is
no news about the head. A failure that the base shows only once in two runs is flaky as well. What
a sanitizer or a guard page has seen needs no repeat, since neither sees a fault that is not there.
"""

from dataclasses import dataclass, replace

from copyhunt.analysis.evidence import ByCheck, Cases, Evidence, evidence_of, union
from copyhunt.analysis.faults import nature_of
from copyhunt.config.suites import ALL_TOOLS
from copyhunt.model.globs import command_of, matches, may_match_within
from copyhunt.model.positions import positions_of
from copyhunt.model.report import (
    ASAN,
    GUARD_PAGES,
    SUPPORT,
    VALUES,
    Check,
    Control,
    Coverage,
    Finding,
    Report,
)
from copyhunt.runners.check_revision import check_revision, testables_of
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.progress import Progress, no_progress
from copyhunt.runners.workspace.building import build
from copyhunt.runners.workspace.job_config import read_config
from copyhunt.runners.workspace.run_log import RunLog
from copyhunt.runners.workspace.workspace import Workspace

_STAGE = "repeating failures"
_WATCHERS = {ASAN, GUARD_PAGES, *ALL_TOOLS}


@dataclass(frozen=True)
class _Suspect:
    finding: Finding
    failed: ByCheck

    @property
    def cases(self) -> Cases:
        return union(self.failed.values())

    @property
    def needs_repeat(self) -> bool:
        return _WATCHERS.isdisjoint(self.failed) and self.finding.kind != "illegal_access"

    def less(self, other: Evidence) -> "_Suspect":
        """Without the cases that fail in that run too."""
        left = {c: cases.difference(other.failed.get(c, ())) for c, cases in self.failed.items()}
        return _Suspect(self.finding, {check: cases for check, cases in left.items() if cases})


def with_control(
    head: Workspace,
    report: Report,
    base_report: Report | None,
    progress: Progress,
    *,
    only_commands: bool = False,
) -> Report:
    """`base_report` is the base's own, if that has just run here."""
    first = evidence_of(report)
    suspects = [_Suspect(f, first.shown_by(f)) for f in report.findings if f.detector != SUPPORT]
    suspects = [each for each in suspects if not (only_commands and each.finding.operator)]
    if base_report:
        suspects = _less(suspects, evidence_of(base_report))
    if not suspects:
        return report
    progress(_STAGE, 0, 1)
    trials = _Trials(head, first, suspects)
    trials.repeat_in_head()
    if head.job.against and not base_report:
        report = replace(report, control=trials.control())
    trials.repeat_in_head()
    if head.job.against:
        trials.repeat_in_base()
    progress(_STAGE, 1, 1)
    return replace(report, flaky=tuple(case for case in report.cases if case in trials.flaky))


class _Trials:
    def __init__(self, head: Workspace, first: Evidence, suspects: list[_Suspect]) -> None:
        self._head, self._first, self._suspects = head, first, suspects
        self.flaky: set[str] = set()

    def repeat_in_head(self) -> None:
        gone = self._gone(self._repeatable, is_narrow=True)
        # An operator's case may fail only after the cases before it.
        of_commands = [each for each in gone if each.finding.operator is None]
        of_operators = [each for each in gone if each.finding.operator]
        for suspect in (*of_commands, *self._gone(of_operators, is_narrow=False)):
            self.flaky |= suspect.cases
            self._suspects.remove(suspect)

    def control(self) -> Control:
        """The base's first run on this machine."""
        against, names = self._head.job.against, self._first.report.cases
        assert against is not None
        if not self._suspects:
            return Control(against.revision)
        base, asked = self._run_base(self._suspects), _by_check(self._suspects)
        failing = union(
            cases & base.failed.get(check, frozenset()) for check, cases in asked.items()
        )
        unfinished = (check.reason for check in base.unfinished if check.name in (VALUES, *asked))
        problem = base.report.build_error or next(unfinished, None)
        missed = union(cases - base.looked_at(check) for check, cases in asked.items())
        self._suspects = _less(self._suspects, base)
        return Control(
            against.revision,
            positions_of(failing, names),
            positions_of(missed if problem else (), names),
            problem and problem.partition("\n")[0][:300],
        )

    def repeat_in_base(self) -> None:
        if repeatable := self._repeatable:
            base = self._run_base(repeatable)
            self.flaky |= union(each.cases - each.less(base).cases for each in repeatable)

    @property
    def _repeatable(self) -> list[_Suspect]:
        return [each for each in self._suspects if each.needs_repeat]

    def _gone(self, suspects: list[_Suspect], *, is_narrow: bool) -> list[_Suspect]:
        if not suspects:
            return []
        again = self._run(self._head, suspects, is_narrow=is_narrow)
        return [each for each in suspects if self._is_gone(each, again)]

    def _is_gone(self, suspect: _Suspect, again: Evidence) -> bool:
        """A race may show in other cases each time, and has then repeated."""
        finding, kind = suspect.finding, nature_of(suspect.finding)
        alike = (
            each
            for each in again.report.findings
            if finding.operator and (each.operator, nature_of(each)) == (finding.operator, kind)
        )
        has_moved = any(not self._first.failing.issuperset(each.cases) for each in alike)
        has_passed = all(cases <= again.passed_by(check) for check, cases in suspect.failed.items())
        return has_passed and not has_moved

    def _run_base(self, suspects: list[_Suspect]) -> Evidence:
        job = self._head.job.base_job()
        try:
            base = replace(self._head, job=job, config=read_config(job))
        except BuildError as error:
            return evidence_of(replace(self._blank, build_error=str(error)))
        return self._run(base, suspects, is_narrow=True)

    def _run(self, workspace: Workspace, suspects: list[_Suspect], *, is_narrow: bool) -> Evidence:
        asked, job = _by_check(suspects), workspace.job
        # A test may fail only after the ones before it, so its command runs all that it did.
        failing = union(asked.values())
        commands = set(filter(None, map(command_of, failing)))
        if job.options.cases and commands:
            commands = {
                g
                for g in job.options.cases
                for c in commands
                if matches(c, [g]) or may_match_within(c, g)
            }
        cases = tuple(sorted(commands | {case for case in failing if not command_of(case)}))
        globs = cases if is_narrow else job.options.cases
        options = replace(job.options, cases=globs, checks=tuple(asked), rounds=0)
        fresh = replace(workspace, job=replace(job, options=options), builds={}, log=RunLog())
        try:
            build(fresh)
            report, _ = check_revision(
                fresh, testables_of(fresh, is_repeat=True), self._blank, no_progress
            )
        except BuildError as error:
            report = replace(self._blank, build_error=str(error))
        except UnavailableError as error:
            report = replace(self._blank, checks=(Check(VALUES, "not_checked", str(error)),))
        return evidence_of(report)

    @property
    def _blank(self) -> Report:
        own = self._first.report
        return Report(own.revision, own.suite, own.seed, own.target, coverage=Coverage())


def _less(suspects: list[_Suspect], other: Evidence) -> list[_Suspect]:
    return [left for suspect in suspects if (left := suspect.less(other)).failed]


def _by_check(suspects: list[_Suspect]) -> ByCheck:
    checks = dict.fromkeys(check for suspect in suspects for check in suspect.failed)
    return {check: union(each.failed.get(check, ()) for each in suspects) for check in checks}
