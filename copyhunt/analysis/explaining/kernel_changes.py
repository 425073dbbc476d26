"""Says what differs in a slower kernel's code and launch, with the costliest kind of change first.

The code does not show how often an instruction runs. So only a change that is costly wherever it
lies can account for a slowdown, and a few more barriers or instructions cannot.
"""

import re
from collections import Counter
from collections.abc import Iterator
from math import prod

from copyhunt.analysis.explaining import machine_code as code
from copyhunt.analysis.explaining.change import Change
from copyhunt.analysis.explaining.machine_code import Listing
from copyhunt.analysis.explaining.occupancy import occupancy
from copyhunt.model.explanation import Reason
from copyhunt.model.trace import GpuLimits, Launches, Recording
from copyhunt.wording import counted, dimensions

_MARKED_RISE = 1.25
_FEW_SPILLS = 0.02  # of the instructions; so few seldom matter beside another change
_HALVED = 0.5
_COSTLY: dict[Reason, tuple[re.Pattern[str], str]] = {
    "double_precision": (code.DOUBLE_PRECISION, "double-precision instruction"),
    "division": (code.DIVISION, "division"),
    "atomics": (code.ATOMIC, "atomic instruction"),
    "barriers": (code.BARRIER, "barrier"),
}
_PRECIOUS: dict[Reason, tuple[re.Pattern[str], str]] = {
    "tensor_cores": (code.TENSOR_CORE, "tensor-core instructions"),
    "async_copies": (code.ASYNC_COPY, "asynchronous copies"),
}


def listings_of(old: Launches, new: Launches, recording: Recording) -> tuple[Listing, Listing]:
    """Both empty, unless the code differs and both were read."""
    before, after = (recording.listings.get(each.code or "", ()) for each in (old, new))
    return (before, after) if before and after else ((), ())


def changes_in(old: Launches, new: Launches, recording: Recording) -> list[Change]:
    before, after = listings_of(old, new, recording)
    spills = list(_spills(old, new, before, after))
    has_few_spills = len(code.of_kind(code.LOCAL_MEMORY, after)) < _FEW_SPILLS * len(after)
    lost = list(_lost_occupancy(old, new, recording.limits))
    was, now = (occupancy(each, recording.limits) for each in (old, new))
    # More registers mostly follow from another change in the code. More shared memory does not.
    leads = now.limited_by == "shared memory" and now.share <= _HALVED * was.share
    ratio = new.seconds_each / old.seconds_each
    return [
        *_lost("tensor_cores", before, after),
        *([] if has_few_spills else spills),
        *_more("double_precision", before, after),
        *(lost if leads else []),
        *_narrower("load", code.LOAD, before, after, ratio),
        *_narrower("store", code.STORE, before, after, ratio),
        *_more("atomics", before, after),
        *([] if leads else lost),
        *_lost("async_copies", before, after),
        *_more("division", before, after),
        *(each._replace(can_account=False) for each in spills if has_few_spills),
        *_more("barriers", before, after),
        *_other_grid(old, new, recording.limits),
        *_other_code(old, new, before, after),
    ]


def _spills(old: Launches, new: Launches, before: Listing, after: Listing) -> Iterator[Change]:
    had, has = (code.of_kind(code.LOCAL_MEMORY, listing) for listing in (before, after))
    was, now = old.local_bytes or 0, new.local_bytes or 0
    has_grown = old.local_bytes is not None and now > _MARKED_RISE * was
    if not (len(has) > _MARKED_RISE * len(had) if after else has_grown):
        return
    text = f"It now spills {counted(now, 'byte')} a thread to local memory"
    if was:
        text = f"Its spills to local memory went from {counted(was, 'byte')} a thread to {now:,}"
    if has:
        text += f", in {len(has):,} loads and stores{_at(had, has)}"
    if new.registers < old.registers:
        text += f", and has {new.registers} registers where it had {old.registers}"
    yield Change("spills", f"{text}.")


def _more(reason: Reason, before: Listing, after: Listing) -> Iterator[Change]:
    kind, noun = _COSTLY[reason]
    had, has = code.of_kind(kind, before), code.of_kind(kind, after)
    if len(has) <= _MARKED_RISE * len(had):
        return
    # Unrolling a loop multiplies every kind, along with the loads.
    loads = [len(code.of_kind(code.LOAD, listing)) or 1 for listing in (before, after)]
    if len(has) / max(loads) > _MARKED_RISE * len(had) / loads[0]:
        text = f"It has {counted(len(has), noun)} where it had {len(had) or 'none'}"
        is_costly = reason in ("double_precision", "atomics") and len(has) >= 2 * len(had)
        yield Change(reason, f"{text}{_at(had, has)}.", is_costly)


