"""Reads the logs of compute-sanitizer and cuda-memcheck, as text or as XML."""

import re
from dataclasses import dataclass
from itertools import filterfalse

from copyhunt.importers.sanitizer_records import is_vendors_race
from copyhunt.importers.sanitizer_text import MARK, read_records, read_text_log
from copyhunt.importers.sanitizer_xml import read_xml_log
from copyhunt.model.report import Fault, Status, status_of

_TEXT_SIGNS = re.compile(
    f"{MARK}.{{0,20}}(COMPUTE-SANITIZER|CUDA-MEMCHECK|(ERROR|RACECHECK) SUMMARY)", re.I
)
_SURVIVED = ("race", "uninitialized", "leak")  # faults after which a kernel goes on


@dataclass(frozen=True)
class SanitizerLog:
    faults: tuple[Fault, ...]
    problem: str | None  # why the log does not show a whole, watched run

    @property
    def outcome(self) -> Status:
        return status_of(self.faults, self.problem)


def is_sanitizer_log(text: str) -> bool:
    return _is_xml(text) or bool(_TEXT_SIGNS.search(text)) or bool(read_records(text)[0])


def _is_xml(text: str) -> bool:
    return "<computesanitizeroutput" in text[:4096].lower()


def read_sanitizer_log(text: str) -> SanitizerLog:
    read = read_xml_log if _is_xml(text) else read_text_log
    records, problem = read(text.replace("\xa0", " "))  # as pasted from a web page
    return SanitizerLog(fold_records(records), problem)


def fold_records(records: list[Fault]) -> tuple[Fault, ...]:
    """One fault for each faulty line, however many threads hit it.

    API errors that come after a fault on the device are its echo, and are dropped.
    """
    folded: dict[object, Fault] = {}
    device_failed = False
    for record in filterfalse(is_vendors_race, records):
        if record.kind == "error":
            if not device_failed:
                folded.setdefault(record.message, record)
            continue
        device_failed |= record.kind not in _SURVIVED
        frame = record.stack[0] if record.stack else None
        where = (frame.file, frame.line) if frame and frame.file else frame
        folded.setdefault((record.kind, record.access, where), record)
    return tuple(folded.values())
