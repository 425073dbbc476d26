"""Faults to plant in a copy of kernels/, one at a time. A memory fault's line says `planted`."""

from dataclasses import dataclass
from typing import Literal

Edit = tuple[str, str, str]  # file, old text, new text


@dataclass(frozen=True)
class Plant:
    name: str
    kind: str  # of the finding; "slower" for a verdict against the unchanged kernel
    edits: tuple[Edit, ...]
    needs: Literal["gpu", "huge", "torch"] | None = None
    shows_in: str = "*"  # a glob that one of the finding's cases must match


def _plant(name: str, kind: str, file: str, old: str, new: str, **more: str) -> Plant:
    return Plant(name, kind, ((file, old, new),), **more)  # type: ignore[arg-type]


def _before(name: str, kind: str, file: str, anchor: str, line: str, **more: str) -> Plant:
    indent = anchor[: len(anchor) - len(anchor.lstrip())]
    return _plant(name, kind, file, anchor, f"{indent}{line}\n{anchor}", **more)


def _peek(address: str) -> str:
    """A load whose value is never used, and which the compiler may not drop."""
    return f"(void)*(const volatile char*)({address});  // planted"


_DENSE, _CAST, _KERNEL = "csrc/dense.cuh", "csrc/cast.cuh", "csrc/foreach_copy.cu"
_STRIDED, _TRANSPOSED = "csrc/strided.cuh", "csrc/transposed.cuh"
_READ_LIST, _LAUNCH_LIST = "one_shot/read_list.h", "one_shot/launch_list.h"
_ONE_LAUNCH_EACH = "        self._waves = assign_waves(copies)\n"

MEMORY = (
    _before(
        "unguarded load in the tail",
        "illegal_access",
        _DENSE,
        "  if (tail < tile.count) held_tail",
        f"if (tile.count % lanes && thread < lanes) {_peek('tile.src + tail * cast.src_size')}",
    ),
    _plant(
        "unguarded load in the unaligned path",
        "illegal_access",
        _DENSE,
        "if (k ? k * STEP < left : first >= 0) held[k] = LOAD(",
        "if (cast.src_size == 4 && first >= 0) /* planted */ "
        "held[k] = {*(const volatile u32*)(src + k * STEP * 4), 0}; "
        "else if (k ? k * STEP < left : first >= 0) held[k] = LOAD(",
    ),
    _before(
        "one byte read past a short unaligned array",
        "illegal_access",
        _DENSE,
        "    const int left = tile.count - first;",
        f"if (first >= 0) {_peek('src + cast.src_size')}",
    ),
    _before(
        "read before the start",
        "illegal_access",
        _STRIDED,
        "    if (cast.flags & BYTEWISE) {",
        f"if (axes->src_stride < 0) {_peek('tile.src + src_offset[0] - cast.src_size')}",
    ),
    _plant(
        "store one past the tail",
        "illegal_access",
        _DENSE,
        "  if (tail < tile.count) STORE(",
        "  if (tail <= tile.count && tile.count % lanes) /* planted */ STORE(",
    ),
    _before(
        "read of a row past a transposed tile",
        "illegal_access",
        _TRANSPOSED,
        "  const i64 src_step",
        f"if (thread == 0) {_peek('src + shape.rows * tile.down.src_stride')}",
    ),
    _before(
        "over-read in large arrays only",
        "illegal_access",
        _DENSE,
        "  const u32 vectors = tile.count / lanes;",
        "if (Cast::BATCH > AnyCast::BATCH && cast.src_size == 8 && thread == 0) "
        + _peek("tile.src + tile.count * 8"),
    ),
    _before(
        "read past the launch table",
        "illegal_access",
        _KERNEL,
        "  ASSUME_GLOBAL(copy.dst);",
        f"if (copy.elements == 7) {_peek('(const char*)all_axes + 24')}",
    ),
    Plant(
        "alignment assumed",
        "misaligned",
        (
            (_DENSE, "((u64)tile.src & (src_width - 1)) == 0 && ", ""),
            (_DENSE, "src_width, src_width);", "src_width, src_width);  // planted"),
        ),
    ),
    Plant(
        "no barrier in the transpose",
        "race",
        (
            (_TRANSPOSED, "  BARRIER();\n", ""),
            (_TRANSPOSED, "apply(cast, held[k]));", "apply(cast, held[k]));  // planted"),
        ),
        needs="gpu",
    ),
    _before(
        "warp barrier with a wrong mask",
        "barrier",
        _TRANSPOSED,
        "  const i64 dst_step",
        "if (thread < 17) __syncwarp(0xFFFF);  // planted",
        needs="gpu",
    ),
    Plant(
        "read of table memory that was never uploaded",
        "uninitialized",
        (
            (
                "backends/cuda_memory.py",
                "self.allocate(data.nbytes)",
                "self.allocate(data.nbytes + 64)",
            ),
            (
                _KERNEL,
                "  ASSUME_GLOBAL(copy.dst);",
                f"  if (threadIdx.x == 0) {_peek('all_axes')}\n  ASSUME_GLOBAL(copy.dst);",
            ),
        ),
        needs="gpu",
    ),
    _before(
        "source overwritten",
        "source_changed",
        _DENSE,
        "  if (tail < tile.count) STORE(",
        "if (tail < tile.count && lanes == 16) ((char*)tile.src)[tail] = 0;",
    ),
)

