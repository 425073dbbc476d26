"""JUnit XML, as pytest, GoogleTest, CTest and Catch2 write it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import ParseError, XMLParser

from copyhunt.support.errors import InputError

MAX_TESTS = 100_000

Status = Literal["failed", "passed", "skipped"]

_WORST_FIRST: tuple[Status, ...] = ("failed", "passed", "skipped")
_MAX_NAME, _MAX_MESSAGE, _MAX_LOG = 400, 500, 4000
_MAX_DEPTH, _PIECE = 100, 1 << 20
_PARTS = {"failure": "failure", "error": "failure", "skipped": "skipped", "system-out": "output"}


@dataclass(frozen=True)
class JunitCase:
    name: str
    status: Status
    message: str = ""
    log: str = ""


# From a case and all that it printed, the cases that stand for it.
Expansion = Callable[[JunitCase, str], list[JunitCase]]


def read_junit(files: Iterable[str], expand: Expansion = lambda case, _: [case]) -> list[JunitCase]:
    """One for each name in the files' texts. A tree of them would take far more memory."""
    reader = _Reader(expand)
    for text in files:
        parser, text = XMLParser(target=reader), text.lstrip()
        try:
            for start in range(0, len(text), _PIECE):
                parser.feed(text[start : start + _PIECE])
            parser.close()
        except ParseError as error:
            raise InputError(f"the JUnit XML is cut off or damaged: {error}") from None
    return list(reader.cases.values())


def worst_results(cases: Iterable[JunitCase]) -> list[JunitCase]:
    """If a name is there twice, its worst result counts."""
    worst: dict[str, JunitCase] = {}
    for case in cases:
        _keep_worst(worst, case)
    return list(worst.values())


def named(*parts: str | None) -> str:
    name = "::".join(dict.fromkeys(filter(None, parts)))
    return "".join(c if c.isprintable() else " " for c in name[:_MAX_NAME]) or "unnamed"


def failed_case(name: str, log: str, message: str = "") -> JunitCase:
    return JunitCase(name, "failed", _one_line(message or log) or "it failed", log[-_MAX_LOG:])


class _Reader:
    def __init__(self, expand: Expansion) -> None:
        self.cases: dict[str, JunitCase] = {}
        self._expand, self._open = expand, list[tuple[str, dict[str, str]]]()
        self._messages: dict[str, str] = {}  # of the first of each part of the open case
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._part: str | None = None

    def doctype(self, *_: object) -> None:
        raise InputError("JUnit XML has no DOCTYPE")  # one could declare entities

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in ("testsuites", "testsuite"):
            raise InputError(f"this is not JUnit XML: it starts with <{tag[:40]}>")
        if len(self._open) > _MAX_DEPTH:
            raise InputError("the JUnit XML is nested too deeply")
        part = _PARTS.get(tag) if self._open and self._open[-1][0] == "testcase" else None
        if part and part not in self._messages:
            self._part, self._messages[part] = part, attributes.get("message", "")
        self._open.append((tag, attributes))

    def data(self, text: str) -> None:
        if self._part:
            self._texts[self._part].append(text)

    def end(self, tag: str) -> None:
        _, attributes = self._open.pop()
        self._part = None
        if tag != "testcase":
            return
        texts = {part: "".join(pieces) for part, pieces in self._texts.items()}
        for case in self._expand(self._case(attributes, texts), texts.get("output", "")):
            _keep_worst(self.cases, case)
        self._messages.clear()
        self._texts.clear()
        if len(self.cases) > MAX_TESTS:
            raise InputError(f"there are more than the limit of {MAX_TESTS:,} tests")

    def _case(self, attributes: dict[str, str], texts: dict[str, str]) -> JunitCase:
        parts = attributes.get("classname"), attributes.get("name")
        if not any(parts) and (suite := self._open[-1][1].get("name")):
            parts = suite, "(set-up or teardown)"  # GoogleTest gives such a failure no name
        name, messages = named(*parts), self._messages
        is_expected = "!mayfail" in messages.get("skipped", "") or "!shouldfail" in messages.get(
            "skipped", ""
        )
        if "failure" in messages and not is_expected:
            log = texts.get("failure") or texts.get("output", "")
            return failed_case(
                name, log, messages["failure"] or texts.get("failure") or "it failed"
            )
        if "skipped" in messages:
            reason = _one_line(messages["skipped"] or texts.get("skipped", ""))
            return JunitCase(name, "skipped", reason or "it was skipped")
        if attributes.get("status") in ("notrun", "disabled"):
            return JunitCase(name, "skipped", "it is disabled")
        return JunitCase(name, "passed")


def _keep_worst(worst: dict[str, JunitCase], case: JunitCase) -> None:
    both = (worst.get(case.name, case), case)
    worst[case.name] = min(both, key=lambda each: _WORST_FIRST.index(each.status))


def _one_line(text: str) -> str:
    return " ".join(text[: 20 * _MAX_MESSAGE].split())[:_MAX_MESSAGE]
