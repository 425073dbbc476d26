"""Chooses which casts of a launch get code of their own, and writes that kernel's source."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..arrays.dtypes import DTYPES, RAW_BY_SIZE, DType
from .geometry import Geometry, Route
from .pairs import Pair

SOURCE_FOLDER = Path(__file__).parents[1] / "csrc"

# Below this, a launch is bound by latency and the run-time switch is not worth a compile.
WORTH_SPECIALISING = 1 << 20
# Common casts are worth it sooner, as one compile then serves many lists.
WORTH_SPECIALISING_COMMON = 1 << 18
MAX_SPECIALISED = 4

NEGATE, CONJUGATE, BYTEWISE = 1, 2, 4

_HOT_FLOATS = {DTYPES[name] for name in ("float32", "float16", "bfloat16")}


class Body(NamedTuple):
    """One way through the kernel."""

    route: Route
    src: DType
    dst: DType
    flags: int = 0

    @property
    def has_common_dtypes(self) -> bool:
        is_narrow_copy = self.src is self.dst and self.src.size <= 4
        return is_narrow_copy or {self.src, self.dst} <= _HOT_FLOATS


class Variant(NamedTuple):
    specialised: tuple[Body, ...]
    general: bool

    def number_of(self, body: Body) -> int:
        if body in self.specialised:
            return len(Route) + self.specialised.index(body)
        return body.route

    def _resident_blocks(self) -> int:
        """Left to itself, ptxas saves registers by storing before every load has been issued."""
        if self.general or not all(body.has_common_dtypes for body in self.specialised):
            return 2 if self.general and self.specialised else 3
        return 8 if all(body.route == Route.DENSE for body in self.specialised) else 5

    def source(self, *, argument_slots: int = 0) -> str:
        bodies = " ".join(
            f"X({self.number_of(b)}, {b.route.name}, {b.src.name.upper()}, {b.dst.name.upper()})"
            for b in self.specialised
        )
        return (
            f"#define SPECIALISED_BODIES(X) {bodies}\n"
            f"#define GENERAL_BODIES {int(self.general)}\n"
            f"#define RESIDENT_BLOCKS {self._resident_blocks()}\n"
            f"#define ARGUMENT_SLOTS {argument_slots}\n"
            '#include "foreach_copy.cu"\n'
        )


def body_of(pair: Pair, geometry: Geometry) -> Body:
    dst, src = pair
    flags = NEGATE * (dst.negative != src.negative) | CONJUGATE * (
        dst.conjugate != src.conjugate and dst.dtype.is_complex
    )
    bytewise = BYTEWISE * geometry.bytewise
    if dst.dtype is src.dtype and not flags:
        raw = RAW_BY_SIZE[dst.dtype.size]
        return Body(geometry.route, raw, raw, bytewise)
    return Body(geometry.route, src.dtype, dst.dtype, flags | bytewise)


def choose_variant(work: Iterable[tuple[Body, int]]) -> Variant:
    """Takes each copy's body and its number of elements."""
    totals: Counter[Body] = Counter()
    for body, elements in work:
        totals[body] += elements
    plain = [body for body, _ in totals.most_common() if not body.flags]
    heavy = [body for body in plain if totals[body] >= WORTH_SPECIALISING]
    is_one_dense = [body.route for body in plain] == [Route.DENSE]
    is_worth_it = is_one_dense or totals.total() >= WORTH_SPECIALISING_COMMON
    only_hot = is_worth_it and all(body.has_common_dtypes for body in plain)
    # The run-time switch needs more registers, so it is left out when a few bodies cover the list.
    covers_all = len(plain) == len(totals) <= MAX_SPECIALISED
    chosen = plain if covers_all and (heavy or only_hot) else heavy[:MAX_SPECIALISED]
    chosen.sort(key=lambda body: (body.route, body.src.code, body.dst.code))
    return Variant(tuple(chosen), general=len(chosen) < len(totals))


@cache
def kernel_files() -> dict[str, str]:
    return {path.name: path.read_text() for path in sorted(SOURCE_FOLDER.glob("*.cu*"))}
