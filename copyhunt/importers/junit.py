"""JUnit XML, as pytest, GoogleTest, CTest and Catch2 write it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, fromstring

from copyhunt.support.errors import InputError

MAX_TESTS = 100_000

Status = Literal["failed", "passed", "skipped"]

_WORST_FIRST: tuple[Status, ...] = ("failed", "passed", "skipped")
_MAX_NAME, _MAX_MESSAGE, _MAX_LOG = 400, 500, 4000


@dataclass(frozen=True)
class JunitCase:
    name: str
    status: Status
    message: str = ""
    log: str = ""


def read_junit(files: Iterable[str]) -> list[JunitCase]:
    """One for each name in the files' texts. If a name is there twice, its worst result counts."""
    cases: dict[str, JunitCase] = {}
    for text in files:
        for case in map(_case, _root(text).iter("testcase")):
            both = (cases.get(case.name, case), case)
            cases[case.name] = min(both, key=lambda each: _WORST_FIRST.index(each.status))
        if len(cases) > MAX_TESTS:
            raise InputError(f"there are more than the limit of {MAX_TESTS:,} tests")
    return list(cases.values())


def _root(text: str) -> Element:
    # One could declare entities. A test's output, further down, may hold any text.
    if "<!DOCTYPE" in text.partition("<testsuite")[0]:
        raise InputError("JUnit XML has no DOCTYPE")
    try:
        root = fromstring(text.lstrip())
    except ParseError as error:
        raise InputError(f"the JUnit XML is cut off or damaged: {error}") from None
    if root.tag not in ("testsuites", "testsuite"):
        raise InputError(f"this is not JUnit XML: it starts with <{root.tag[:40]}>")
    return root


def _case(element: Element) -> JunitCase:
    parts = dict.fromkeys(filter(None, (element.get("classname"), element.get("name"))))
    name = "".join(c if c.isprintable() else " " for c in "::".join(parts))[:_MAX_NAME] or "unnamed"
    if failures := [child for child in element if child.tag in ("failure", "error")]:
        log = failures[0].text or element.findtext("system-out") or ""
        return JunitCase(name, "failed", _message(failures[0], "it failed"), log[-_MAX_LOG:])
    if (skipped := element.find("skipped")) is not None:
        return JunitCase(name, "skipped", _message(skipped, "it was skipped"))
    if element.get("status") in ("notrun", "disabled"):
        return JunitCase(name, "skipped", "it is disabled")
    return JunitCase(name, "passed")


def _message(element: Element, otherwise: str) -> str:
    return (
        " ".join((element.get("message") or element.text or "").split())[:_MAX_MESSAGE] or otherwise
    )
