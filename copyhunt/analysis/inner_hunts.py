"""Follows a hunt's causes into merges and submodules, to any depth.

Each line inside a blamed commit is searched as the hunt's own line was, and so is whatever that
search blames. Like the hunt, this has no state but its answers and what git has said. Wherever it
cannot go on, the answer that it had stands.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from math import log, log1p
from typing import TypeVar

from copyhunt.analysis.hunts import Answer, Cause, HuntState, Question, progress_of
from copyhunt.analysis.symptoms import Symptom
from copyhunt.model.merged_ranges import CommitContents, InnerLine, MergedRanges

MAX_READ = 30  # of the commits of one range

_CLEAR_SHARE = 1 / 3  # of a slowdown; less could be the scatter of three measurements

_UNFINISHED = "the budget ran out before the search inside it had ended"
_UNCONFIRMED = "no commit inside it could be confirmed"
_PARTLY = "the commits inside it explain only part of the slowdown"
_MERGE_ITSELF = "both parents are good, so the merge itself is to blame"
_MERGE_FIXED = "neither parent has the fix, so the merge itself made it"
_BUMP_ITSELF = "the submodule's new commits make no difference, so the commit's own changes did it"

T = TypeVar("T")
Step = tuple[int, int]  # the position of a commit's parent, and its own


@dataclass(frozen=True)
class NestedCause:
    """From a cause on the hunt's own line down to the innermost commits that are blamed."""

    causes: tuple[Cause, ...]  # the same symptoms' at each depth, outermost first
    steps: tuple[Step, ...]  # the innermost suspects, oldest first
    through: tuple[int, ...] = ()  # the commits that hold them, outermost first
    # Untestable commits kept them from being told apart from the last of `through`.
    may_be_holder: bool = False
    note: str | None = None

    @property
    def symptoms(self) -> tuple[str, ...]:
        return self.causes[-1].symptoms

    @property
    def suspects(self) -> list[int]:
        own = [position for _, position in self.steps]
        return [*own, self.through[-1]] if self.may_be_holder else own

    def for_symptoms(self, keys: Sequence[str], note: str | None) -> "NestedCause":
        innermost = replace(self.causes[-1], symptoms=tuple(keys))
        return replace(self, causes=(*self.causes[:-1], innermost), note=note)


@dataclass(frozen=True)
class Window:
    """Where the search of a line stood when it asked a question."""

    line: Sequence[int]  # from the good end to the bad
    good: int
    bad: int


@dataclass
class LineSearches:
    """Searches any line of positions, with the answers that the whole hunt shares."""

    symptoms: Sequence[Symptom]
    answers: Mapping[Question, Answer]
    question: Question | None = None  # the first that had no answer
    windows: dict[Question, Window] = field(default_factory=dict)

    def search(self, line: Sequence[int], keys: Sequence[str]) -> HuntState:
        """Its causes are in positions, and not in places along the line."""
        wanted = set(keys)
        faults = tuple(symptom.key for symptom in self.symptoms if symptom.kind != "slowdown")
        view = _AnswersAlong(line, faults, self.answers)
        state = progress_of(len(line) - 1, [s for s in self.symptoms if s.key in wanted], view)
        for question, (good, bad) in state.windows.items():
            self.windows.setdefault(view.placed(question), Window(line, line[good], line[bad]))
        if state.question:
            state.question = view.placed(state.question)
            self.question = self.question or state.question
        state.causes = [Cause(line[c.good], line[c.bad], c.symptoms) for c in state.causes]
        return state


@dataclass(frozen=True)
class _AnswersAlong:
    line: Sequence[int]
    faults: tuple[str, ...]
    answers: Mapping[Question, Answer]

    def get(self, question: Question, /) -> Answer | None:
        return self.answers.get(self.placed(question))

    def placed(self, question: Question) -> Question:
        head = self.line[question.head]
        if question.base is not None:
            return replace(question, head=head, base=self.line[question.base])
        # A run looks for all of the hunt's faults, or one could be taken for another.
        question = replace(question, head=head, symptoms=self.faults)
        if question.purpose == "confirm":
            return question
        alike = (replace(question, purpose="ends"), replace(question, purpose="bisect"))
        return next((each for each in alike if each in self.answers), question)


