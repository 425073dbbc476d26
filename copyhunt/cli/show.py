"""Reports and comparisons as text for a terminal."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from rich.table import Table
from rich.text import Text

from copyhunt.analysis.news import news_of
from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timings import typical
from copyhunt.cli.output import out, print_json, printable
from copyhunt.model.explanation import Explanation
from copyhunt.model.report import Finding, Report
from copyhunt.output.explanation_lines import explanation_lines
from copyhunt.wording import (
    OUTCOME_MARKS,
    VERDICTS,
    counted,
    headline,
    interval,
    judged_by,
    location,
    not_judged,
    quantity,
    ratio_text,
    shown_operators,
    unsupported_word,
    value_heading,
    with_direction,
    words,
)

_STYLES = {"clean": "green", "faster": "green", "faults": "red", "slower": "red"}
_SHOWN_REASONS = 3


def styled(state: str) -> Text:
    text = f"{OUTCOME_MARKS.get(state, '')} {words(state)}".strip()
    return Text(text, _STYLES.get(state, "yellow" if state in OUTCOME_MARKS else ""))


def show_table(head: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
    if rows:
        table = Table(box=None, pad_edge=False)
        for title in head:
            table.add_column(title, overflow="fold")
        for row in rows:
            table.add_row(
                *(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row)
            )
        out.print(table, "", soft_wrap=False)


def show_rows(name: str, rows: Sequence[Mapping[str, object]], as_json: bool) -> None:
    if as_json:
        print_json({name: rows})
    elif rows:
        show_table([key.capitalize() for key in rows[0]], [[*map(str, r.values())] for r in rows])
    else:
        out.print(f"There are no {name}.")


def show_report(report: Report, title: str, suppressed: Collection[str] = ()) -> None:
    _show_operators(report)
    for each in report.operators:
        if each.reference_from:
            out.print(printable(f"{each.name} was {judged_by(each)}.\n"))
    show_table(
        ("Check", "Result", "Cases", ""),
        [
            (words(c.name), styled(c.status), f"{c.cases_run} of {c.cases_total}", c.remark)
            for c in report.checks
        ],
    )
    _show_timings(report)
    left_out = {unsupported_word(report): report.unsupported, "Skipped": report.skipped}
    for heading, reasons in left_out.items():
        if reasons:
            common = Counter(reasons.values()).most_common(_SHOWN_REASONS)
            examples = "; ".join(reason for reason, _ in common)
            out.print(printable(f"{heading}: {counted(len(reasons), 'case')} ({examples})\n"))
    show_findings("Findings", report.findings)
    for finding in report.findings:
        if finding.fingerprint in suppressed:
            out.print(printable(f"Suppressed: {headline(finding)}, {location(finding)}"))
    if suppressed:
        out.print("A suppressed finding fails no comparison, but a run that has it exits with 1.")
    _show_outcome(report, title)
    for disturbance in report.disturbances:
        out.print(printable(f"  timing was disturbed: {disturbance}"))


def show_comparison(result: ReportComparison, base_title: str, head_title: str) -> None:
    _show_operators(result.head)
    show_table(
        ("Case", "Verdict", "Ratio", "Interval", "Base", "Head", "Call"),
        [
            (
                case.case,
                styled(case.result.verdict),
                ratio_text(case.result.ratio),
                interval(case.result.interval),
                quantity(case.base.primary.typical, case.base.unit),
                with_direction(
                    case.head.primary.typical, case.head.unit, case.head.higher_is_better
                ),
                styled(case.call.verdict),
            )
            for case in result.cases
        ],
    )
    show_explanations(result.explanations)
    _show_outcome(result.base, f"base {base_title}")
    _show_outcome(result.head, f"head {head_title}")
    for item in news_of(result):
        if item.finding and item.kind in ("new", "spread"):
            _show_finding(str(item), item.finding)
        else:
            out.print(printable(str(item)))
    out.print(VERDICTS[result.verdict], style="bold")


def show_explanations(explanations: Sequence[Explanation], indent: str = "") -> None:
    for line in explanation_lines(explanations, with_details=True):
        out.print(printable(indent + line))


def show_findings(heading: str, findings: Sequence[Finding]) -> None:
    if findings:
        out.print(heading, style="bold")
    for finding in findings:
        _show_finding(f"{headline(finding)}, {location(finding)}", finding)


def _show_finding(title: str, finding: Finding) -> None:
    out.print(printable(title), style="red")
    lines = [f"{finding.message} [{words(finding.detector)}]"]
    if finding.source_line is not None:
        lines.append(f"{finding.line} | {finding.source_line.strip()}")
    if finding.smallest:
        lines += finding.smallest.table().lines()
    out.print(*(printable(f"  {line}") for line in (*lines, finding.repro) if line), "", sep="\n")


def _show_operators(report: Report) -> None:
    show_table(
        ("Operator", "Result", "Cases", "Refused", "Not judged"),
        [
            (each.name, styled(each.outcome), str(each.cases), str(each.refused), not_judged(each))
            for each in shown_operators(report.operators)
        ],
    )
    if any(each.held_to == "itself" for each in report.operators):
        out.print("With no reference, an operator's values are compared only with its own.\n")


def _show_timings(report: Report) -> None:
    show_table(
        ("Case", "Device", value_heading((t.unit for t in report.timings), "Call"), "Of memcpy"),
        [
            (
                t.case,
                quantity(typical(t.device), t.unit) if t.device else "-",
                with_direction(typical(t.call), t.unit, t.higher_is_better),
                f"{t.memcpy_seconds / typical(t.primary):.0%}" if t.memcpy_seconds else "-",
            )
            for t in report.timings
        ],
    )


def _show_outcome(report: Report, title: str) -> None:
    if report.build_error is not None:
        out.print(printable(report.build_error))
    out.print(styled(report.outcome), printable(f" {title} on {report.target.label}"))
    if report.timing_only:
        out.print("  only benchmarks ran; a [[tests]] command would check values and memory")
    elif report.outcome == "not_checked" and all(c.status == "clean" for c in report.checks):
        out.print("  every check passed, but no sanitizer watched its memory")
    for check in report.checks:
        if check.status == "not_checked":
            out.print(printable(f"  not checked by {words(check.name)}: {check.reason}"))
