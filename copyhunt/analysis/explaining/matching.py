"""Finds which kernels of one side stand for which of the other.

They are paired by name, then by machine code, then by a like name. The rest replace one another.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from copyhunt.model.trace import Launches, Trace

_LONGEST_NAME = 70
_ALIKE_NAMES = 0.7
# A lambda is known by the function that holds it, which is how PyTorch's kernels differ.
_INCIDENTAL = re.compile(r"^void |\(anonymous namespace\)::|::operator\(\)\(\) const")


@dataclass(frozen=True)
class Kernel:
    launches: tuple[Launches, ...]

    @property
    def name(self) -> str:
        return short_name(self.main.name)

    @property
    def main(self) -> Launches:
        return max(self.launches, key=lambda each: each.seconds)

    @property
    def count(self) -> float:
        return sum(each.count for each in self.launches)

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.launches)


@dataclass(frozen=True)
class Match:
    """Mostly one kernel on each side. If there are more, the longest comes first."""

    before: tuple[Kernel, ...]
    after: tuple[Kernel, ...]

    @property
    def counts(self) -> tuple[float, float]:
        return sum(k.count for k in self.before), sum(k.count for k in self.after)

    @property
    def seconds(self) -> tuple[float, float]:
        return sum(k.seconds for k in self.before), sum(k.seconds for k in self.after)

    @property
    def added_seconds(self) -> float:
        return self.seconds[1] - self.seconds[0]

    @property
    def added_launches(self) -> float:
        return self.counts[1] - self.counts[0]

    @property
    def has_changed(self) -> bool:
        """In more than its name, its count and its time."""
        old, new = (
            {replace(each, name="", count=0, seconds=0) for k in side for each in k.launches}
            for side in (self.before, self.after)
        )
        return old != new


def match_kernels(before: Trace, after: Trace) -> list[Match]:
    """By name, then by code, then by a like name. Whatever is left replaces what is left."""
    old, new, matches = _kernels(before), _kernels(after), []
    rules: tuple[Callable[[Kernel, Kernel], float], ...] = (_same_name, _same_code, _like_name)
    for likeness in rules:
        for kernel in list(new):
            scores = [likeness(other, kernel) for other in old]
            if any(scores):
                matches.append(Match((old.pop(scores.index(max(scores))),), (kernel,)))
                new.remove(kernel)
    if old and new:
        matches.append(Match(tuple(old), tuple(new)))
    else:
        matches += [Match((kernel,), ()) for kernel in old]
        matches += [Match((), (kernel,)) for kernel in new]
    return sorted(matches, key=lambda match: -match.added_seconds)


def short_name(name: str) -> str:
    """A C++ name without its namespaces, its parameters and the inner arguments of templates."""
    kept, depth = "", 0
    for character in _INCIDENTAL.sub("", name):
        if character == "(" and depth == 0:
            break
        depth -= character in ">)}"
        if depth < 2:
            kept += character
        depth += character in "<({"
    kept = re.sub(r"<>|\(\)|::\{\}|, std::array<>| (?=>)", "", kept)
    kept = re.sub(r"\w+::", "", kept)
    return kept if len(kept) <= _LONGEST_NAME else f"{kept[: _LONGEST_NAME - 1]}…"


def _kernels(trace: Trace) -> list[Kernel]:
    by_name: dict[str, list[Launches]] = {}
    for launches in trace.launches:
        by_name.setdefault(launches.name, []).append(launches)
    return _longest_first([Kernel(tuple(launches)) for launches in by_name.values()])


def _longest_first(kernels: Sequence[Kernel]) -> list[Kernel]:
    return sorted(kernels, key=lambda kernel: -kernel.seconds)


def _same_name(old: Kernel, new: Kernel) -> bool:
    return old.main.name == new.main.name


def _same_code(old: Kernel, new: Kernel) -> bool:
    return old.main.code is not None and old.main.code == new.main.code


def _like_name(old: Kernel, new: Kernel) -> float:
    likeness = SequenceMatcher(None, old.name, new.name).ratio()
    return likeness if likeness >= _ALIKE_NAMES else 0
