"""Folds a run's faults into findings: one for each cause, shrunk.

A fault that has a line is grouped by that line, after a sanitizer has been asked for the line of
each bare crash. A wrong value has none, so it is shrunk first, and grouped by the traits of its
smallest case. Faults are taken from the smallest case up. Those that the budget does not reach
join the latest finding of their kind, since a half-shrunk case would pass for another cause.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from copyhunt.analysis.fingerprints import fingerprint
from copyhunt.model.case import COPY_NAME, Case, CopyCase, OperatorCase
from copyhunt.model.layout import is_huge
from copyhunt.model.report import MAX_LISTED_CASES, Fault, Finding
from copyhunt.runners.checking.detectors.base import Detector, Sanitizer
from copyhunt.runners.checking.detectors.guard_pages import GuardPages, GuardPagesUnderSanitizer
from copyhunt.runners.checking.run_check import Observation
from copyhunt.runners.checking.shrink import Budget, IsSameFault, Shrinker
from copyhunt.runners.checking.stateful import fails_again, fails_alone, pinned_down
from copyhunt.runners.operators.parts import Family
from copyhunt.runners.progress import Progress

# What tells two of these apart is the smallest case that shows each.
_KINDS_WITHOUT_A_LINE = ("wrong_value", "source_changed")
_KINDS_A_SANITIZER_EXPLAINS = ("illegal_access", "misaligned", "crash")
_KINDS_OF_ONE_CALL = (*_KINDS_A_SANITIZER_EXPLAINS, "error")  # which are quick to try again
_MAX_EXPLANATIONS = 8
_FAMILY_FACTOR = 3  # its operators share one budget for shrinking


@dataclass
class _Group:
    best: Observation
    members: list[Observation] = field(default_factory=list)
    is_stateful: bool = False  # it depends on the calls before it


def fold_findings(
    observations: list[Observation], sanitizer: Sanitizer | None, budget: Budget, progress: Progress
) -> tuple[list[Finding], dict[str, dict[str, set[str]]]]:
    """The findings, and the cases that show each one, by its fingerprint and by check.

    `sanitizer` is the one that checks bounds. Each kind of shrinking gets `budget`.
    """
    if any(isinstance(seen.detector.operator, Family) for seen in observations):
        budget = budget.times(_FAMILY_FACTOR)
    ordered = sorted(observations, key=_size)
    by_value = [seen for seen in ordered if seen.fault.kind in _KINDS_WITHOUT_A_LINE]
    others = [seen for seen in ordered if seen.fault.kind not in _KINDS_WITHOUT_A_LINE]
    groups = _fold_by_place(others, sanitizer, budget, progress)
    groups |= _fold_by_case(by_value, budget, progress)
    _join_stateful(groups)
    shown: dict[str, dict[str, set[str]]] = {key: {} for key in groups}
    for key, group in groups.items():
        for seen in group.members:
            shown[key].setdefault(seen.detector.name, set()).add(seen.case.name)
    return [_finding(key, group) for key, group in groups.items()], shown


def _size(seen: Observation) -> tuple[object, ...]:
    return seen.case.is_incidental, len(seen.case.arrays), seen.case.bytes_moved


def _fold_by_place(
    observations: list[Observation], sanitizer: Sanitizer | None, budget: Budget, progress: Progress
) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    for seen, clearest in zip(observations, _explain(observations, sanitizer), strict=True):
        key = _key_by_place(clearest.detector, clearest.fault)
        group = groups.setdefault(key, _Group(clearest))
        group.members.append(seen)
        if clearest.detector is sanitizer and group.best.detector is not sanitizer:
            group.best = clearest

    shrinker = Shrinker(budget)
    for done, (key, group) in enumerate(groups.items()):
        progress("shrinking", done, len(groups))

        def is_same(fault: Fault, key: str = key, group: _Group = group) -> bool:
            return _key_by_place(group.best.detector, fault) == key

        for_the_others = shrinker.left.times(1 - 1 / (len(groups) - done))
        seen = group.best
        group.best, _ = shrinker.shrink(seen, is_same, vary_dtypes=False, reserve=for_the_others)
        is_doubted = isinstance(seen.case, OperatorCase) and seen.fault.kind in _KINDS_OF_ONE_CALL
        if is_doubted and budget.trials and not fails_alone(group.best, is_same):
            group.best, group.is_stateful = pinned_down(seen, is_same, budget) or seen, True
        progress("shrinking", done + 1, len(groups))
    return groups


def _key_by_place(detector: Detector, fault: Fault) -> str:
    """Operators may share a line, and a leak or a guard page has none."""
    key, operator = detector.sources.fingerprint(fault), detector.operator
    return key if operator.name == COPY_NAME else fingerprint(operator.name, key)


def _explain(observations: list[Observation], sanitizer: Sanitizer | None) -> list[Observation]:
    """Replaces each bare crash, canary or guard page fault by the sanitizer's account of it."""
    if sanitizer is None:
        return observations
    guarded = GuardPagesUnderSanitizer(sanitizer)
    accounts: dict[str, list[Observation]] = defaultdict(list)
    for seen in observations:
        if seen.detector is sanitizer:
            accounts[seen.case.name].append(seen)
    latest: dict[tuple[str, str], Observation] = {}
    attempts = 0

    def explain(seen: Observation) -> Observation:
        nonlocal attempts
        if (
            isinstance(seen.detector, Sanitizer)
            or seen.fault.kind not in _KINDS_A_SANITIZER_EXPLAINS
        ):
            return seen
        known, sort = accounts[seen.case.name], (seen.detector.name, seen.fault.message)
        if not known and not is_huge(seen.case):
            if attempts == _MAX_EXPLANATIONS:
                return latest.get(sort, seen)
            attempts += 1
            again = guarded if isinstance(seen.detector, GuardPages) else sanitizer
            known += [Observation(again, seen.case, f) for f in again.try_case(seen.case).faults]
        for account in known:
            if seen.fault.access in (None, account.fault.access):
                latest[sort] = account
                return account
        return seen

    return [explain(seen) for seen in observations]