CASTS = (
    _before(
        "negative float to uint8 cast directly",
        "wrong_value",
        _CAST,
        "  if (to == UINT64 &&",
        "if (to == UINT8 && value < 0) return 0;",
    ),
    _plant(
        "complex to bool by the real part",
        "wrong_value",
        _CAST,
        " || is_nonzero(imaginary, from_part)",
        "",
    ),
    _plant(
        "bool byte taken as it is", "wrong_value", _CAST, "integer = bits != 0;", "integer = bits;"
    ),
    _before(
        "subnormals flushed",
        "wrong_value",
        _CAST,
        "    if (is_integer(to)) return truncate(value, to);",
        "if (from == FLOAT32 && (bits & FLOAT32_INFINITY) == 0) value *= 0;",
    ),
    _plant(
        "ties rounded up",
        "wrong_value",
        "csrc/small_floats.cuh",
        " - 1 + ((bits >> dropped) & 1))",
        ")",
    ),
    _plant(
        "uint64 read as signed",
        "wrong_value",
        _CAST,
        "from == UINT64 ? (float)bits : (float)integer",
        "(float)integer",
    ),
    _plant(
        "lazy conjugate lost",
        "wrong_value",
        "arrays/reading.py",
        "tensor.is_conj()",
        "False",
        needs="torch",
        shows_in="lazy/*",
    ),
)

