"""What GoogleTest programs print, which tells of their tests even if they crash."""

import re
from dataclasses import dataclass, field

from copyhunt.importers.junit import JunitCase, Status, failed_case, named

_MARK = re.compile(
    r"\[ +(RUN|OK|FAILED|SKIPPED) +\] (\S+?\.[^\s,]+)(?:,[^\n]*?)?( \(\d+ ms\))?\r?$", re.M
)
_STATUSES: dict[str, Status] = {"OK": "passed", "SKIPPED": "skipped"}


@dataclass
class GtestOutput:
    finished: list[JunitCase] = field(default_factory=list)
    unfinished: list[JunitCase] = field(default_factory=list)  # with what each printed


def read_gtest_output(text: str) -> GtestOutput:
    """Its tests have the names that they have in its JUnit XML."""
    found, running, start = GtestOutput(), None, 0
    for mark in _MARK.finditer(text):
        name = named(*mark[2].split(".", 1))
        if mark[1] == "RUN":
            if running:
                found.unfinished.append(failed_case(running, text[start : mark.start()]))
            running, start = name, mark.end()
        elif name == running:  # and not in the list at the end
            status = _STATUSES.get(mark[1])
            printed = text[start : mark.start()]
            found.finished.append(JunitCase(name, status) if status else failed_case(name, printed))
            running = None
    if running:
        found.unfinished.append(failed_case(running, text[start:]))
    return found