def _fold_by_case(
    observations: list[Observation], budget: Budget, progress: Progress
) -> dict[str, _Group]:
    groups: dict[str, _Group] = {}
    shrinker = Shrinker(budget)
    latest: dict[str, str] = {}  # the last fingerprint of each kind
    # A fault that depends on earlier calls shrinks by chance, so each kind has at most one.
    of_stateful: dict[str, str] = {}  # its fingerprint
    stateful: set[str] = set()  # the fingerprints that it was mistaken for
    for done, seen in enumerate(observations):
        progress("shrinking values", done, len(observations))
        kind = seen.fault.kind
        if explaining := _explaining(seen, groups):
            explaining.members.append(seen)
            continue
        if kind in latest and not shrinker.has_budget():
            groups[latest[kind]].members.append(seen)
            continue
        is_same = partial(_is_of_kind, kind)
        may_be_news = partial(_may_be_news, seen, groups)
        smallest, is_finished = shrinker.shrink(
            seen, is_same, vary_dtypes=True, is_worth_trying=may_be_news
        )
        key = _key_by_case(seen, smallest.case)
        if not is_finished:  # a half-shrunk case would pass for a fault of its own
            key = latest.get(kind, key)
        is_new = key not in groups and budget.trials
        if is_new and (key in stateful or not _stands_alone(smallest, is_same)):
            stateful.add(key)
            if kind not in of_stateful:
                of_stateful[kind] = _add_stateful(
                    groups, pinned_down(seen, is_same, budget) or seen
                )
            latest[kind] = of_stateful[kind]
            groups[of_stateful[kind]].members.append(seen)
            continue
        latest[kind] = key
        group = groups.setdefault(key, _Group(smallest))
        group.members.append(seen)
        if is_finished:
            group.best = min(group.best, smallest, key=_size)
    if observations:
        progress("shrinking values", len(observations), len(observations))
    return groups


def _explaining(seen: Observation, groups: dict[str, _Group]) -> _Group | None:
    """A fault in a family's shared code fails more cases than the budget can shrink."""
    family = seen.detector.operator
    if not isinstance(family, Family):
        return None
    alike = (group for group in groups.values() if group.best.fault.kind == seen.fault.kind)
    return next((group for group in alike if family.explains(group.best.case, seen.case)), None)


def _key_by_case(seen: Observation, smallest: Case) -> str:
    return fingerprint(seen.fault.kind, *seen.detector.operator.identity(smallest))


def _may_be_news(
    seen: Observation, groups: dict[str, _Group], case: Case, instead_of: Case
) -> bool:
    """Smaller sizes would only lead to a known fault, at dozens of runs of a reference each."""
    key = _key_by_case(seen, instead_of)
    return isinstance(case, CopyCase) or key not in groups or _key_by_case(seen, case) != key


def _is_of_kind(kind: str, fault: Fault) -> bool:
    return fault.kind == kind


def _stands_alone(smallest: Observation, is_same: IsSameFault) -> bool:
    """Whether it fails whatever came before. A huge case has had a process to itself."""
    return is_huge(smallest.case) or (
        fails_again(smallest, is_same) and fails_alone(smallest, is_same)
    )


def _add_stateful(groups: dict[str, _Group], smallest: Observation) -> str:
    operator, kind = smallest.detector.operator, smallest.fault.kind
    key = fingerprint(
        kind, "intermittent", *([] if operator.name == COPY_NAME else [operator.name])
    )
    if smallest.case.earlier_calls:  # which is all that it needs, so it is like any other fault
        key = _key_by_case(smallest, smallest.case)
    groups.setdefault(key, _Group(smallest, is_stateful=True))
    return key


def _join_stateful(groups: dict[str, _Group]) -> None:
    """Stale state gives wrong values in some cases, and an illegal access or a crash in others."""
    stateful = [key for key, group in groups.items() if group.is_stateful]
    stateful.sort(key=lambda key: groups[key].best.fault.kind != "illegal_access")
    for key in stateful[1:]:
        groups[stateful[0]].members += groups.pop(key).members


def _finding(key: str, group: _Group) -> Finding:
    best = group.best
    members = sorted(group.members, key=lambda seen: seen.detector is not best.detector)
    cases = list(dict.fromkeys(seen.case.name for seen in members))
    detectors = {seen.detector.name for seen in group.members} - {best.detector.name}
    finding = best.detector.sources.finding(
        best.fault,
        fingerprint=key,
        detector=best.detector.name,
        also_detected_by=tuple(sorted(detectors)),
        case=cases[0],
        cases=tuple(cases[:MAX_LISTED_CASES]),
    )
    return finding.with_smallest(best.case)