def _lost(reason: Reason, before: Listing, after: Listing) -> Iterator[Change]:
    kind, noun = _PRECIOUS[reason]
    if (had := code.of_kind(kind, before)) and not code.of_kind(kind, after):
        yield Change(reason, f"It has no {noun} where it had {len(had):,}{_at((), had)}.")


def _narrower(
    noun: str, kind: re.Pattern[str], before: Listing, after: Listing, ratio: float
) -> Iterator[Change]:
    had, has = code.of_kind(kind, before), code.of_kind(kind, after)
    was, now = Counter(map(code.width, had)), Counter(map(code.width, has))
    wide = max(was - now, default=0)
    gained = {width: count for width, count in (now - was).items() if width < wide}
    if now and max(now) < wide:
        gained = gained or now
    if not gained:
        return
    narrow = max(gained, key=lambda width: width * gained[width])
    place = _at(*([each for each in side if code.width(each) == narrow] for side in (had, has)))
    which = f"Some of its {noun}s" if now[wide] else f"Its {noun}s"
    is_most = narrow * now[narrow] >= wide * now[wide]
    text = f"{which} went from {wide} bytes to {narrow}{place}."
    yield Change("access_width", text, is_most and ratio <= 2 * wide / narrow)


def _lost_occupancy(old: Launches, new: Launches, limits: GpuLimits) -> Iterator[Change]:
    was, now = occupancy(old, limits), occupancy(new, limits)
    # A grid that fits on the GPU all at once is not held back by its occupancy.
    room = now.share * limits.threads * limits.multiprocessors
    if was.share < _MARKED_RISE * now.share or prod(new.grid) * prod(new.block) <= room:
        return
    amounts = {
        "shared memory": (old.shared_bytes, new.shared_bytes, "bytes of shared memory a block"),
        "registers": (old.registers, new.registers, "registers a thread"),
        "block size": (prod(old.block), prod(new.block), "threads a block"),
    }
    had, has, unit = amounts[now.limited_by]
    if had == has:
        had, has, unit = amounts["block size"]
    text = f"Its occupancy fell from {was.share:.0%} to {now.share:.0%}"
    # Half of the warps can at most double its time.
    fall, ratio = was.share / now.share, new.seconds_each / old.seconds_each
    is_enough = fall >= max(1 / _HALVED, ratio / _MARKED_RISE)
    yield Change("occupancy", f"{text}: it has {has:,} {unit} where it had {had:,}.", is_enough)


def _other_grid(old: Launches, new: Launches, limits: GpuLimits) -> Iterator[Change]:
    if (old.grid, old.block) == (new.grid, new.block):
        return
    text = f"Its grid went from {_grid(old)} to {_grid(new)}"
    leaves_some_idle = prod(new.grid) < min(limits.multiprocessors, prod(old.grid))
    if leaves_some_idle:
        text += f", on a GPU with {limits.multiprocessors} multiprocessors"
    yield Change("grid", f"{text}.", leaves_some_idle)


def _other_code(old: Launches, new: Launches, before: Listing, after: Listing) -> Iterator[Change]:
    if not after:
        if old.code and new.code and old.code != new.code:
            yield Change("instructions", "Its machine code has changed.", can_account=False)
    elif len(before) != len(after):
        text = f"Its machine code went from {len(before):,} instructions to {len(after):,}."
        yield Change("instructions", text, can_account=False)
    elif [each.text for each in before] != [each.text for each in after]:
        text = "Its machine code has changed, but is as long as before."
        yield Change("instructions", text, can_account=False)


def _grid(launches: Launches) -> str:
    def size(sides: tuple[int, ...], noun: str) -> str:
        is_flat = prod(sides) == sides[0]
        return counted(sides[0], noun) if is_flat else f"{dimensions(sides)} {noun}s"

    return f"{size(launches.grid, 'block')} of {size(launches.block, 'thread')}"


def _at(before: Listing, after: Listing) -> str:
    place = code.place_of_new(before, after)
    return f" ({place})" if place else ""
