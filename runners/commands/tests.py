"""Checks a test command: as it is, and then under each sanitizer of the device."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from copyhunt.analysis.evidence import with_coverage
from copyhunt.config.file import TestCommand
from copyhunt.importers.sanitizer_log import SanitizerLog
from copyhunt.model.globs import matches, may_match_within
from copyhunt.model.report import VALUES, Check, Finding, Report, status_of
from copyhunt.reporting.imported import failure_of_case
from copyhunt.reporting.merging import merged
from copyhunt.runners.checking.detectors.sanitizers import sanitizers_for
from copyhunt.runners.checking.selection import is_selected
from copyhunt.runners.commands.guilty_tests import guilty_tests
from copyhunt.runners.commands.junit_runs import CommandResult, run_test_command
from copyhunt.runners.commands.sanitized_runs import SanitizedTest
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.progress import Progress
from copyhunt.runners.testable import Checked
from copyhunt.runners.workspace.workspace import Workspace


@dataclass(frozen=True)
class CommandUnderTest:
    workspace: Workspace
    test: TestCommand

    def check(self, blank: Report, progress: Progress) -> Checked:
        progress(self.test.case, 0, 1)
        try:
            report = self._check(blank)
        except UnavailableError as error:
            report = replace(blank, checks=(Check(VALUES, "not_checked", str(error), 0, 1),))
        progress(self.test.case, 1, 1)
        return Checked(report)

    def _check(self, blank: Report) -> Report:
        workspace, test, start = self.workspace, self.test, time.monotonic()
        globs, plain = self._run_chosen()
        is_wanted = partial(is_selected, job=workspace.job, config=workspace.config)
        wanted = [each for each in plain.tests if is_wanted(each.name)]
        ended = {name: failure for name, failure in plain.ended.items() if is_wanted(name)}
        has_others = plain.tests or (globs and plain.has_junit)
        if has_others and not (wanted or ended or plain.failure or plain.unfinished):
            return self._with_no_chosen_test(blank)
        failed = [each for each in wanted if each.status == "failed"]
        findings = [failure_of_case(each.name, VALUES, each.message, each.log) for each in failed]
        findings += [failure.as_finding(name, VALUES) for name, failure in ended.items()]
        passed = {each.name for each in wanted if each.status == "passed"}
        reason = plain.unfinished and f"{test.case}: {plain.unfinished}"
        if plain.failure:
            findings.append(plain.failure.as_finding(test.case, VALUES))
        elif plain.has_hung or reason:
            reason = reason or f"{test.case} hung before its last test"
        elif passed or not plain.has_junit:  # its own case stands for its running to the end
            passed.add(test.case)
        elif not findings:
            reason = f"{test.case} ran no test, or skipped them all"

        cases = (test.case, *(each.name for each in wanted if each.status != "skipped"), *ended)
        status, count = status_of(findings, reason), len(cases)
        check = Check(
            VALUES, status, reason, count, count, _since(start), plain.has_hung and bool(ended)
        )
        report = replace(
            blank,
            checks=(check,),
            findings=tuple(findings),
            cases=cases,
            skipped={each.name: each.message for each in wanted if each.status == "skipped"},
        )
        shown = {finding.fingerprint: {VALUES: finding.cases} for finding in findings}
        parts = [with_coverage(report, {VALUES: passed}, shown)]
        return merged(
            parts + [self._under(tool, globs, plain, passed, blank) for tool in self._tools]
        )

    @property
    def _tools(self) -> Sequence[str]:
        return sanitizers_for(self.workspace) if self.test.sanitize else ()

    def _run_chosen(self) -> tuple[tuple[str, ...] | None, CommandResult]:
        """With the globs that it was given, if it could be narrowed to them."""
        own, asked = self.test.case, self.workspace.job.options.cases
        if not asked or matches(own, asked):
            return None, run_test_command(self.workspace, self.test, None)
        globs = tuple(glob for glob in asked if may_match_within(own, glob))
        result = run_test_command(self.workspace, self.test, globs)
        names = [*result.ended, *(each.name for each in result.tests)]
        is_each_met = all(any(matches(name, [glob]) for name in names) for glob in globs)
        if is_each_met or result.is_pytests or result.has_hung or not result.has_junit:
            return globs, result
        # The framework may know that test by another name.
        return None, run_test_command(self.workspace, self.test, None)

    def _with_no_chosen_test(self, blank: Report) -> Report:
        """A hunt's test may be newer than the fault, which others can then show to a sanitizer."""
        job = self.workspace.job
        if set(job.options.checks).isdisjoint(self._tools) or matches(
            self.test.case, job.options.cases or ("*",)
        ):
            return with_coverage(replace(blank, checks=(Check(VALUES, "clean"),)), {}, {})
        whole = replace(job, options=replace(job.options, cases=(self.test.case,)))
        return replace(self, workspace=replace(self.workspace, job=whole))._check(blank)

    def _under(
        self,
        tool: str,
        globs: tuple[str, ...] | None,
        plain: CommandResult,
        passing: set[str],
        blank: Report,
    ) -> Report:
        """A sanitizer watches the whole command, so no test is cleared while it has a finding."""
        start, own_case, is_blocked = time.monotonic(), self.test.case, False
        findings: dict[str, Finding] = {}
        if reason := self.workspace.job.options.why_left_out(tool) or plain.unfinished:
            log = SanitizerLog((), reason)
        elif plain.has_hung:
            log, is_blocked = SanitizerLog((), "the test hangs"), True
        else:
            sanitized = SanitizedTest(tool, self.workspace, self.test, plain)
            log, result = sanitized.check(globs)
            is_blocked = bool(plain.failure or plain.ended) and log.problem is not None
            found = (
                sanitized.sources.finding_by_place(fault, detector=tool) for fault in log.faults
            )
            findings = {finding.fingerprint: finding for finding in found}
            guilty = guilty_tests(sanitized, result, list(findings), time.monotonic() - start)
            for key, finding in findings.items():
                case = guilty.get(key, own_case)
                findings[key] = replace(finding, case=case, cases=(case,))
        watched, total = (own_case, *sorted(passing - {own_case})), max(len(passing), 1)
        passed = passing if log.outcome == "clean" else set()
        looked_at = total if findings else len(passed)
        check = Check(tool, log.outcome, log.problem, looked_at, total, _since(start), is_blocked)
        report = replace(blank, checks=(check,), findings=tuple(findings.values()), cases=watched)
        return with_coverage(report, {tool: passed}, {key: {tool: watched} for key in findings})


def _since(start: float) -> float:
    return round(time.monotonic() - start, 2)
