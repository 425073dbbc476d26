"""Checks a test command: as it is, and then under each sanitizer of the device."""

import time
from dataclasses import dataclass, replace

from copyhunt.analysis.evidence import with_coverage
from copyhunt.config.file import TestCommand
from copyhunt.importers.sanitizer_log import SanitizerLog
from copyhunt.model.report import VALUES, Check, Report, status_of
from copyhunt.reporting.imported import failure_of_case
from copyhunt.reporting.merging import merged
from copyhunt.runners.checking.detectors.sanitizers import sanitizers_for
from copyhunt.runners.checking.selection import is_selected
from copyhunt.runners.commands.junit_runs import CommandResult, run_test_command
from copyhunt.runners.commands.sanitized_runs import sanitize_test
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
        workspace, test = self.workspace, self.test
        start, plain = time.monotonic(), run_test_command(workspace, test)
        wanted = [t for t in plain.tests if is_selected(t.name, workspace.job, workspace.config)]
        if plain.tests and not (wanted or plain.failure):  # the job asked for other cases
            return with_coverage(replace(blank, checks=(Check(VALUES, "clean"),)), {}, {})
        failed = [each for each in wanted if each.status == "failed"]
        findings = [failure_of_case(each.name, VALUES, each.message, each.log) for each in failed]
        passed = {each.name for each in wanted if each.status == "passed"}
        reason = None
        if plain.failure:
            findings.append(plain.failure.as_finding(test.case, VALUES))
        elif passed or not plain.has_junit:  # its own case stands for its running to the end
            passed.add(test.case)
        elif not findings:
            reason = f"{test.case} ran no test, or skipped them all"

        cases = (test.case, *(each.name for each in wanted if each.status != "skipped"))
        status = status_of(findings, reason)
        report = replace(
            blank,
            checks=(Check(VALUES, status, reason, len(cases), len(cases), _since(start)),),
            findings=tuple(findings),
            cases=cases,
            skipped={each.name: each.message for each in wanted if each.status == "skipped"},
        )
        shown = {finding.fingerprint: {VALUES: finding.cases} for finding in findings}
        parts = [with_coverage(report, {VALUES: passed}, shown)]
        if test.sanitize:
            parts += [self._under(tool, plain, passed, blank) for tool in sanitizers_for(workspace)]
        return merged(parts)

    def _under(self, tool: str, plain: CommandResult, passing: set[str], blank: Report) -> Report:
        """A sanitizer watches the whole command, so any of its tests may be what shows a fault."""
        workspace, own_case = self.workspace, self.test.case
        start, sources, is_blocked = time.monotonic(), workspace.sources, False
        if reason := workspace.job.options.why_left_out(tool):
            log = SanitizerLog((), reason)
        elif plain.failure and plain.failure.kind == "timeout":
            log, is_blocked = SanitizerLog((), "the test hangs"), True
        else:
            log, sources = sanitize_test(tool, workspace, self.test, plain)
            is_blocked = plain.failure is not None and log.problem is not None
        found = [
            sources.finding_by_place(fault, detector=tool, case=own_case, cases=(own_case,))
            for fault in log.faults
        ]
        findings = {finding.fingerprint: finding for finding in found}
        watched, total = (own_case, *sorted(passing - {own_case})), max(len(passing), 1)
        passed = passing if log.outcome == "clean" else set()
        looked_at = total if findings else len(passed)
        check = Check(tool, log.outcome, log.problem, looked_at, total, _since(start), is_blocked)
        report = replace(blank, checks=(check,), findings=tuple(findings.values()), cases=watched)
        return with_coverage(report, {tool: passed}, {key: {tool: watched} for key in findings})


def _since(start: float) -> float:
    return round(time.monotonic() - start, 2)
