"""Follows a fault from one run to another, by the cases that show it as well as by its line."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from copyhunt.analysis.changed_values import has_changed
from copyhunt.analysis.evidence import NO_CASES, Cases, Evidence, union
from copyhunt.analysis.fingerprints import bare_function, count_line
from copyhunt.model.globs import command_of
from copyhunt.model.report import CHANGE, SUPPORT, Finding, Report
from copyhunt.model.summaries import CaseSummary

# absent: enough to tell which commit brought a fault in, but not to call it fixed.
Presence = Literal["shown", "fixed", "absent", "unknown"]

_FINGERPRINTS_KEPT = 50
_BY_CHANGE: dict[bool | None, Presence] = {True: "shown", False: "fixed", None: "unknown"}


@dataclass(frozen=True)
class Site:
    file: str = ""  # without its folder
    line: int = 0
    function: str = ""
    text: str = ""
    copies: int = 0  # of that text in the file, if they were counted


@dataclass(frozen=True)
class Footprint:
    """All that is known of one fault."""

    fingerprints: tuple[str, ...]  # oldest first; rewording its line gives it another
    nature: str
    cases: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by check
    optional: tuple[str, ...] = ()  # cases that a run need not have to show it fixed
    site: Site = Site()
    is_whole: bool = True  # else more cases may have shown it
    is_spread: bool = False  # it stands for these cases alone; the fault was there in others
    before: CaseSummary | None = None  # the results that a case had, if the fault is their change

    @cached_property
    def all_cases(self) -> Cases:
        return union(self.cases.values())

    @property
    def required_cases(self) -> Cases:
        return self.all_cases.difference(self.optional)

    def within(self, cases: Collection[str]) -> "Footprint":
        kept = {check: tuple(c for c in own if c in cases) for check, own in self.cases.items()}
        return replace(self, cases=kept, is_spread=True)


def nature_of(finding: Finding) -> str:
    if finding.detector == SUPPORT:
        return SUPPORT
    if finding.detector == CHANGE:
        return f"{CHANGE} {finding.fingerprint}"  # no two changes are one
    return f"{finding.kind} {finding.access or ''}".strip()


def function_of(finding: Finding) -> str:
    frame = next((f for f in finding.stack if f.file == finding.file), None)
    return bare_function(frame.function if frame else None)


def footprint_of(finding: Finding, evidence: Evidence) -> Footprint:
    shown = dict(evidence.shown_by(finding))
    optional = union(shown.values()) & evidence.incidental
    if finding.smallest:  # later runs have it, and it may be all that is left of a random case
        found = {finding.regression_case_name}
        shown[finding.detector] = shown.get(finding.detector, NO_CASES) | found
        optional |= found
    is_sampled = finding.detector in evidence.sampled
    return Footprint(
        (finding.fingerprint,),
        nature_of(finding),
        {check: tuple(sorted(cases)) for check, cases in shown.items()},
        tuple(sorted(union(shown.values()) if is_sampled else optional)),
        _site_of(finding, evidence.report),
        is_whole=not (is_sampled or finding.fingerprint in evidence.cut),
        before=finding.before,
    )


def footprints_in(evidence: Evidence) -> list[Footprint]:
    return [footprint_of(finding, evidence) for finding in evidence.report.findings]


def match_faults(
    known: Sequence[Footprint], seen: Sequence[Footprint], report: Report
) -> list[Footprint | None]:
    """For each known fault, the one of a report's that it is. No finding serves two faults."""
    digests = {path.rpartition("/")[2]: each for path, each in report.line_digests.items()}

    def can_be(fault: Footprint, other: Footprint) -> bool:
        return _is_same_place(fault.site, other.site, digests.get(fault.site.file))

    def by_name(fault: Footprint) -> Footprint | None:
        named = (by_fingerprint[key] for key in fault.fingerprints if key in by_fingerprint)
        return next((each for each in named if not _is_a_new_copy(fault.site, each.site)), None)

    by_fingerprint = {footprint.fingerprints[0]: footprint for footprint in seen}
    matches = list(map(by_name, known))
    taken = {match.fingerprints[0] for match in matches if match}
    free = [footprint for footprint in seen if footprint.fingerprints[0] not in taken]
    owners: dict[str, Footprint] = {}
    # Lines that only moved go first. Else thousands of faults in one case would all be paired.
    for is_same_line in (True, False):
        unmatched = {number: fault for number, fault in enumerate(known) if not matches[number]}
        for number, other in _likely_pairs(unmatched, free, is_same_line=is_same_line):
            if matches[number] is None and can_be(known[number], other):
                owner = owners.setdefault(other.fingerprints[0], known[number])
                if not set(owner.fingerprints).isdisjoint(known[number].fingerprints):
                    matches[number] = other
    return matches


