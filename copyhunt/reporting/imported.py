"""Turns what importers read into the timings and findings of a report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from copyhunt.analysis.evidence import with_coverage
from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.analysis.timings import result_digest
from copyhunt.importers.formats import SANITIZER, ResultFile
from copyhunt.importers.measurements import Measurement
from copyhunt.model.report import BENCHMARK, Check, Fault, Finding, Frame, Report, Timing
from copyhunt.output.report_document import Document
from copyhunt.reporting.sources import Sources
from copyhunt.support.plain import to_plain


def with_measurements(
    report: Report, measurements: Sequence[Measurement], case_count: int
) -> Report:
    """Adds all but their timings: their cases, their failures and the benchmark check."""
    findings = (*report.findings, *failures_of(measurements))
    check = Check(BENCHMARK, "faults" if findings else "clean", None, case_count, case_count)
    return replace(
        report,
        checks=(check,),
        findings=findings,
        cases=(*report.cases, *(m.name for m in measurements if m.status != "skipped")),
        skipped={m.name: why for m in measurements if (why := why_skipped(m))},
    )


def with_imported_coverage(report: Report) -> Report:
    """A file does not say which cases a check saw. One that finished is taken to have seen all."""
    shown = {each.fingerprint: {each.detector: each.cases} for each in report.findings}
    passed = {
        check.name: set(report.cases).difference(
            *(each.cases for each in report.findings if each.detector == check.name)
        )
        for check in report.checks
        if check.reason is None
    }
    return with_coverage(report, passed, shown, is_exact=False)


def timings_of(measurements: Iterable[Measurement], *, on_gpu: bool) -> list[Timing]:
    """One round each, however many samples: they came from one process."""
    return [
        Timing(
            m.name,
            result_digest(m.unit, m.higher_is_better),
            0,
            call=((m.call_seconds,) if m.call_seconds else m.samples,),
            device=(m.samples,) if on_gpu or m.call_seconds else (),
            unit=m.unit,
            higher_is_better=m.higher_is_better,
        )
        for m in measurements
        if m.status == "ok" and not why_skipped(m)
    ]


def why_skipped(measurement: Measurement) -> str | None:
    if measurement.status == "skipped":
        return measurement.reason or "the benchmark skipped it"
    lowest = min(measurement.samples, default=1)
    if lowest < 0 or (lowest == 0 and measurement.unit == "s"):
        return f"its value of {measurement.value:g} {measurement.unit} can give no ratio"
    return None


def failures_of(measurements: Iterable[Measurement]) -> list[Finding]:
    failed = {m.name: m.reason for m in measurements if m.status == "failed"}
    return [
        failure_of_case(name, BENCHMARK, (reason or "it failed")[:500])
        for name, reason in failed.items()
    ]


def failure_of_case(case: str, detector: str, message: str, log: str = "") -> Finding:
    """For a benchmark or test, which is known by its name and not by a line."""
    key = fingerprint(detector, case)
    return Finding(
        "error", message, log=log, fingerprint=key, detector=detector, case=case, cases=(case,)
    )


def findings_of(file: ResultFile, sources: Sources | None = None) -> list[Finding]:
    """With its revision's sources, a log's findings are named as a runner would name them."""
    if file.log is None:
        return failures_of(file.measurements)
    found = [_finding(fault, sources or Sources(None)) for fault in file.log.faults]
    return list({finding.fingerprint: finding for finding in found}.values())


def file_document(file: ResultFile) -> Document:
    findings = findings_of(file)
    outcome, reason = "not_checked", "a benchmark's results say nothing of values or memory"
    keys = ("name", "value", "unit", "status", "reason", "higher_is_better", "gpu")
    return {
        "format": file.format,
        "outcome": file.log.outcome if file.log else "faults" if findings else outcome,
        "reason": file.log.problem if file.log else reason,
        "findings": to_plain(findings),
        "results": [{key: getattr(m, key) for key in keys} for m in file.measurements],
    }


def _finding(fault: Fault, sources: Sources) -> Finding:
    finding = sources.finding_by_place(fault, detector=SANITIZER)
    if finding.file:
        return finding
    frame = next((frame for frame in fault.stack if frame.file), Frame())
    return replace(finding, stack=fault.stack, file=frame.file, line=frame.line)
