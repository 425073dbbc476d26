"""Converts a report that has no `coverage`, as JSON. It is frozen, like the migrations that use it.

Such a report counts a check's cases without naming them, so what it leaves out has to come from
the names and the wording that its release used. Stored reports are converted by migration 0006,
and report files when they are uploaded. No other module may read those names.
"""

import hashlib
import re
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any

Json = dict[str, Any]

_MOST_LISTED = 200  # of a finding's cases
_BLOCKED = "did not get through the values check"
_SAMPLING_TOOLS = ("racecheck", "initcheck", "synccheck")
_INCIDENTAL = ("found/", "random/")
_VALUES_ALONE = ("huge/", "repeat/", "graph/")
_TIME = (
    r"([mnuµμ]|milli|micro|nano)?s(ec(ond)?s?)?|min(ute)?s?|h|hrs?|hours?|days?|cycles?|clk|clocks?"
)
# Seconds are left out: those were read as rates, so lower-is-better was the file's own choice.
_RATE = re.compile(rf"(?!({_TIME})\b).+(/|\bper\b|_per_) ?(?!s(ec(ond)?s?)?$)({_TIME})", re.I)
_OF_TROUBLE = re.compile("error|fail|fault|miss|drop|stall", re.I)


def with_coverage(report: Json, findings: list[Json]) -> Json:
    """`findings` are the report's own, which the store keeps apart from it."""
    cases, checks = report.get("cases", []), report.get("checks", [])
    faults = [each for each in findings if each["detector"] != "support"]
    covered: dict[str, Json] = {}
    for check in checks:
        if (passed := _passed(check, cases, faults)) is not None:
            covered[check["name"]] = {"passed": _positions(passed, cases), "failed": {}}
    for finding in faults:
        for name, failed in _cases_by_check(finding).items():
            entry = covered.setdefault(name, {"passed": "", "failed": {}})
            entry["failed"][finding["fingerprint"]] = _positions(failed, cases)
    coverage = {
        "checks": covered,
        "incidental": _positions({case for case in cases if case.startswith(_INCIDENTAL)}, cases),
        "is_exact": False,
        "sampled": [check["name"] for check in checks if _took_a_sample(check, cases)],
        "cut": [finding["fingerprint"] for finding in faults if _is_cut(finding, cases)],
    }
    checks = [check | {"blocked": _is_blocked(check, findings)} for check in checks]
    return report | {"checks": checks, "coverage": coverage}


def footprint_of(finding: Json, report: Json) -> Json:
    """Of one of the findings of a report from `with_coverage`."""
    coverage, detector = report["coverage"], finding["detector"]
    shown = _cases_by_check(finding)
    optional = {case for case in finding["cases"] if case.startswith(_INCIDENTAL)}
    if finding.get("smallest"):
        found = f"found/{finding['fingerprint']}"
        shown[detector].add(found)
        optional.add(found)
    is_sampled = detector in coverage.get("sampled", ())
    nature = f"{finding['kind']} {finding.get('access') or ''}".strip()
    return {
        "fingerprints": [finding["fingerprint"]],
        "nature": "support" if detector == "support" else nature,
        "cases": {check: sorted(cases) for check, cases in shown.items()},
        "optional": sorted(set().union(*shown.values()) if is_sampled else optional),
        "site": _site_of(finding),
        "is_whole": not (is_sampled or finding["fingerprint"] in coverage.get("cut", ())),
    }


def corrected_digest(unit: str, digest: str) -> str | None:
    """For a rate, such as ops/ms or tokens/min, that was taken to be better when lower."""
    is_rate = _RATE.fullmatch(unit[:200]) and not _OF_TROUBLE.search(unit)
    is_misread = unit != "s" and is_rate and digest == _digest(unit, False)
    return _digest(unit, True) if is_misread else None


def converted_file(report: Json) -> Json:
    """A whole report, with its findings and its timings."""
    for side in filter(None, (report, report["baseline"])):
        for timing in side["timings"]:
            if digest := corrected_digest(timing["unit"], timing["digest"]):
                timing.update(digest=digest, higher_is_better=True)
    return with_coverage(report, report["findings"])


def _digest(unit: str, higher_is_better: bool) -> str:
    return hashlib.sha256(f"{unit}\0{higher_is_better}".encode()).hexdigest()[:12]


def _passed(check: Json, cases: list[str], findings: list[Json]) -> set[str] | None:
    """None where that is not known."""
    name = check["name"]
    own = [f for f in findings if name in (f["detector"], *f.get("also_detected_by", ()))]
    # These two ran just the cases that the report lists, even if they then stopped.
    is_listed = check["reason"] is None or name in ("values", "benchmark")
    if not is_listed or name == "timing" or any(len(f["cases"]) >= _MOST_LISTED for f in own):
        return None
    return set(cases).difference(*(finding["cases"] for finding in own))


def _cases_by_check(finding: Json) -> dict[str, set[str]]:
    detector, cases = finding["detector"], set(finding["cases"])
    by_values = {case for case in cases if case.startswith(_VALUES_ALONE)}
    if detector in ("values", "support") or not by_values:
        return {detector: cases}
    return {detector: cases - by_values, "values": by_values}


def _took_a_sample(check: Json, cases: list[str]) -> bool:
    return check["name"] in _SAMPLING_TOOLS and check["cases_run"] < len(cases)


def _is_cut(finding: Json, cases: list[str]) -> bool:
    """A test's finding names the command, and not which of its tests failed."""
    is_of_a_test = (finding.get("case") or "").startswith("test/")
    listed = finding["cases"]
    return is_of_a_test or len(listed) >= _MOST_LISTED or not set(listed) <= set(cases)


def _is_blocked(check: Json, findings: list[Json]) -> bool:
    if check["status"] == "not_checked":
        return bool(findings) and _BLOCKED in str(check["reason"])
    return check["reason"] is not None


def _site_of(finding: Json) -> Json:
    file, line, source = finding.get("file"), finding.get("line"), finding.get("source")
    lines = dict(enumerate(source["lines"], source["first_line"])) if source else {}
    frames = (frame for frame in finding.get("stack", ()) if frame["file"] == file)
    function = next((frame["function"] for frame in frames), None)
    return {
        "file": (file or "").rpartition("/")[2],
        "line": line or 0,
        "function": re.split("[<(]", function or "")[0],
        "text": "".join(lines.get(line or 0, "").split()),
    }


def _positions(chosen: Collection[str], cases: Iterable[str]) -> str:
    """As ranges, such as "0-9,12"."""
    ranges = []
    for is_chosen, run in groupby(enumerate(cases), lambda numbered: numbered[1] in chosen):
        numbers = [number for number, _ in run]
        if is_chosen:
            ranges.append(f"{numbers[0]}-{numbers[-1]}" if numbers[1:] else str(numbers[0]))
    return ",".join(ranges)
