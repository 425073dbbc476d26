"""Reads nvdisasm's listing of a kernel, and finds the kinds of instruction that cost time."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from copyhunt.model.report import Frame
from copyhunt.model.trace import Instruction
from copyhunt.wording import TIMES

Listing = Sequence[Instruction]

LOCAL_MEMORY = re.compile(r"LDL|STL")
DOUBLE_PRECISION = re.compile(r"D(ADD|MUL|FMA|SETP|MNMX)|(F2F|I2F|F2I|FRND)\S*\.F64|MUFU\.\w+64H")
DIVISION = re.compile(r"MUFU\.RCP")  # every division, of integers too, starts from a reciprocal
ATOMIC = re.compile(r"(ATOM[GS]?|REDG?)\b")
BARRIER = re.compile(r"(BAR|MEMBAR)\b")
TENSOR_CORE = re.compile(r"[A-Z]+MMA\b")  # but not HFMA2.MMA, which is often a plain move
ASYNC_COPY = re.compile(r"LDGSTS|UTMA(LDG|STG)|UBLKCP")
BULK_STORE = re.compile(r"UTMA(STG|REDG)|UBLK(CP|RED)\.G\b")  # by TMA, into global memory
LOAD = re.compile(r"(LDG|LD|LDGSTS)\b")
STORE = re.compile(r"(STG|ST)\b")

_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(.+?)\s*;")
_SOURCE_LINE = re.compile(r'\s*//## File "(.+?)", line (\d+)')
_INCIDENTAL = (
    (re.compile(r"\.reuse|desc\[\w+\]|\s*`\(.*\)"), ""),
    (re.compile(r"c\[\w+\]\[[^]]*\]"), "c[]"),
    (re.compile(r"\+-?0x[0-9a-f]+\]"), "]"),
    (re.compile(r"\b(U?[RP]|B)\d+\b"), r"\1"),
    (re.compile(r"^(MOV R), 0x[0-9a-f]+0$"), r"\1, 0x"),  # may be a return address
    (re.compile(r"\s+"), " "),
)
_WIDTH = re.compile(r"\.[US]?(8|16|64|128|256)\b")
_MOST_COMPARED, _MOST_SHOWN = 600, 80  # lines; comparing takes quadratic time


def read_listing(text: str, place_of: Callable[[list[Frame]], str | None]) -> list[Instruction]:
    """`place_of` chooses among the lines of inlined functions, which come innermost first."""
    listing, place = [], None
    frames: list[Frame] = []
    for line in text.splitlines():
        if source := _SOURCE_LINE.match(line):
            frames.append(Frame(source[1], int(source[2])))
        elif found := _INSTRUCTION.match(line):
            if frames:
                place, frames = place_of(frames), []
            instruction = found[1]
            for pattern, replacement in _INCIDENTAL:
                instruction = pattern.sub(replacement, instruction)
            if instruction != "NOP":
                listing.append(Instruction(instruction, place))
    return listing


def of_kind(kind: re.Pattern[str], listing: Listing) -> list[Instruction]:
    return [instruction for instruction in listing if kind.match(_opcode(instruction))]


def width(access: Instruction) -> int:
    """In bytes."""
    bits = _WIDTH.search(_opcode(access))
    return int(bits[1]) // 8 if bits else 4


def place_of_new(before: Listing, after: Listing) -> str | None:
    """The line with the most of `after`. A line that may only have moved comes last."""
    old = Counter(each.place for each in before if each.place)
    new = Counter(each.place for each in after if each.place)
    return max(new, key=lambda place: (new[place] not in old.values(), new[place]), default=None)


def code_diff(before: Listing, after: Listing) -> list[str]:
    """Its start, if it is long. A changed line names its source line wherever that changes."""
    old, new = _collapsed(before), _collapsed(after)
    alike = next((k for k, (a, b) in enumerate(zip(old, new, strict=False)) if a.text != b.text), 0)
    start = max(0, alike - 2)
    old, new = old[start : start + _MOST_COMPARED], new[start : start + _MOST_COMPARED]
    old_texts, new_texts = ([each.text for each in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(a=old_texts, b=new_texts, autojunk=False)
    lines = []
    for hunk in matcher.get_grouped_opcodes(2):
        lines.append("@@")
        for change, old_start, old_end, new_start, new_end in hunk:
            if change == "equal":
                lines += [f" {each.text}" for each in new[new_start:new_end]]
            else:
                lines += _marked("-", old[old_start:old_end]) + _marked("+", new[new_start:new_end])
    if len(lines) > _MOST_SHOWN:
        return [*lines[:_MOST_SHOWN], "@@ further changes are left out"]
    return lines


def _opcode(instruction: Instruction) -> str:
    first, _, rest = instruction.text.partition(" ")
    return rest.partition(" ")[0] if first.startswith("@") else first


def _collapsed(listing: Listing) -> list[Instruction]:
    """An unrolled loop gives runs of one instruction."""
    runs = [list(run) for _, run in groupby(listing, key=lambda each: each.text)]
    return [
        Instruction(f"{run[0].text}  {TIMES}{len(run)}", run[0].place) if run[1:] else run[0]
        for run in runs
    ]


def _marked(sign: str, listing: Listing) -> list[str]:
    lines = []
    for place, run in groupby(listing, key=lambda each: each.place):
        first, *others = (f"{sign}{each.text}" for each in run)
        lines += [f"{first:<44} // {place}" if place else first, *others]
    return lines
