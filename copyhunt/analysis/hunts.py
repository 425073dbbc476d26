"""Decides what a hunt asks next, and what it has found.

It runs both ends afresh, and bisects. For a slowdown, each commit alternates with the good end
until it clearly has more or less than half of it. A suspect is confirmed against its parent, and
what it does not explain is hunted on both sides, which finds second causes and undoes wrong turns.

A hunt has no state but its answers: each call works through them from the start, and stops at the
first question that has none. Commits are numbered from 0, the good end. A package's releases are
searched in the same way, and so is a fix, whose good end is the newer one.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import log, log1p, sqrt
from typing import Literal, Protocol

from copyhunt.analysis.symptoms import Reading, Symptom

DEFAULT_BUDGET, MAX_BUDGET = 60, 1000  # probes
_NEGLIGIBLE_SHARE = 0.25  # of the threshold: a smaller remainder needs no second cause

Status = Literal["culprit", "range", "no_change", "inconclusive"]
Purpose = Literal["survey", "ends", "bisect", "confirm", "recheck"]
Answer = dict[str, Reading]  # by symptom


@dataclass(frozen=True)
class Question:
    """Does `head` show these symptoms? For slowdowns: against `base`, in alternating rounds."""

    purpose: Purpose
    head: int
    symptoms: tuple[str, ...] = ()
    base: int | None = None
    split: float | None = None

    def times_step(self, cause: "Cause") -> bool:
        """Whether it measures the slowdown across that very step."""
        return (self.base, self.head, self.split) == (cause.good, cause.bad, None)


class Answers(Protocol):
    def get(self, question: Question, /) -> Answer | None: ...


@dataclass(frozen=True)
class Cause:
    """The symptoms came after `good` and by `bad`. No commit in between could be tested."""

    good: int
    bad: int
    symptoms: tuple[str, ...]


@dataclass
class HuntState:
    question: Question | None = None  # None once it is over
    causes: list[Cause] = field(default_factory=list)
    confirmed: Answer = field(default_factory=dict)  # what the two ends showed
    unclear: set[str] = field(default_factory=set)  # what they could not tell
    old: set[str] = field(default_factory=set)  # the faults that the good end has too
    doubts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # which leave the status as it is
    # The good and the bad commit between which the search stood when it asked.
    windows: dict[Question, tuple[int, int]] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        if self.causes:
            return "culprit" if all(c.bad - c.good == 1 for c in self.causes) else "range"
        return "inconclusive" if self.doubts else "no_change"


class _UnansweredError(Exception):
    pass


def progress_of(last: int, symptoms: Sequence[Symptom], answers: Answers) -> HuntState:
    progress = HuntState()
    groups = (
        (_FaultSearch, {s.key: s.title for s in symptoms if s.kind != "slowdown"}),
        (_SlowdownSearch, {s.key: s.title for s in symptoms if s.kind == "slowdown"}),
    )
    try:
        for search, titles in groups:
            search(progress, answers, titles, last).narrow(0, last, list(titles))
    except _UnansweredError:
        pass
    else:
        explained = {key for cause in progress.causes for key in cause.symptoms}
        unsolved = progress.confirmed.keys() - explained
        if unexplained := [s.title for s in symptoms if s.key in unsolved]:
            progress.doubts.append(f"the ends differ in {unexplained[0]}, but no single step does")
    merged: dict[tuple[int, int], tuple[str, ...]] = {}
    for cause in progress.causes:
        merged[cause.good, cause.bad] = (*merged.get((cause.good, cause.bad), ()), *cause.symptoms)
    progress.causes = [Cause(*ends, keys) for ends, keys in sorted(merged.items())]
    return progress


class _Search(ABC):
    def __init__(
        self,
        progress: HuntState,
        answers: Answers,
        titles: Mapping[str, str],
        last: int,
    ) -> None:
        self._progress, self._answers, self._titles, self._last = progress, answers, titles, last
        self._window = (0, last)

    def narrow(self, good: int, bad: int, keys: list[str]) -> None:
        """What one cause leaves unexplained is looked for on both sides of it.

        That finds a second cause, and it recovers from a wrong turn of the bisection.
        """
        if good == bad or not keys:
            return
        self._window = (good, bad)
        ends = self._difference("ends", good, bad, keys)
        shown = {key: reading for key, reading in ends.items() if reading.shown}
        if (good, bad) == (0, self._last):
            self._progress.confirmed |= shown
            if unclear := [key for key, reading in ends.items() if reading.shown is None]:
                self._progress.unclear.update(unclear)
                title = self._titles[unclear[0]]
                self._progress.doubts.append(f"the two ends gave no clear answer on {title}")
        if not shown:
            return
        clearest = max(shown, key=lambda key: min(shown[key].interval, default=0))
        before, after = self._bisect(good, bad, clearest, shown[clearest])
        if (before, after) == (good, bad):
            self._progress.causes.append(Cause(good, bad, tuple(shown)))
            return
        step = self._difference("confirm", before, after, list(shown))
        if blamed := tuple(key for key in shown if step[key].shown):
            self._progress.causes.append(Cause(before, after, blamed))
        rest = [key for key in shown if not _explains(step[key], shown[key])]
        self.narrow(good, before, rest)
        self.narrow(after, bad, rest)

    def _bisect(self, good: int, bad: int, key: str, whole: Reading) -> tuple[int, int]:
        before, after, untestable = good, bad, set[int]()
        while candidates := [k for k in range(before + 1, after) if k not in untestable]:
            middle = _middle(candidates, before, after, untestable)
            is_bad = self._is_bad(good, middle, key, whole)
            if is_bad is None:
                untestable.add(middle)
            elif is_bad:
                after = middle
            else:
                before = middle
            self._window = (before, after)
        return before, after

    def _ask(self, question: Question) -> Answer:
        self._progress.windows.setdefault(question, self._window)
        if (answer := self._answers.get(question)) is None:
            self._progress.question = question
            raise _UnansweredError
        return {key: answer.get(key, Reading(None)) for key in question.symptoms}

    @abstractmethod
    def _difference(self, purpose: Purpose, good: int, bad: int, keys: list[str]) -> Answer:
        """Which symptoms `bad` has and `good` lacks."""

    @abstractmethod
    def _is_bad(self, good: int, commit: int, key: str, whole: Reading) -> bool | None:
        """None if the commit cannot be tested."""


class _FaultSearch(_Search):
    """Every run looks for all the faults, so that one answer serves the search for each."""

    def _difference(self, purpose: Purpose, good: int, bad: int, keys: list[str]) -> Answer:
        before, after = self._look(purpose, good), self._look(purpose, bad)
        old = [key for key in keys if before[key].shown]
        if old and (good, bad) == (0, self._last):
            self._progress.old.update(old)
            self._progress.doubts.append(f"the good end has it too: {self._titles[old[0]]}")
        return {key: Reading(_is_new(before[key].shown, after[key].shown)) for key in keys}

    def _is_bad(self, good: int, commit: int, key: str, whole: Reading) -> bool | None:
        return self._look("bisect", commit)[key].shown

    def _look(self, purpose: Purpose, commit: int) -> Answer:
        if purpose != "confirm":  # only that has to be a fresh run
            purpose = "ends" if commit in (0, self._last) else "bisect"
        return self._ask(Question(purpose, commit, tuple(self._titles)))


class _SlowdownSearch(_Search):
    def _difference(self, purpose: Purpose, good: int, bad: int, keys: list[str]) -> Answer:
        return self._ask(Question(purpose, bad, tuple(keys), good))

    def _is_bad(self, good: int, commit: int, key: str, whole: Reading) -> bool | None:
        halfway = round(sqrt(whole.ratio or 1), 6)
        return self._ask(Question("bisect", commit, (key,), good, halfway))[key].is_above(halfway)


def _is_new(was_shown: bool | None, is_shown: bool | None) -> bool | None:
    if was_shown or is_shown is False:
        return False
    return None if None in (was_shown, is_shown) else True


def _middle(candidates: list[int], before: int, after: int, untestable: set[int]) -> int:
    """Broken commits come in runs, so beside one the widest untried stretch is halved instead."""
    stops = sorted({before, after, *(k for k in untestable if before < k < after)})
    start, end = max(pairwise(stops), key=lambda ends: ends[1] - ends[0])
    return min(candidates, key=lambda k: abs(2 * k - start - end))


def _explains(step: Reading, whole: Reading) -> bool:
    if not (step.shown and step.ratio and whole.ratio):
        return bool(step.shown)
    return log(whole.ratio / step.ratio) < log1p(whole.threshold) * _NEGLIGIBLE_SHARE
