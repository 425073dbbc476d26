"""Writes a comparison's JSON as Markdown for a pull request, and as JUnit XML."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from copyhunt.model.report import SUPPORT, Finding, OperatorSummary
from copyhunt.output.report_document import Document
from copyhunt.support.plain import from_plain
from copyhunt.wording import (
    VERDICTS,
    config_change,
    counted,
    declared_operator,
    fault_name,
    headline,
    interval,
    listed,
    location,
    operator_state,
    quantity,
    shown_operators,
    version_changes,
    with_direction,
    words,
)

_MAX_CHARACTERS = 60_000  # a comment on GitHub may have 65,536
_MAX_ROWS = 40  # of each kind
_MAX_TEXT, _CASES_NAMED, _PACKAGES_NAMED = 400, 5, 8


class _Test(NamedTuple):
    name: str
    trouble: str | None = None  # JUnit's element for it
    message: str = ""
    details: str = ""


def markdown(comparisons: list[Document], server: str) -> str:
    """Links lead to the dashboard at `server`."""
    room = _MAX_CHARACTERS // max(1, len(comparisons))
    return "\n".join(_section(each, server.rstrip("/"), room) for each in comparisons)


def _section(comparison: Document, server: str, room: int) -> str:
    base, head = comparison["base"], comparison["head"]
    sides = " against ".join(_code(_name_of(side)) for side in (head, base) if side)
    path = f"compare?base_run={base['id']}&head_run={head['id']}" if base else f"runs/{head['id']}"
    text = f"### copyhunt: {VERDICTS[comparison['verdict']]}\n\n"
    text += f"{sides} on {_code(comparison['target'])} · [Details]({server}/{path})\n\n"
    cases = comparison["cases"]
    notable = [c for c in cases if {c["verdict"], c["call"]["verdict"]} != {"same"}][:_MAX_ROWS]
    table, left_out = _table(notable), len(cases) - len(notable)
    for items in _items(comparison, server):
        for number, item in enumerate(items):
            if number < _MAX_ROWS and len(text) + len(item) + len(table) < room:
                text += f"- {item}\n"
            else:
                left_out += 1
    text = f"{text.rstrip()}\n{table}"
    if left_out:
        text += f"\n{counted(left_out, 'unchanged or further row')} not shown.\n"
    return text


def _name_of(run: Document) -> str:
    release = run["release"]
    return f"{release['package']} {release['version']}" if release else str(run["revision"][:10])


def _items(comparison: Document, server: str) -> Iterator[list[str]]:
    """One list for each kind of news, the most urgent first."""

    def faults(label: str, key: str, side: str) -> list[str]:
        run = comparison[side]
        return [f"{label} {_fault(f, server, run['id'])}" for f in _findings(comparison, key)]

    if comparison["config_changed"]:
        keys = ", ".join(map(_code, comparison["changed_settings"]))
        yield [f"**{config_change(keys)}**"]
    if changes := comparison["base"] and comparison["changed_packages"]:
        yield [f"**Packages differ:** {_code(listed(version_changes(changes), _PACKAGES_NAMED))}"]
    yield [f"**Not checked:** {_code(gap)}" for gap in comparison["gaps"]]
    yield [f"**Accepted:** {_code(gap['text'])}" for gap in comparison["accepted"]]
    for label, key in (("Added", "added_cases"), ("Dropped", "dropped_cases"), ("Flaky", "flaky")):
        if names := comparison[key]:
            yield [f"{label}: {_code(listed(names, _CASES_NAMED))}"]
    yield faults("**New:**", "new_findings", "head")
    yield [
        f"**Why** {_code(listed(each['cases'], 1))} **got slower:** {_code(each['summary'])}"
        for each in comparison["explanations"]
    ]
    head = comparison["head"]["id"]
    yield [
        f"**Spread** to {_code(listed(finding.cases))}: {_fault(finding, server, head)}"
        for finding in _findings(comparison, "spread_findings")
    ]
    suppressed = {finding.fingerprint for finding in _findings(comparison, "suppressed_findings")}
    yield [
        f"{'Suppressed' if finding.fingerprint in suppressed else 'Failing on both sides'}: "
        + _fault(finding, server, head)
        for finding in _findings(comparison, "present_findings")
    ]
    yield faults("Fixed:", "fixed_findings", "base")
    yield faults("Not seen, and not shown to be fixed:", "unchecked_findings", "base")
    yield [f"{_code(each.name)}: {operator_state(each)}" for each in _operators(comparison)]


def _fault(finding: Finding, server: str, run: int) -> str:
    operator = declared_operator(finding)
    text = f"{fault_name(finding)} in {_code(operator)}" if operator else fault_name(finding)
    text += f", {_code(location(finding))}: {_code(finding.message)}"
    if operator and finding.smallest:
        text += f", with {_code('; '.join(finding.smallest.table().lines()))}"
    if finding.detector == SUPPORT and not finding.repro:  # only the comparison has it
        return text
    if finding.before is None:
        text += f" ([details]({server}/runs/{run}/findings/{quote(finding.fingerprint, safe='')}))"
    if finding.repro:  # indented by four, a line is code whatever it holds
        text += f"\n\n      {' '.join(_xml(finding.repro).splitlines())}\n"
    return text


def _table(cases: list[Document]) -> str:
    if not cases:
        return ""
    lines = [
        "",
        "| Case | Verdict | Ratio | Interval | Base | Head | Call time |",
        "|---" * 7 + "|",
    ]
    for case in cases:
        base = quantity(case["base_seconds"], case["unit"])
        head = with_direction(case["head_seconds"], case["unit"], case["higher_is_better"])
        cells = (
            _code(case["case"]),
            case["verdict"],
            f"{case['ratio']:.3f}",
            _interval(case),
            _code(base),
            _code(head),
            case["call"]["verdict"],
        )
        escaped = (cell.replace("|", r"\|") for cell in cells)
        lines.append(f"| {' | '.join(escaped)} |")
    return "\n".join(lines) + "\n"


def junit(comparisons: list[Document]) -> bytes:
    root = ElementTree.Element("testsuites", name="copyhunt")
    for comparison in comparisons:
        tests = _tests(comparison)
        counts = {
            plural: str(sum(test.trouble == singular for test in tests))
            for plural, singular in (
                ("failures", "failure"),
                ("errors", "error"),
                ("skipped", "skipped"),
            )
        }
        target = _xml(comparison["target"])
        suite = ElementTree.SubElement(
            root, "testsuite", counts, name=target, tests=str(len(tests))
        )
        if operators := _operators(comparison):
            properties = ElementTree.SubElement(suite, "properties")
            for each in operators:
                state = operator_state(each)
                ElementTree.SubElement(properties, "property", name=_xml(each.name), value=state)
        for name, trouble, message, details in tests:
            test = ElementTree.SubElement(suite, "testcase", name=_xml(name), classname=target)
            if trouble:
                ElementTree.SubElement(test, trouble, message=_xml(message)).text = _xml(details)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _tests(comparison: Document) -> list[_Test]:
    tests: list[_Test] = []
    for f in _findings(comparison, "new_findings"):
        tests.append(_failure(f, f.message))
    for f in _findings(comparison, "spread_findings"):
        tests.append(_failure(f, f"spread to {listed(f.cases)}"))
    tests += [_Test(f"not checked: {gap[:60]}", "error", gap) for gap in comparison["gaps"]]
    tests = tests or [_Test("no new finding")]
    for case in comparison["flaky"]:
        tests.append(_Test(f"flaky: {case}", "skipped", "it failed, but not every time"))
    for gap in comparison["accepted"]:
        tests.append(_Test(f"accepted: {gap['text'][:60]}", "skipped", gap["text"]))
    for case in comparison["cases"]:
        is_only_call_slower = case["call"]["verdict"] == "slower" and case["verdict"] != "slower"
        worst = case["call"] if is_only_call_slower else case
        kind = {"slower": "failure", "inconclusive": "skipped"}.get(worst["verdict"])
        message = f"{words(worst['verdict'])}: {worst['ratio']:.3f} ({_interval(worst)})"
        if case["higher_is_better"]:
            message += f"; for {case['unit'] or 'this value'}, higher is better"
        tests.append(_Test(case["case"], kind, message))
    return tests


def _failure(finding: Finding, message: str) -> _Test:
    smallest = finding.smallest.table().lines() if finding.smallest else []
    details = "\n".join([*smallest, finding.repro or ""]).strip()
    return _Test(f"{headline(finding)}, {location(finding)}", "failure", message, details)


def _operators(comparison: Document) -> Sequence[OperatorSummary]:
    operators = comparison["head"]["operators"] if comparison["base"] else ()
    return shown_operators([from_plain(OperatorSummary, each) for each in operators])


def _findings(comparison: Document, key: str) -> list[Finding]:
    return [from_plain(Finding, finding) for finding in comparison[key]]


def _interval(result: Document) -> str:
    low, high = result["interval"]
    return interval((low, float("inf") if high is None else high))


def _code(text: str) -> str:
    """In a code span, others' text cannot link, mention anyone or hide anything."""
    return "`" + (" ".join(_xml(text).split())[:_MAX_TEXT].replace("`", "'") or "-") + "`"


def _xml(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "", text)