class InnerHunt:
    """`nested_causes` is the best answer so far. `unread`, or the next question, may better it."""

    def __init__(
        self,
        causes: Sequence[Cause],
        merged_ranges: MergedRanges,
        searches: LineSearches,
        *,
        seeks_fix: bool,
    ) -> None:
        self._contents = {commit.position: commit for commit in merged_ranges.contents}
        self._searches, self._seeks_fix = searches, seeks_fix
        self._slowdowns = {each.key for each in searches.symptoms if each.kind == "slowdown"}
        self.unread: list[Step] = []
        self.nested_causes: list[NestedCause] = []
        for cause in self._turned(causes):
            steps = pairwise(self._turned(range(cause.good, cause.bad + 1)))
            self.nested_causes += _without_repeats(
                self._follow(NestedCause((cause,), tuple(steps))), merged_ranges
            )

    def _follow(self, nested: NestedCause) -> list[NestedCause]:
        steps = nested.steps[:MAX_READ]
        if unread := [step for step in steps if step[1] not in self._contents]:
            self.unread += [step for step in unread if step not in self.unread]
            return [nested]
        contents = [self._contents[position] for _, position in steps]
        inner, states = self._search_lines(nested, contents)
        followed = [deepest for each in inner for deepest in self._follow(each)]
        if partly := self._partly_explained(nested, inner):
            followed.append(nested.for_symptoms(partly, _PARTLY))
        if rest := _unexplained(nested.symptoms, inner):
            followed.append(nested.for_symptoms(rest, self._note(nested, rest, contents, states)))
        return followed

    def _search_lines(
        self, nested: NestedCause, contents: list[CommitContents]
    ) -> tuple[list[NestedCause], list[HuntState]]:
        """What was found, and how the search of each line ended."""
        lines = [(commit.position, line) for commit in contents for line in commit.lines]
        inner: list[NestedCause] = []
        states = []
        for holder, line in lines:
            # A fault needs one cause, but every line may add to a slowdown.
            open_keys = set(_unexplained(nested.symptoms, inner)) | self._slowdowns
            keys = [key for key in nested.symptoms if key in open_keys]
            states.append(self._searches.search(self._turned(line.positions), keys))
            inner += self._causes_in(nested, holder, line, line.positions, states[-1])
        if len(nested.suspects) > 1:
            return inner, states
        for (holder, line), state in zip(lines, states, strict=True):
            # Where an end cannot be tested, the holder and its parent stand in for the ends.
            keys = [key for key in _unexplained(nested.symptoms, inner) if key in state.unclear]
            widened = [nested.steps[0][0], *line.positions, holder]
            second = self._searches.search(self._turned(widened), keys)
            inner += self._causes_in(nested, holder, line, widened, second)
            state.question = state.question or second.question
        return inner, states

    def _causes_in(
        self,
        nested: NestedCause,
        holder: int,
        line: InnerLine,
        searched: Sequence[int],
        state: HuntState,
    ) -> Iterator[NestedCause]:
        for cause in self._turned(state.causes):
            first, last = sorted(map(searched.index, (cause.good, cause.bad)))
            steps = list(pairwise(searched[first : last + 1]))
            if own := tuple(step for step in steps if line.first < step[1] <= line.last):
                causes, through = (*nested.causes, cause), (*nested.through, holder)
                yield NestedCause(causes, own, through, may_be_holder=len(own) < len(steps))

    def _partly_explained(self, nested: NestedCause, inner: Sequence[NestedCause]) -> list[str]:
        """The slowdowns of which a clear part came about only when the commits were brought in."""
        explained: dict[str, float] = {}  # as logarithms, which add up
        for each in inner:
            for key, (size, _) in self._slowdowns_at(each.causes[-1]).items():
                explained[key] = explained.get(key, 0) + size
        return [
            key
            for key, (size, least) in self._slowdowns_at(nested.causes[-1]).items()
            if key in explained and size - explained[key] > max(least, size * _CLEAR_SHARE)
        ]

    def _slowdowns_at(self, cause: Cause) -> dict[str, tuple[float, float]]:
        """The logarithms of each one's ratio, and of the least ratio that counts."""
        sizes = {}
        for question, answer in self._searches.answers.items():
            for key, reading in answer.items() if question.times_step(cause) else ():
                if reading.shown and reading.ratio:
                    sizes[key] = log(reading.ratio), log1p(reading.threshold)
        return {key: sizes[key] for key in cause.symptoms if key in sizes}

    def _note(
        self,
        nested: NestedCause,
        keys: list[str],
        contents: list[CommitContents],
        states: list[HuntState],
    ) -> str | None:
        """Why the symptoms were not traced any further."""
        if any(state.question for state in states):
            return _UNFINISHED
        if problem := next((commit.problem for commit in contents if commit.problem), None):
            return problem
        if not states or len(nested.suspects) > 1:
            return None
        if any(key in state.confirmed for state in states for key in keys):
            return _UNCONFIRMED
        lines = contents[0].lines
        of_bumps = [state for state, line in zip(states, lines, strict=True) if not line.is_merged]
        if any(not state.unclear.isdisjoint(keys) for state in of_bumps):
            return _UNCONFIRMED
        if other_parents := [line.last for line in lines if line.is_merged]:
            return self._note_on_merge(nested.steps[0][0], other_parents, keys)
        return _BUMP_ITSELF

    def _note_on_merge(self, parent: int, others: list[int], keys: list[str]) -> str:
        """A branch that changed nothing may have had the symptom from its start."""
        for other in others:
            state = self._searches.search(self._turned([parent, other]), keys)
            if state.question:
                return _UNFINISHED
            if state.confirmed or state.unclear or (state.old and not self._seeks_fix):
                return _UNCONFIRMED
        return _MERGE_FIXED if self._seeks_fix else _MERGE_ITSELF

    def _turned(self, items: Sequence[T]) -> Sequence[T]:
        """Between oldest first and the order of the search, which for a fix runs back in time."""
        return items[::-1] if self._seeks_fix else items


def _unexplained(keys: Sequence[str], nested_causes: Sequence[NestedCause]) -> list[str]:
    explained = {key for nested in nested_causes for key in nested.symptoms}
    return [key for key in keys if key not in explained]


def _without_repeats(
    nested_causes: Sequence[NestedCause], merged_ranges: MergedRanges
) -> list[NestedCause]:
    """Two branches of one merge may each have brought in the same commit."""
    distinct: dict[object, NestedCause] = {}
    for nested in nested_causes:
        suspects = tuple(
            merged_ranges.point(k).change if merged_ranges.has(k) else k for k in nested.suspects
        )
        distinct.setdefault((suspects, nested.symptoms), nested)
    return list(distinct.values())
