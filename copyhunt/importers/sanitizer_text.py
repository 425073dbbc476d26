"""The text log of compute-sanitizer and cuda-memcheck, in its old and new wording."""

import re
from collections.abc import Iterator

from copyhunt.importers.sanitizer_records import (
    Record,
    fault_in,
    is_vendors_race,
    kind_of,
    not_understood,
)
from copyhunt.model.report import Fault, Frame, Place
from copyhunt.support.text_files import COLOUR_CODE

MARK = "========="

_COLOUR = re.compile(COLOUR_CODE)
_SUMMARY = re.compile(r"ERROR SUMMARY: [\d,]+ errors?\b|RACECHECK SUMMARY: .*\(.*\)", re.I)
_COUNT = re.compile(r"([\d,]+) (?:error|warning)")
_START = re.compile(r"COMPUTE-SANITIZER$|CUDA-MEMCHECK$", re.I)
_TOOL_ERROR = re.compile(r"(?:internal sanitizer )?error: |fatal|target application returned", re.I)
# Lines that say nothing against the program, or against the tool's watch over it.
_REMARK = re.compile(
    r"(?:error|racecheck|leak) summary|no cuda-memcheck results|this tool is deprecated"
    r"|please use the compute-sanitizer|variable environment .* clearing it",
    re.I,
)
_HARMLESS_HAZARD = re.compile(r"info:", re.I)  # such as two writes of one value
_HOST_FRAME = re.compile(r"host frame: ?(.*)", re.I)
_LOCATION = re.compile(r"(?:^at |^device frame: ?|\baccess at |thread \(.*?\) at )(.+)", re.I)
_FRAME_FORMS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<function>.+)[+:]0x\w+ in (?P<file>.+):(?P<line>\d+)$",
        r"(?!0x\w+ in )(?P<function>.+?) in (?P<file>(?:[A-Za-z]:)?[^:]+):(?P<line>\d+)$",
        r"(?:0x\w+ in )?(?P<file>(?:[A-Za-z]:)?[^:]+):(?P<line>\d+)(?::(?P<function>.*))?$",
        r"(?:0x\w+ in )?(?P<function>.+?)(?:\+0x\w+)?$",
    )
)
_PLACE = re.compile(
    r"(0x[0-9a-f]+) is .*?nearest allocation at (0x[0-9a-f]+) of size ([\d,]+)", re.I | re.S
)


def read_text_log(text: str) -> tuple[list[Fault], str | None]:
    """Every record, and the reason if the log does not show a whole, watched run."""
    lines, (records, problem) = list(_own_lines(text)), read_records(text)
    summaries = [line for line in lines if _SUMMARY.match(line)]
    counts = [int(count.replace(",", "")) for line in summaries for count in _COUNT.findall(line)]
    if problem:
        return records, problem
    if len(summaries) < max(1, sum(bool(_START.match(line)) for line in lines)):
        return records, "the log ends before its summary"
    undescribed = sum(counts) - len(records)
    if undescribed > 0 and all(map(is_vendors_race, records)):
        return records, f"the summary counts {undescribed} errors that the log does not describe"
    return records, None


def read_records(text: str) -> tuple[list[Fault], str | None]:
    """The faults; and the tool's own errors, or else the first record that is not understood."""
    faults, errors, unknown = [], [], None
    for block in _blocks(text):
        headline = block[0]
        if kind := kind_of(headline):
            faults.append(fault_in(_record(block), kind))
        elif _TOOL_ERROR.match(headline):
            errors.append(headline)
        elif not _HARMLESS_HAZARD.match(headline):
            unknown = unknown or not_understood(headline)
    return faults, " ".join(dict.fromkeys(errors))[:500] or unknown


def _blocks(text: str) -> list[list[str]]:
    blocks: list[list[str]] = [[]]
    for line in _own_lines(text):
        if not line or _START.match(line) or _REMARK.match(line):
            blocks.append([])
        elif _starts_a_record(line, blocks[-1]):
            blocks.append([line])
        else:
            blocks[-1].append(line)
    return [block for block in blocks if block]


def _starts_a_record(line: str, block: list[str]) -> bool:
    """A pasted log may have lost its indentation, so that cannot tell."""
    if len(block) == 1 and block[0].lower().startswith("host api"):
        return False  # its second line reads like a headline
    return bool(kind_of(line) or _TOOL_ERROR.match(line) or line.lower().startswith("warn"))


def _own_lines(text: str) -> Iterator[str]:
    """Without the program's output, pytest's rules of equals signs, CI timestamps and colours."""
    for line in _COLOUR.sub("", text).split("\n"):
        _, mark, rest = line.partition(MARK)
        if mark and not rest.startswith("=") and not rest.rstrip().endswith("=="):
            yield rest.strip()


def _record(block: list[str]) -> Record:
    device_stack, host_stack = [], []
    for line in block:
        if on_host := _HOST_FRAME.match(line):
            host_stack.append(_host_frame(on_host[1]))
        elif on_device := _LOCATION.search(line):
            device_stack.append(_frame(on_device[1]))
    detail = "\n".join(block[1:6])
    place = None
    if match := _PLACE.search(detail):
        place = Place(int(match[1], 16) - int(match[2], 16), int(match[3].replace(",", "")))
    text = "\n".join([f"{MARK} {block[0]}", *(f"{MARK}     {line}" for line in block[1:60])])
    return Record(block[0], detail, device_stack, host_stack, text, place)


def _host_frame(text: str) -> Frame:
    """As `function [0x10] in program`, `function in file:line ...` or `program (function + 8)`."""
    if old := re.match(r"\S+ \((.+) \+ 0x\w+\)", text):
        return Frame(function=old[1])
    function = re.split(r" ?\[0x\w+\]", text[:4096])[0]
    if located := re.fullmatch(r"(.+) in (.+):(\d+)", function):
        return Frame(located[2], int(located[3]), located[1])
    return Frame(function=None if function.startswith("/") else function or None)


def _frame(text: str) -> Frame:
    text = re.sub(r" \[(0x\w+|[\d,]+ hazards?)\]$", "", text[:4096])
    fields = next(match for form in _FRAME_FORMS if (match := form.match(text))).groupdict()
    line = fields.get("line")
    return Frame(fields.get("file"), int(line) if line else None, fields.get("function"))
