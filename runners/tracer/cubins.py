"""Finds a kernel in a cubin, which is an ELF file, and disassembles it."""

import hashlib
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from copyhunt.analysis.explaining.machine_code import read_listing
from copyhunt.model.report import Frame
from copyhunt.model.trace import Instruction
from copyhunt.reporting.sources import Sources
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.tracer.tools import HOW_TO_GET_NVDISASM
from copyhunt.support.untrusted_folders import open_within

_SECTION = struct.Struct("<I20xQQ4xI16x")  # its name, start, size and info
_ATTRIBUTE = struct.Struct("<BBH")  # its format, kind, and value or size
_HAS_SIZE, _STACK_SIZE = 4, 0x12
_SYMBOL_BITS = 0xFFFFFF  # up to Ampere, the top byte of a section's info counts registers
_SECONDS = 20


@dataclass(frozen=True)
class KernelCode:
    cubin: Path
    symbol_index: int
    digest: str
    local_bytes: int


def kernels_in(cubin: Path, symbols: set[str]) -> dict[str, KernelCode]:
    """Those of the symbols that it has. A file that cannot be read has none."""
    with open_within(cubin.parent, cubin) as file:
        data = file.read()
    try:
        sections = {name: (body, info) for name, body, info in _sections(data)}
        stacks = dict(_stack_sizes(sections[".nv.info"][0]))
    except (struct.error, LookupError, ValueError):
        return {}
    found = {}
    for symbol in symbols:
        if section := sections.get(f".text.{symbol}"):
            index, digest = section[1] & _SYMBOL_BITS, hashlib.sha256(section[0]).hexdigest()[:16]
            found[symbol] = KernelCode(cubin, index, digest, stacks.get(index, 0))
    return found


def disassemble(code: KernelCode, programs: Sequence[str], sources: Sources) -> list[Instruction]:
    @cache
    def own_file(file: str) -> str | None:
        return sources.own_file(file)

    def place_of(frames: list[Frame]) -> str:
        """The innermost line in the checkout, or else the kernel's own."""
        for frame in frames:
            if file := own_file(frame.file or ""):
                return f"{file}:{frame.line}"
        return f"{Path(frames[-1].file or '').name}:{frames[-1].line}"

    for program in programs:
        command = [program, "-c", "-gi", "-fun", str(code.symbol_index), str(code.cubin)]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace", timeout=_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise UnavailableError(f"nvdisasm took more than {_SECONDS} s") from error
        if done.returncode == 0 and (listing := read_listing(done.stdout, place_of)):
            return listing
    raise UnavailableError(f"no nvdisasm here can read it; {HOW_TO_GET_NVDISASM}")


def _sections(data: bytes) -> Iterator[tuple[str, memoryview, int]]:
    table, count, names = struct.unpack_from("<40xQ12xHH", data)
    headers = list(_SECTION.iter_unpack(data[table : table + count * _SECTION.size]))
    for name, start, size, info in headers:
        name += headers[names][1]
        text = data[name : data.index(0, name)].decode(errors="replace")
        yield text, memoryview(data)[start : start + size], info


def _stack_sizes(attributes: memoryview) -> Iterator[tuple[int, int]]:
    """By the index of each kernel's symbol."""
    position = 0
    while position < len(attributes):
        form, kind, size = _ATTRIBUTE.unpack_from(attributes, position)
        position += _ATTRIBUTE.size
        if form == _HAS_SIZE:
            if kind == _STACK_SIZE:
                index, stack = struct.unpack_from("<Ii", attributes, position)
                yield index, max(0, stack)  # it is -1 for a kernel that recurses
            position += size
