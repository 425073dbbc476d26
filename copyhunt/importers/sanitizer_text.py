"""The text log of compute-sanitizer and cuda-memcheck, in its old and new wording."""

import re
from collections.abc import Iterator

from copyhunt.importers.sanitizer_records import kind_of, make_fault
from copyhunt.report import Fault, Frame, Place
from copyhunt.text_files import COLOUR_CODE

MARK = "========="

_COLOUR = re.compile(COLOUR_CODE)
_SUMMARY = re.compile(r"(?:ERROR SUMMARY: |RACECHECK SUMMARY: .*?\()([\d,]+) errors?\b", re.I)
_TOOL_ERROR = re.compile(r"(?:internal sanitizer )?error: |fatal|target application returned", re.I)
_NOT_A_RECORD = re.compile(r"warn(ing)?:|leaked |leak summary|unused memory", re.I)
_LOCATION = re.compile(r"(?:^at |^device frame: ?|\baccess at |thread \(.*?\) at )(.+)", re.I)
_FRAME_FORMS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?P<function>.+)\+0x\w+ in (?P<file>.+):(?P<line>\d+)$",
        r"(?:0x\w+ in )?(?P<file>(?:[A-Za-z]:)?[^:]+):(?P<line>\d+)(?::(?P<function>.*))?$",
        r"(?:0x\w+ in )?(?P<function>.+?)(?:\+0x\w+)?$",
    )
)
_PLACE = re.compile(
    r"(0x[0-9a-f]+) is .*?nearest allocation at (0x[0-9a-f]+) of size ([\d,]+)", re.I | re.S
)


def read_text_log(text: str) -> tuple[list[Fault], str | None]:
    """Every record, and the reason if the log does not show a whole, watched run."""
    lines, records = list(_own_lines(text)), read_records(text)
    counts = [int(match[1].replace(",", "")) for match in map(_SUMMARY.match, lines) if match]
    starts = sum(line.upper() in ("COMPUTE-SANITIZER", "CUDA-MEMCHECK") for line in lines)
    if errors := tool_errors(text):
        return records, errors
    if len(counts) < max(starts, 1):
        return records, "the log ends before its summary"
    if any(counts) and not records:
        return records, f"the summary counts {max(counts)} errors that the log does not describe"
    return records, None


def read_records(text: str) -> list[Fault]:
    blocks: list[list[str]] = [[]]
    for line in _own_lines(text):
        if not line or kind_of(line) or _NOT_A_RECORD.match(line) or _SUMMARY.match(line):
            blocks.append([])
        if line:
            blocks[-1].append(line)
    return list(filter(None, map(_record, filter(None, blocks))))


def tool_errors(text: str) -> str | None:
    """What the tool says of itself, such as "Device not supported"."""
    errors = (line for line in _own_lines(text) if _TOOL_ERROR.match(line) and not kind_of(line))
    return " ".join(dict.fromkeys(errors))[:500] or None


def _own_lines(text: str) -> Iterator[str]:
    """Without the program's output, CI timestamps and colours."""
    for line in _COLOUR.sub("", text).split("\n"):
        _, mark, rest = line.partition(MARK)
        if mark and not rest.startswith("="):
            yield rest.strip()


def _record(block: list[str]) -> Fault | None:
    kind = kind_of(block[0])
    if kind is None:
        return None
    located = (
        _LOCATION.search(line) for line in block if not line.lower().startswith("host frame")
    )
    stack = [] if kind == "error" else [_frame(match[1]) for match in located if match]
    detail = "\n".join(block[1:6])
    place = None
    if match := _PLACE.search(detail):
        place = Place(int(match[1], 16) - int(match[2], 16), int(match[3].replace(",", "")))
    log = "\n".join(f"{MARK} {'    ' * bool(n)}{line}" for n, line in enumerate(block[:60]))
    return make_fault(kind, block[0], detail, stack, log, place)


def _frame(text: str) -> Frame:
    text = re.sub(r" \[(0x\w+|[\d,]+ hazards?)\]$", "", text[:4096])
    fields = next(match for form in _FRAME_FORMS if (match := form.match(text))).groupdict()
    line = fields.get("line")
    return Frame(fields.get("file"), int(line) if line else None, fields.get("function"))
