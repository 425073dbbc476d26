"""Writes a comparison's JSON as Markdown for a pull request, and as JUnit XML."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from copyhunt.analysis.news import News
from copyhunt.model.case import COPY_NAME
from copyhunt.model.report import SUPPORT, OperatorSummary
from copyhunt.output.report_document import Document
from copyhunt.support.plain import from_plain
from copyhunt.wording import (
    VERDICTS,
    counted,
    interval,
    listed,
    operator_state,
    quantity,
    ratio_text,
    shown_operators,
    with_direction,
    words,
)

MAX_CHARACTERS = 60_000  # a comment on GitHub may have 65,536
_MAX_ROWS = 40  # of each kind
_MAX_TEXT, _MAX_REPRO = 400, 2000
_ROOM_FOR_THE_END = 500  # of a section
_URGENT = ("new", "spread", "not_checked", "disturbed", "waived", "accepted", "config")
_JUNIT_ELEMENTS = {"new": "failure", "spread": "failure", "not_checked": "error"}
_JUNIT_ELEMENTS |= dict.fromkeys(("waived", "accepted", "flaky"), "skipped")


class _Test(NamedTuple):
    name: str
    trouble: str | None = None  # JUnit's element for it
    message: str = ""
    details: str = ""


def markdown(comparisons: list[Document], server: str) -> str:
    """Links lead to the dashboard at `server`."""
    room = MAX_CHARACTERS // max(1, len(comparisons)) - _ROOM_FOR_THE_END
    return "\n".join(_section(each, server.rstrip("/"), room) for each in comparisons)


def _section(comparison: Document, server: str, room: int) -> str:
    base, head = comparison["base"], comparison["head"]
    sides = " against ".join(_code(_name_of(side)) for side in (head, base) if side)
    path = f"compare?base_run={base['id']}&head_run={head['id']}" if base else f"runs/{head['id']}"
    text = f"### copyhunt: {VERDICTS[comparison['verdict']]}\n\n{comparison['summary']}. "
    text += f"{sides} on {_code(comparison['target'])} · [Details]({server}/{path})"
    if comparison["can_be_waived"]:
        text += f" · [Waive a deliberate change]({server}/{path}#waive)"
    cases = comparison["cases"]
    notable = [c for c in cases if {c["verdict"], c["call"]["verdict"]} != {"same"}]
    rows = _fitting(list(map(_row, notable[:_MAX_ROWS])), (room - len(text)) // 2)
    every_item = list(_items(comparison, server))
    items = _fitting(list(filter(None, every_item)), room - len(text) - len("".join(rows)))
    text += "\n\n" + "".join(items)
    if rows:
        text += "\n| Case | Verdict | Ratio | Interval | Base | Head | Call time |\n"
        text += "|---" * 7 + "|\n" + "".join(rows)
    if left_out := len(cases) - len(rows) + len(every_item) - len(items):
        text += f"\n{counted(left_out, 'unchanged or further row')} not shown.\n"
    return text


def _fitting(lines: list[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        if len(line) <= room:
            kept.append(line)
            room -= len(line)
    return kept


def _name_of(run: Document) -> str:
    release = run["release"]
    return f"{release['package']} {release['version']}" if release else str(run["revision"][:10])


def _items(comparison: Document, server: str) -> Iterator[str | None]:
    """None stands for one that is past the limit of its kind."""
    counts = Counter[str]()
    for item in _news(comparison):
        counts[item.kind] += 1
        is_shown = counts[item.kind] <= _MAX_ROWS
        yield _item(item, comparison, server) if is_shown else None
    for each in comparison["explanations"]:
        cases, summary = _code(listed(each["cases"], 1)), _code(each["summary"])
        yield f"- **Why** {cases} **got slower:** {summary}\n"
    for operator in _operators(comparison):
        yield f"- {_code(operator.name)}: {operator_state(operator)}\n"


def _item(item: News, comparison: Document, server: str) -> str:
    label = f"**{item.label}:**" if item.kind in _URGENT else f"{item.label}:"
    text, finding = f"- {label} {_code(item.text)}", item.finding
    if finding is None:
        return f"{text}\n"
    text += f": {_code(finding.message)}"
    if finding.smallest and finding.operator != COPY_NAME:
        text += f", with {_code('; '.join(finding.smallest.table().lines()))}"
    is_only_in_comparison = finding.before or (finding.detector == SUPPORT and not finding.repro)
    if not is_only_in_comparison:
        run, name = comparison[item.side]["id"], quote(finding.fingerprint, safe="")
        text += f" ([details]({server}/runs/{run}/findings/{name}))"
    if finding.repro and len(finding.repro) <= _MAX_REPRO:
        # Indented by four, a line is code whatever it holds.
        text += f"\n\n      {' '.join(_xml(finding.repro).splitlines())}\n"
    return f"{text}\n"


def _row(case: Document) -> str:
    cells = (
        _code(case["case"]),
        case["verdict"],
        _ratio(case),
        _interval(case),
        _code(quantity(case["base_seconds"], case["unit"])),
        _code(with_direction(case["head_seconds"], case["unit"], case["higher_is_better"])),
        case["call"]["verdict"],
    )
    escaped = (cell.replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(escaped)} |\n"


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
        lines = [comparison["summary"], *map(str, _news(comparison))]
        ElementTree.SubElement(suite, "system-out").text = _xml("\n".join(lines))
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _tests(comparison: Document) -> list[_Test]:
    tests = [_test_of(item) for item in _news(comparison) if item.kind in _JUNIT_ELEMENTS]
    if all(test.trouble == "skipped" for test in tests):
        tests.insert(0, _Test("no new finding"))
    waived = set(comparison["waived_cases"])
    for case in comparison["cases"]:
        is_only_call_slower = case["call"]["verdict"] == "slower" and case["verdict"] != "slower"
        worst = case["call"] if is_only_call_slower else case
        kind = {"slower": "failure", "inconclusive": "skipped"}.get(worst["verdict"])
        message = f"{words(worst['verdict'])}: {_ratio(worst)} ({_interval(worst)})"
        if case["higher_is_better"]:
            message += f"; for {case['unit'] or 'this value'}, higher is better"
        tests.append(_Test(case["case"], "skipped" if case["case"] in waived else kind, message))
    return tests


def _test_of(item: News) -> _Test:
    element, finding = _JUNIT_ELEMENTS[item.kind], item.finding
    if finding is None:
        return _Test(str(item)[:100], element, item.text)
    smallest = finding.smallest.table().lines() if finding.smallest else []
    details = "\n".join([*smallest, finding.repro or ""]).strip()
    return _Test(str(item), element, finding.message, details)


def _operators(comparison: Document) -> Sequence[OperatorSummary]:
    operators = comparison["head"]["operators"] if comparison["base"] else ()
    return shown_operators([from_plain(OperatorSummary, each) for each in operators])


def _news(comparison: Document) -> list[News]:
    return [from_plain(News, item) for item in comparison["news"]]


def _ratio(result: Document) -> str:
    return ratio_text(inf if result["ratio"] is None else result["ratio"])


def _interval(result: Document) -> str:
    return interval([inf if end is None else end for end in result["interval"]])


def _code(text: str) -> str:
    """In a code span, others' text cannot link, mention anyone or hide anything."""
    return "`" + (" ".join(_xml(text).split())[:_MAX_TEXT].replace("`", "'") or "-") + "`"


def _xml(text: str) -> str:
    return re.sub("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "", text)
