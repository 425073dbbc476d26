"""Reads the reports of AddressSanitizer and of the alignment check."""

import re
import subprocess
from functools import lru_cache
from pathlib import Path

from copyhunt.model.report import Access, Fault, Frame, Kind, Place

_ERROR = re.compile(r"ERROR: AddressSanitizer: ([\w-]+)")
_REPORT_START = re.compile(r"^(?=.*(?:ERROR: AddressSanitizer|: runtime error): )", re.MULTILINE)
_ACCESS = re.compile(r"(READ|WRITE)(?: of size (\d+)| memory access)")
_PLACE = re.compile(r"(0x[0-9a-f]+) is located .* (\d+)-byte region \[(0x[0-9a-f]+)")
# For a call such as memcpy, which the sanitizer itself makes, this is the first bad byte too.
_START = re.compile(r"of size \d+ at (0x[0-9a-f]+).*\n *#0 (?!.*(?:libasan|libclang_rt))")
_FRAME = re.compile(r"#\d+ 0x[0-9a-f]+ +\((.+)\+(0x[0-9a-f]+)\)")
_MISALIGNED = re.compile(r"^(.+?):(\d+):\d+: runtime error: (.*misaligned address.*)", re.MULTILINE)
_SYSTEM_LIBRARY = re.compile(r"lib(asan|ubsan|c|stdc\+\+)[.-]")
_INTERPRETER = re.compile(r"libffi|_ctypes|(lib)?python")
_ILLEGAL = re.compile(r"overflow|underflow|use-after|unknown-crash|negative-size")


def read_asan_reports(output: str, folder: Path | None) -> list[Fault]:
    """Those of a process that went on after each. A crash after an illegal write is its echo."""
    faults: list[Fault] = []
    for report in _REPORT_START.split(output):
        fault = read_asan_log(report, folder)
        has_written = any(each.access == "write" for each in faults)
        if fault and not (fault.kind == "crash" and has_written):
            faults.append(fault)
    return faults


def read_asan_log(output: str, folder: Path | None = None) -> Fault | None:
    """Expects ASAN_OPTIONS=symbolize=0: symbolizing the interpreter takes longer than a case.

    `folder` is where the process ran, for libraries that it loaded by a relative path.
    """
    access: Access | None
    if match := _MISALIGNED.search(output):
        access = "write" if match[3].startswith("store") else "read"
        frame = Frame(match[1], int(match[2]))
        return Fault("misaligned", match[3][:500], access, stack=(frame,), log=match[0])
    if not (error := _ERROR.search(output)):
        return None
    report = output[error.start() :].partition("Shadow bytes")[0].partition("Fatal Python")[0]
    is_illegal = _ILLEGAL.search(error[1]) and error[1] != "stack-overflow"
    kind: Kind = "illegal_access" if is_illegal else "crash"
    access = size = place = None
    if match := _ACCESS.search(report):
        access, size = "read" if match[1] == "READ" else "write", int(match[2] or 0) or None
    if match := _PLACE.search(report):
        region, start = int(match[3], 16), _START.search(report)
        offset = int(start[1], 16) - region if start else None
        place = Place(int(match[1], 16) - region, int(match[2]), offset)
    stack = _stack(report.partition("\n\n")[0], folder or Path())
    message = error[1] + (f": {access} of {size} bytes" if size else "")
    lines = "".join(f"\n{frame.function} at {frame.file}:{frame.line}" for frame in stack)
    return Fault(kind, message, access, size, stack, place=place, log=report[:20_000] + lines)


def _stack(text: str, folder: Path) -> tuple[Frame, ...]:
    frames: list[Frame] = []
    for library, offset in _FRAME.findall(text)[:16]:
        if _INTERPRETER.match(Path(library).name):
            break
        if not _SYSTEM_LIBRARY.match(Path(library).name):
            frames += _symbolize(str(folder / library), offset)
    return tuple(frames)


@lru_cache(maxsize=4096)
def _symbolize(library: str, offset: str) -> list[Frame]:
    command = ["addr2line", "--functions", "--demangle", "--inlines", f"--exe={library}", offset]
    try:
        lines = subprocess.run(
            command, capture_output=True, text=True, errors="replace"
        ).stdout.splitlines()
    except OSError:
        return []
    places = (re.match(r"(.+):([1-9]\d*)", line) for line in lines[1::2])
    return [Frame(p[1], int(p[2]), name) for name, p in zip(lines[::2], places, strict=False) if p]
