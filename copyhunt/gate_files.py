"""Writes a comparison's JSON as Markdown for a pull request, and as JUnit XML."""

import re
from xml.etree import ElementTree

from copyhunt.plain import from_plain
from copyhunt.report import Finding
from copyhunt.report_document import Document
from copyhunt.wording import VERDICTS, counted, headline, interval, location, quantity, words

_MAX_ROWS = 40  # a comment on GitHub may have 65,536 characters
_MAX_TEXT = 200


def markdown(comparisons: list[Document]) -> str:
    return "\n".join(line for each in comparisons for line in (*_section(each), ""))


def _section(comparison: Document) -> list[str]:
    revisions = [side["revision"][:10] for side in (comparison["head"], comparison["base"]) if side]
    lines = [f"### copyhunt: {VERDICTS[comparison['verdict']]}", ""]
    lines += [f"{' against '.join(map(_code, revisions))} on {_code(comparison['target'])}", ""]
    items = [f"**Not checked:** {_code(gap)}" for gap in comparison["gaps"]]
    for label, key in (("**New:**", "new_findings"), ("Fixed:", "fixed_findings")):
        items += [
            f"{label} {headline(f)}, {_code(location(f))}: {_code(f.message)}"
            for f in _findings(comparison, key)
        ]
    lines += [f"- {item}" for item in items[:_MAX_ROWS]] + [""] * bool(items)
    cases = comparison["cases"]
    notable = [c for c in cases if {c["verdict"], c["call"]["verdict"]} != {"same"}][:_MAX_ROWS]
    if notable:
        lines += [
            "| Case | Verdict | Ratio | Interval | Base | Head | Call time |",
            "|---" * 7 + "|",
        ]
    for case in notable:
        times = (
            _code(quantity(case[f"{side}_seconds"], case["unit"])) for side in ("base", "head")
        )
        cells = (
            _code(case["case"]),
            case["verdict"],
            f"{case['ratio']:.3f}",
            _interval(case),
            *times,
        )
        escaped = (cell.replace("|", r"\|") for cell in (*cells, case["call"]["verdict"]))
        lines.append(f"| {' | '.join(escaped)} |")
    left_out = len(cases) - len(notable) + max(0, len(items) - _MAX_ROWS)
    return lines + ["", f"{counted(left_out, 'unchanged or further row')} not shown."] * bool(
        left_out
    )


def junit(comparisons: list[Document]) -> bytes:
    root = ElementTree.Element("testsuites", name="copyhunt")
    for comparison in comparisons:
        tests = _tests(comparison)
        counts = {
            plural: str(sum(kind == singular for _, kind, _ in tests))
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
        for name, kind, message in tests:
            test = ElementTree.SubElement(suite, "testcase", name=_xml(name), classname=target)
            if kind:
                ElementTree.SubElement(test, kind, message=_xml(message))
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _tests(comparison: Document) -> list[tuple[str, str | None, str]]:
    tests: list[tuple[str, str | None, str]] = [
        *(
            (f"{headline(f)}, {location(f)}", "failure", f.message)
            for f in _findings(comparison, "new_findings")
        ),
        *((f"not checked: {gap[:60]}", "error", gap) for gap in comparison["gaps"]),
    ]
    tests = tests or [("no new finding", None, "")]
    for case in comparison["cases"]:
        worst = case["call"] if case["call"]["verdict"] == "slower" != case["verdict"] else case
        kind = {"slower": "failure", "inconclusive": "skipped"}.get(worst["verdict"])
        tests.append(
            (
                case["case"],
                kind,
                f"{words(worst['verdict'])}: {worst['ratio']:.3f} ({_interval(worst)})",
            )
        )
    return tests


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
