"""Reads the files that csrc/tracer.cpp writes for one process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.cubins import KernelCode, kernels_in
from copyhunt.support.untrusted_folders import open_within

TO_HOST = "copies to the host"
# By CUpti_ActivityMemcpyKind. Others go from device to device.
_TRANSFERS = {-1: "memsets", 1: "copies to the GPU", 2: TO_HOST, 3: "copies to the GPU", 4: TO_HOST}


# Each record starts with CUPTI's correlation id, which counts the process's calls to CUDA.
class Call(NamedTuple):
    number: int
    start: int  # in nanoseconds
    end: int
    name: str
    function: str = ""  # the handle of the kernel that it launches


class Shape(NamedTuple):
    name: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    shared_bytes: int
    code: KernelCode | None


class Launch(NamedTuple):
    number: int
    nanoseconds: int
    stream: int
    shape: Shape


class Transfer(NamedTuple):
    number: int
    nanoseconds: int
    name: str
    size: int


@dataclass
class Records:
    """Each list is in the order of the calls."""

    calls: list[Call] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    marks: list[Call] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # of the kernels, by their symbols

    @property
    def codes(self) -> set[KernelCode]:
        return {launch.shape.code for launch in self.launches if launch.shape.code}


def read_all_records(folder: Path) -> list[Records]:
    """Those of each process."""
    if paths := sorted(folder.glob("*.trace")):
        return list(map(read_records, paths))
    raise UnavailableError("none of its processes used CUDA")


def read_records(path: Path) -> Records:
    rows: dict[str, list[list[str]]] = {}
    is_flushed = True
    with open_within(path.parent, path) as file:
        text = file.read().decode(errors="replace")
    for line in text.split("\n")[:-1]:
        kind, *values = line.split("\t")
        rows.setdefault(kind, []).append(values)
        if kind == "flushed" or (kind == "call" and "Launch" in values[3]):
            is_flushed = kind == "flushed"
    if errors := rows.get("error"):
        raise UnavailableError(errors[0][0])
    if not is_flushed:
        raise UnavailableError("a process that launched kernels was killed, or left by _exit")
    calls = sorted(
        Call(int(number), int(start), int(end), name, function)
        for number, start, end, name, function in rows.get("call", ())
    )
    transfers = sorted(
        Transfer(
            int(n), int(end) - int(start), _TRANSFERS.get(int(way), "copies on the GPU"), int(size)
        )
        for n, start, end, _, way, size in rows.get("transfer", ())
    )
    marks = [Call(int(n), int(time), int(time), name) for n, time, name in rows.get("mark", ())]
    names = {symbol: name for _, symbol, name in rows.get("name", ())}
    return Records(calls, _launches(path, rows, calls), transfers, marks, names)


def _launches(path: Path, rows: dict[str, list[list[str]]], calls: list[Call]) -> list[Launch]:
    names = {key: (symbol, name) for key, symbol, name in rows.get("name", ())}
    modules = _Modules(path, rows.get("module", []), {symbol for symbol, _ in names.values()})
    functions = {call.number: call.function for call in calls}
    launches = []
    shapes: dict[tuple[str, ...], Shape] = {}
    for row in sorted(rows.get("kernel", ()), key=lambda row: int(row[0])):
        number, start, end, stream = map(int, row[:4])
        key = (functions.get(number, ""), *row[4:])
        if key not in shapes:
            function, name_key, grid, block, registers, shared = key
            symbol, name = names[name_key]
            code = modules.code_of(symbol, function, number)
            shapes[key] = Shape(
                name, _sides(grid), _sides(block), int(registers), int(shared), code
            )
        launches.append(Launch(number, max(1, end - start), stream, shapes[key]))
    return launches


class _Modules:
    """Triton and NVRTC give each variant of a kernel a module of its own, and all one name."""

    def __init__(self, trace: Path, loads: list[list[str]], symbols: set[str]) -> None:
        self._loads = [
            (int(number), kernels_in(trace.with_name(f"{trace.stem}-{index}.cubin"), symbols))
            for number, index in loads
        ]
        self._known: dict[tuple[str, str], KernelCode | None] = {}

    def code_of(self, symbol: str, function: str, number: int) -> KernelCode | None:
        """Asked in the order of the launches. None if more than one variant could be meant."""
        if (symbol, function) not in self._known:
            loaded = [
                found[symbol] for at, found in self._loads if at <= number and symbol in found
            ]
            unused = [code for code in loaded if code not in self._known.values()] or loaded
            is_clear = len({code.digest for code in unused}) == 1
            self._known[symbol, function] = unused[0] if is_clear else None
        return self._known[symbol, function]


def _sides(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(",")))
