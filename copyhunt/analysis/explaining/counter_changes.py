"""Says what the hardware counted more of in a slower kernel, and whether that can be the cause.

Each kind of work has a price in cycles. A rise accounts for a slowdown if it costs at least a third
of the cycles that the kernel has gained. One change raises several counters, as lost tensor cores
raise the instructions, so the particular causes come before the general ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import nan, prod

from copyhunt.analysis.explaining.change import Change
from copyhunt.model.explanation import Reason
from copyhunt.model.trace import Counters, Launches, Recording

MEASURED: tuple[Reason, ...] = ("spills", "double_precision", "atomics", "barriers")

_ENOUGH = 1 / 3
_MARKED_RISE, _SOME_RISE = 1.5, 1.1
# In cycles of one multiprocessor.
_CONFLICT_COST, _SECTOR_COST, _ATOMIC_COST, _INSTRUCTION_COST = 1, 2, 8, 1 / 4
_WARP = 32
_FEW_FOR_A_WARP = 4  # the compiler also sends some plain moves through the tensor pipe


@dataclass(frozen=True)
class CountedKernel:
    """A counter that is missing reads as NaN, which accounts for nothing."""

    before: Counters
    after: Counters
    multiprocessors: int
    warps_before: float

    @classmethod
    def of(cls, old: Launches, new: Launches, recording: Recording) -> "CountedKernel | None":
        """None unless both were counted, and the slowdown showed then too."""
        kernel = cls(
            recording.counters_before.get(old.name, {}),
            recording.counters_after.get(new.name, {}),
            recording.limits.multiprocessors,
            prod(old.grid) * prod(old.block) / _WARP,
        )
        traced_rise = new.seconds_each / old.seconds_each - 1
        was, now = kernel.both("cycles")
        return kernel if now > was * (1 + max(traced_rise, 0) / 2) else None

    def both(self, name: str) -> tuple[float, float]:
        return self.before.get(name, nan), self.after.get(name, nan)

    def each(self, name: str, per: str) -> tuple[float, float]:
        was, now = (a / (b or nan) for a, b in zip(self.both(name), self.both(per), strict=True))
        return was, now

    def added(self, name: str) -> float:
        was, now = self.both(name)
        return now - was

    def has_risen(self, name: str, factor: float) -> bool:
        was, now = self.both(name)
        return now > factor * was

    def costs_enough(self, name: str, cycles_each: float) -> bool:
        cycles = self.added(name) * cycles_each / self.multiprocessors
        return self.has_risen(name, _SOME_RISE) and cycles >= _ENOUGH * self.added("cycles")

    def is_busier(self, percent: str) -> bool:
        was, now = (
            a * b / 100 for a, b in zip(self.both(percent), self.both("cycles"), strict=True)
        )
        return now - was >= _ENOUGH * self.added("cycles")


def counted_changes(kernel: CountedKernel) -> list[Change]:
    """Only those that can account for the slowdown."""
    kinds = (_tensor_cores, _spills, _pipes, _bank_conflicts, _atomics, _uncoalesced)
    return [
        change for kind in (*kinds, _traffic, _instructions, _barriers) for change in kind(kernel)
    ]


def _tensor_cores(kernel: CountedKernel) -> Iterator[Change]:
    was, now = kernel.both("tensor_instructions")
    were_used = was > _FEW_FOR_A_WARP * kernel.warps_before
    if were_used and now < was / 2 and kernel.costs_enough("instructions", _INSTRUCTION_COST):
        counts, whole = _from_to(was, now), _from_to(*kernel.both("instructions"))
        yield Change(
            "tensor_cores", f"Its tensor-core instructions went {counts}, and all {whole}."
        )


def _spills(kernel: CountedKernel) -> Iterator[Change]:
    if kernel.costs_enough("local_sectors", _SECTOR_COST):
        sectors = _from_to(*kernel.both("local_sectors"))
        yield Change("spills", f"Its traffic to local memory went {sectors} sectors.")


def _pipes(kernel: CountedKernel) -> Iterator[Change]:
    """Conversions to and from double precision run in the pipe for special functions."""
    is_special, uses_doubles = kernel.is_busier("special_percent"), kernel.added("fp64_percent") > 1
    if kernel.is_busier("fp64_percent") or (is_special and uses_doubles):
        busy = _busy(kernel, "fp64_percent")
        yield Change("double_precision", f"Its double-precision pipe is {busy}.")
    elif is_special:
        busy = _busy(kernel, "special_percent")
        text = f"Its pipe for divisions, roots, exponentials and conversions is {busy}."
        yield Change("special_functions", text)


def _bank_conflicts(kernel: CountedKernel) -> Iterator[Change]:
    if kernel.costs_enough("bank_conflicts", _CONFLICT_COST):
        conflicts = _from_to(*kernel.both("bank_conflicts"))
        yield Change("bank_conflicts", f"Its bank conflicts in shared memory went {conflicts}.")


def _atomics(kernel: CountedKernel) -> Iterator[Change]:
    if kernel.costs_enough("atomic_sectors", _ATOMIC_COST) or kernel.is_busier("atomic_percent"):
        sectors, busy = _from_to(*kernel.both("atomic_sectors")), _busy(kernel, "atomic_percent")
        yield Change(
            "atomics", f"Its atomics went {sectors} sectors, and their busiest unit is {busy}."
        )


def _uncoalesced(kernel: CountedKernel) -> Iterator[Change]:
    kinds = [kind for kind in ("load", "store") if _is_scattered(kernel, kind)]
    cycles = sum(kernel.added(f"{kind}_sectors") for kind in kinds) * _SECTOR_COST
    if kinds and cycles / kernel.multiprocessors >= _ENOUGH * kernel.added("cycles"):
        was, now = kernel.each(f"{kinds[0]}_sectors", f"{kinds[0]}_requests")
        text = f"Its {' and '.join(f'{kind}s' for kind in kinds)} are less well coalesced"
        touched = f"a warp's {kinds[0]} touches {now:.3g} sectors where it touched {was:.3g}"
        yield Change("uncoalesced", f"{text}: {touched}.")


def _is_scattered(kernel: CountedKernel, kind: str) -> bool:
    was, now = kernel.each(f"{kind}_sectors", f"{kind}_requests")
    return now > _MARKED_RISE * was and kernel.has_risen(f"{kind}_sectors", _SOME_RISE)


def _traffic(kernel: CountedKernel) -> Iterator[Change]:
    levels = (("dram", "DRAM", "bytes", "l2"), ("l2", "the L2 cache", "sectors", "l1"))
    for level, title, unit, cache in levels:
        if kernel.is_busier(f"{level}_percent") and kernel.has_risen(f"{level}_{unit}", _SOME_RISE):
            traffic = _from_to(*kernel.both(f"{level}_{unit}"))
            hits = "from {:.0f}% to {:.0f}%".format(*kernel.both(f"{cache}_hit_percent"))
            text = f"Its traffic to {title} went {traffic} {unit}"
            yield Change("memory_traffic", f"{text}, and its {cache.upper()} hit rate {hits}.")
            return


def _instructions(kernel: CountedKernel) -> Iterator[Change]:
    """A kernel that waits on each of its instructions slows in step with their number."""
    (was, now), (took, takes) = kernel.both("instructions"), kernel.both("cycles")
    is_in_step = 0.75 <= (now / was - 1) / (takes / took - 1) <= 1.33 if was else False
    if not (is_in_step or kernel.costs_enough("instructions", _INSTRUCTION_COST)):
        return
    had, has = kernel.each("thread_instructions", "instructions")
    # By that factor the same work takes more instructions.
    if had > _SOME_RISE * has and (had / has) ** 2 >= now / was:
        text = f"Its warps diverge: {has:.1f} threads run each instruction where {had:.1f} did."
        yield Change("divergence", text)
    else:
        yield Change(
            "instructions", f"The instructions that it executes went {_from_to(was, now)}."
        )


def _barriers(kernel: CountedKernel) -> Iterator[Change]:
    was, now = kernel.each("barrier_cycles", "warp_cycles")
    is_most = kernel.added("barrier_cycles") > kernel.added("warp_cycles") / 2
    if is_most and now > _MARKED_RISE * was:
        text = f"Its warps wait at barriers for {now:.0%} of their time, up from {was:.0%}."
        yield Change("barriers", text)


def _busy(kernel: CountedKernel, percent: str) -> str:
    was, now = kernel.both(percent)
    return f"busy {now:.0f}% of the time, up from {was:.0f}%"


def _from_to(was: float, now: float) -> str:
    def amount(count: float) -> str:
        for size, word in ((1e9, "billion"), (1e6, "million")):
            if count >= size:
                return f"{count / size:,.1f} {word}"
        return f"{count:,.0f}"

    return f"from {amount(was)} to {amount(now)}"