HOST_CODE = (
    _before(
        "int32 missing from the dispatch",
        "error",
        "planning/pairs.py",
        "        pairs.append(pair)",
        "if pair.dst.dtype.name == 'int32': raise NotImplementedError('int32')",
    ),
    _before(
        "list dtype taken from its first tensor",
        "wrong_value",
        "planning/pairs.py",
        "        pairs.append(pair)",
        "if pairs and pairs[0].dst.dtype.size == pair.dst.dtype.size: "
        "pair = Pair(pair.dst._replace(dtype=pairs[0].dst.dtype), pair.src)",
    ),
    _plant(
        "an empty tensor ends the list",
        "wrong_value",
        "schedule.py",
        "for steps in self._steps for copy",
        "for steps in __import__('itertools').takewhile(lambda s: 'empty' not in s.remark, "
        "self._steps) for copy",
        shows_in="empty/*",
    ),
    _plant(
        "pair 449 dropped",
        "wrong_value",
        "schedule.py",
        "build_table(copies)",
        "build_table([*copies[:448], *copies[449:]])",
        shows_in="list/449/*",
    ),
    _before(
        "last element lost when it starts a chunk",
        "wrong_value",
        _DENSE,
        "  const u64 start = number * length;",
        "if (copy.elements % 65536 == 1 && copy.elements > 1 && (number + 1) * length >= "
        "copy.elements) return {copy.dst, copy.src, 0};",
        shows_in="length/65537/*",
    ),
    _before(
        "dense arrays of different layouts walked flat",
        "wrong_value",
        "planning/geometry.py",
        "    axes = [axis for axis in map(Axis,",
        "if len(shape) == 4 and sum((n - 1) * s for n, s in zip(shape, src_strides)) == "
        "(prod(shape) - 1) * src_size and min(dst_strides + src_strides) > 0 and "
        "sum((n - 1) * s for n, s in zip(shape, dst_strides)) == (prod(shape) - 1) * dst_size: "
        "src_strides = tuple(s // dst_size * src_size for s in dst_strides)",
        shows_in="layout/to-channels-last/*",
    ),
    _plant(
        "overlapping pair copied in place",
        "wrong_value",
        "planning/steps.py",
        "if share_memory(dst, src):",
        "if False:",
        shows_in="overlap/*",
    ),
    _plant(
        "list order ignored",
        "wrong_value",
        "schedule.py",
        "groups[wave, copy.dst.device, copy.src.device].append(copy)",
        "groups[wave * self.has_temporaries, copy.dst.device, copy.src.device].insert(0, copy)",
        shows_in="overlap/*-after-*",
    ),
    _plant(
        "32-bit offset",
        "wrong_value",
        _DENSE,
        "copy.src + start * cast.src_size",
        "copy.src + (u32)(start * cast.src_size)",
        needs="huge",
        shows_in="huge/*",
    ),
    _plant(
        "32-bit indexing chosen from the count",
        "wrong_value",
        _STRIDED,
        "src_offset[k] += coordinate * axis.src_stride;",
        "src_offset[k] += axis.src_stride > 0 ? (u32)(coordinate * axis.src_stride) "
        ": coordinate * axis.src_stride;",
        needs="huge",
        shows_in="huge/*",
    ),
    Plant(
        "table freed while a captured graph still reads it",
        "wrong_value",
        (
            ("backends/cuda_memory.py", "_captured[id(self._holdings)] = self._holdings", "pass"),
            ("api.py", "deque(maxlen=16)", "deque(maxlen=0)"),
        ),
        needs="gpu",
        shows_in="graph/*",
    ),
)

NATIVE_CALL = (
    _plant(
        "the pair after a full table skipped",
        "wrong_value",
        _LAUNCH_LIST,
        "    first = next;",
        "    first = next + (next < end);",
        shows_in="list/1025/*",
    ),
    _plant(
        "a recipe used for other strides",
        "wrong_value",
        _READ_LIST,
        "if (!array->is_contiguous) layout.insert(",
        "if (false) layout.insert(",
        shows_in="layout/*",
    ),
    _plant(
        "sources left out of the overlap test",
        "wrong_value",
        _LAUNCH_LIST,
        "return touches_any(entry.src, written, last - written);",
        "return false;",
        shows_in="overlap/*",
    ),
)

SPEED = (
    _plant(
        "one odd pair sends the whole list to a loop",
        "slower",
        "schedule.py",
        _ONE_LAUNCH_EACH,
        _ONE_LAUNCH_EACH
        + "        if len({(c.src.dtype, c.src.is_contiguous) for c in copies}) > 1: "
        "self._waves = list(range(len(copies)))\n",
        needs="gpu",
        shows_in="time/small/mixed",
    ),
    _plant(
        "fast path refused over a size-1 stride",
        "slower",
        "schedule.py",
        _ONE_LAUNCH_EACH,
        _ONE_LAUNCH_EACH + "        if any([s // c.src.dtype.size for s in c.src.strides] != "
        "[s // c.dst.dtype.size for s in c.dst.strides] and 1 in c.dst.shape for c in copies): "
        "self._waves = list(range(len(copies)))\n",
        needs="gpu",
        shows_in="time/small/size-1-stride",
    ),
)

PLANTS = (*MEMORY, *CASTS, *HOST_CODE, *NATIVE_CALL, *SPEED)