def presence(fault: Footprint, evidence: Evidence, match: Footprint | None) -> Presence:
    """`match` is what `match_faults` found for it in this evidence."""
    if fault.before:
        return _BY_CHANGE[has_changed(fault.before, evidence.report)]
    cases, unsupported = fault.all_cases, evidence.report.unsupported.keys()
    if fault.nature == SUPPORT and not unsupported.isdisjoint(cases):
        return "shown"
    if match and not (fault.is_spread and cases.isdisjoint(match.all_cases)):
        return "shown"
    if _is_fixed(fault, evidence):
        return "fixed"
    if not cases.isdisjoint(evidence.stopped):
        return "unknown"
    if any(not cases.isdisjoint(evidence.looked_at(check)) for check in fault.cases):
        return "absent"
    if not cases.isdisjoint(evidence.ran) or not evidence.report.skipped.keys().isdisjoint(cases):
        return "unknown"
    # The revision refuses the cases, or does not have them yet.
    is_clean = any(c.name in fault.cases and c.status == "clean" for c in evidence.report.checks)
    return "absent" if cases and (is_clean or not unsupported.isdisjoint(cases)) else "unknown"


def followed(fault: Footprint, match: Footprint, evidence: Evidence, *, grows: bool) -> Footprint:
    """The fault after another sighting. A case leaves it only by passing, so none is hidden."""
    fingerprints = tuple(dict.fromkeys((*fault.fingerprints, *match.fingerprints)))
    fault = replace(fault, fingerprints=fingerprints[-_FINGERPRINTS_KEPT:], site=match.site)
    if fault.is_spread or (fault.is_whole and not grows):
        return fault
    cases = {check: set(own) - evidence.passed_by(check) for check, own in fault.cases.items()}
    for check, own in match.cases.items():
        cases.setdefault(check, set()).update(own)
    gone = set(fault.optional) - evidence.ran - match.all_cases  # another night's random cases
    # It still shows in a command, so the tests which that no longer has were not its only way.
    gone |= {c for c in fault.all_cases - match.all_cases if command_of(c) in match.all_cases}
    kept = {check: tuple(sorted(own - gone)) for check, own in cases.items()}
    optional = {*fault.optional, *match.optional} & union(kept.values())
    return replace(fault, cases=kept, optional=tuple(sorted(optional)), is_whole=match.is_whole)


def suppressed_cases(
    suppressions: Sequence[Footprint], seen: Sequence[Footprint], report: Report
) -> dict[str, Cases]:
    """By fingerprint, the cases of a run's findings that a suppression covers."""
    covered: dict[str, Cases] = {}
    matches = match_faults(suppressions, seen, report)
    for suppression, match in zip(suppressions, matches, strict=True):
        if match:
            cases = suppression.all_cases if suppression.is_whole else match.all_cases
            cases |= {case for case in match.all_cases if command_of(case) in cases}
            key = match.fingerprints[0]
            covered[key] = covered.get(key, NO_CASES) | cases
    return covered


def _is_fixed(fault: Footprint, evidence: Evidence) -> bool:
    if not fault.is_whole and not fault.all_cases.isdisjoint(evidence.failing_commands):
        return False  # it may be one of these, from a report that did not name a command's tests
    has_passed, excusable = False, set(fault.optional) - evidence.failing
    for check, cases in fault.cases.items():
        left = set(cases) - evidence.passed_by(check)
        if not left <= excusable:
            return False
        has_passed |= len(left) < len(cases)
    return has_passed


def _likely_pairs(
    known: dict[int, Footprint], seen: list[Footprint], *, is_same_line: bool
) -> list[tuple[int, Footprint]]:
    """Faults of one nature that share a case, likeliest first. An imported log has only lines."""

    def marks(fault: Footprint) -> list[tuple[object, ...]]:
        line = (fault.site.text, fault.site.function) if is_same_line else None
        if fault.all_cases or not fault.site.file:
            return [(fault.nature, line, case) for case in fault.all_cases]
        return [(fault.nature, line, fault.site.file, fault.site.line)]

    if not known:
        return []
    holders = defaultdict(set)
    for index, other in enumerate(seen):
        for mark in marks(other):
            holders[mark].add(index)
    pairs = [
        (number, seen[index])
        for number, fault in known.items()
        for index in sorted(set().union(*(holders.get(mark, ()) for mark in marks(fault))))
    ]
    return sorted(pairs, key=lambda pair: _distance(known[pair[0]], pair[1]))


def _is_same_place(known: Site, other: Site, its_file_now: str | None) -> bool:
    """Whether the known line is where the other is, or was moved or reworded into it."""
    if not (known.function and other.function):  # as in code without debug information
        return not (known.text and other.text) or known.text == other.text
    if known.text and known.text == other.text:
        is_renamed = known.file == other.file and 0 < other.copies <= known.copies
        return known.function == other.function or is_renamed
    is_still_there = its_file_now and 0 < known.copies <= count_line(its_file_now, known.text)
    return known.function == other.function and not is_still_there


def _is_a_new_copy(known: Site, other: Site) -> bool:
    """A fingerprint numbers equal lines, so one added above the known line takes its name."""
    return 0 < known.copies < other.copies and known.function != other.function


def _distance(a: Footprint, b: Footprint) -> tuple[bool, bool, float, int]:
    shared = len(a.all_cases & b.all_cases) / max(1, len(a.all_cases | b.all_cases))
    return (
        a.site.text != b.site.text,
        a.site.function != b.site.function,
        -shared,
        abs(a.site.line - b.site.line),
    )


def _site_of(finding: Finding, report: Report) -> Site:
    text = "".join((finding.source_line or "").split())
    name = (finding.file or "").rpartition("/")[2]
    copies = count_line(report.line_digests.get(finding.file or "", ""), text)
    return Site(name, finding.line or 0, function_of(finding), text, copies)
