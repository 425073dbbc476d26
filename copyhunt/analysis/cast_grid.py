"""Sorts a report's cases by the source and destination dtype in their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from copyhunt.analysis.evidence import evidence_of, union
from copyhunt.model.case import ITEMSIZES
from copyhunt.model.report import BOUNDS_CHECKS, Finding, Report

_CAST = re.compile(r"(\w+)>(\w+)$")


@dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class CastGrid:
    sources: list[str]
    destinations: list[str]
    tallies: dict[tuple[str, str], Tally]  # by source and destination
    is_whole: bool  # else a case that passed may only have escaped a check


def cast_grid(report: Report) -> CastGrid:
    tallies: dict[tuple[str, str], Tally] = defaultdict(Tally)

    def of(cases: Iterable[str]) -> list[Tally]:
        casts = filter(None, map(_CAST.search, cases))
        return [tallies[cast[1], cast[2]] for cast in casts if ITEMSIZES.keys() >= {*cast.groups()}]

    evidence = evidence_of(report)
    shown = [(finding, union(evidence.shown_by(finding).values())) for finding in report.findings]
    failed = union(cases for _, cases in shown)
    for tally in of(set(report.cases) - failed):
        tally.passed += 1
    for tally in of(failed):
        tally.failed += 1
    for tally in of(report.unsupported.keys() - failed):
        tally.unsupported += 1
    for finding, cases in shown:
        for tally in of(cases):
            if finding not in tally.findings[-1:]:
                tally.findings.append(finding)
    sources, destinations = (
        sorted({cast[side] for cast in tallies}, key=list(ITEMSIZES).index) for side in (0, 1)
    )
    is_whole = not (
        evidence.cut or evidence.unfinished or any(check.reason for check in report.checks)
    )
    is_whole &= any(check.name in BOUNDS_CHECKS for check in report.checks)
    return CastGrid(sources, destinations, dict(tallies), is_whole)
