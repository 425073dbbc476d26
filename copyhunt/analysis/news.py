"""Puts a comparison into words, once. The terminal, the comment, JUnit and the page lay it out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timings import looks_faster
from copyhunt.model.report import Finding
from copyhunt.wording import counted, headline, judged_by, listed, location, version_changes

# In the order of the list, the most urgent first.
NewsKind = Literal[
    "new",
    "spread",
    "not_checked",
    "disturbed",
    "waived",
    "waiver",
    "accepted",
    "flaky",
    "config",
    "reference",
    "environment",
    "added",
    "present",
    "suppressed",
    "fixed",
    "unseen",
]

_CASES_NAMED, _PACKAGES_NAMED = 5, 20
_LABELS: dict[NewsKind, str] = {
    "new": "New",
    "spread": "Spread",
    "not_checked": "Not checked",
    "disturbed": "Timing was disturbed",
    "waived": "Waived",
    "waiver": "Waiver",
    "accepted": "Accepted",
    "flaky": "Flaky, so no commit is blamed",
    "config": "copyhunt.toml changed",
    "reference": "Reference",
    "environment": "The environment differs",
    "added": "Added",
    "present": "Still present",
    "suppressed": "Suppressed",
    "fixed": "Fixed",
    "unseen": "Not seen, and not shown to be fixed",
}
# Of two targets or two subjects, neither comes before the other.
_LABELS_ACROSS: dict[NewsKind, str] = {
    "new": "Only in the head",
    "fixed": "Only in the base",
    "present": "In both",
}


@dataclass(frozen=True)
class News:
    kind: NewsKind
    label: str  # our own words
    text: str  # which may hold a project's
    finding: Finding | None = None

    @property
    def side(self) -> Literal["base", "head"]:
        """The run that has its finding."""
        return "base" if self.kind in ("fixed", "unseen") else "head"

    def __str__(self) -> str:
        return f"{self.label}: {self.text}"


def news_of(comparison: ReportComparison, *, across: bool = False) -> list[News]:
    labels = _LABELS | _LABELS_ACROSS if across else _LABELS
    items = [
        *(News(kind, labels[kind], text) for kind, text in _remarks(comparison) if text),
        *(News(kind, labels[kind], _told(kind, f), f) for kind, f in _findings(comparison)),
    ]
    return sorted(items, key=lambda item: list(_LABELS).index(item.kind))


def summary_of(comparison: ReportComparison, *, across: bool = False) -> str:
    """One line on all that has changed, or seems to have."""
    findings, base = comparison.findings, comparison.base
    faster = [
        case.result.verdict
        for case in comparison.cases
        if not case.is_slower and looks_faster(case, base.thresholds, on_host=base.target.is_host)
    ]
    counts = (
        (len(findings.new), *(("finding", "only in the head") if across else ("new finding", ""))),
        (len(findings.spread), "fault", "spread"),
        (len(findings.fixed), "finding", "only in the base" if across else "fixed"),
        (len(comparison.slower), "case", "slower"),
        (len(comparison.unconfirmed), "case", "perhaps slower"),
        (faster.count("faster"), "case", "faster"),
        (faster.count("inconclusive"), "case", "perhaps faster"),
        (len(comparison.waived_cases) + len(findings.waived), "change", "waived"),
    )
    parts = [f"{counted(count, noun)} {what}".strip() for count, noun, what in counts if count]
    if parts:
        return ", ".join(parts)
    return "Nothing new found, but not all was checked" if comparison.missing else "No change found"


def _findings(comparison: ReportComparison) -> Iterator[tuple[NewsKind, Finding]]:
    changes = comparison.findings
    told = {each.fingerprint for each in (*changes.suppressed, *changes.spread, *changes.waived)}
    lists: dict[NewsKind, list[Finding]] = {
        "new": changes.new,
        "spread": changes.spread,
        "waived": changes.waived,
        "present": [each for each in changes.present if each.fingerprint not in told],
        "suppressed": changes.suppressed,
        "fixed": changes.fixed,
        "unseen": changes.unchecked,
    }
    return ((kind, finding) for kind, findings in lists.items() for finding in findings)


def _told(kind: NewsKind, finding: Finding) -> str:
    text = f"{headline(finding)}, {location(finding)}"
    return f"{text}, to {listed(finding.cases)}" if kind == "spread" else text


def _remarks(comparison: ReportComparison) -> Iterator[tuple[NewsKind, str]]:
    for gap in comparison.missing:
        yield "not_checked", gap.text
    for side, report in (("base", comparison.base), ("head", comparison.head)):
        for disturbance in report.disturbances:
            yield "disturbed", f"in the {side}, {disturbance}"
    if comparison.waived_cases:
        yield "waived", f"the slowdown of {listed(sorted(comparison.waived_cases), _CASES_NAMED)}"
    for waiver in comparison.waivers:
        globs = " ".join(f"--waive {glob}" for glob in waiver.globs)
        yield "waiver", f"by {waiver.author}: {waiver.note or globs}"
    for gap in comparison.accepted:
        yield "accepted", gap.text
    yield "flaky", listed(comparison.flaky, _CASES_NAMED)
    if comparison.has_config_changed:
        yield "config", ", ".join(comparison.changed_settings) or "its text alone"
    for operator in comparison.head.operators:
        if operator.reference_from:
            yield "reference", f"{operator.name} was {judged_by(operator)}"
    versions = version_changes({**comparison.changed_tools, **comparison.changed_packages})
    yield "environment", listed(versions, _PACKAGES_NAMED)
    yield "added", listed(comparison.added, _CASES_NAMED)
