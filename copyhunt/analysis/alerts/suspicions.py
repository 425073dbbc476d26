"""A suspected slowdown, and whether anyone has dealt with it already."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from copyhunt.analysis.alerts.snapshot import RunFacts
from copyhunt.analysis.symptoms import Symptom


@dataclass(frozen=True)
class Suspicion:
    symptom: Symptom
    good: RunFacts
    bad: RunFacts


@dataclass(frozen=True)
class HuntFindings:
    commits: Sequence[str]  # oldest first
    hunted: frozenset[str]  # the keys of symptoms
    confirmed: frozenset[str]


@dataclass(frozen=True)
class EarlierHunt:
    good_depth: int
    bad_depth: int
    is_running: bool
    read: Callable[[], HuntFindings]


class EarlierHunts:
    """Of one branch and target."""

    def __init__(
        self, hunts: Sequence[EarlierHunt], expected: Sequence[tuple[int, Sequence[Symptom]]] = ()
    ) -> None:
        """`expected` has the depth and the symptoms of each slowdown that was called expected."""
        self._hunts, self._expected = hunts, expected
        self._settled = cache(self._settled_between)

    def settle(self, suspicion: Suspicion) -> bool:
        """Whether they have made, or are making, another hunt needless."""
        return suspicion.symptom.key in self._settled(suspicion.good, suspicion.bad)

    def _settled_between(self, good: RunFacts, bad: RunFacts) -> set[str]:
        keys = {key for hunt in self._hunts for key in _settled_by(hunt, good, bad)}
        for depth, symptoms in self._expected:
            if good.depth < depth:  # it starts a new baseline: nothing is compared across it
                keys.update(symptom.key for symptom in symptoms)
        return keys


def _settled_by(hunt: EarlierHunt, good: RunFacts, bad: RunFacts) -> frozenset[str]:
    if bad.depth <= hunt.good_depth or good.depth >= hunt.bad_depth:
        return frozenset()
    found = hunt.read()
    # After a force push, other commits stand at the same depths.
    if bad.depth <= hunt.bad_depth and bad.commit not in found.commits:
        return frozenset()
    covers = hunt.good_depth <= good.depth and bad.depth <= hunt.bad_depth
    return found.hunted if covers or hunt.is_running else found.hunted & found.confirmed
