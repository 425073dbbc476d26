"""Makes alerts of what a hunt has found: slowdowns, and causes outside the repository."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.snapshot import AlertFacts, Place, RunFacts, WaiverFacts
from copyhunt.analysis.environments import OutsideCause, SlowedCase
from copyhunt.analysis.symptoms import Reading, Symptom, slowdown
from copyhunt.analysis.timings import Summary
from copyhunt.wording import counted, slower_by


@dataclass(frozen=True)
class Culprit:
    """What a hunt blames for some of its symptoms."""

    symptoms: frozenset[str]
    commits: frozenset[str]  # with those inside a merge
    authors: frozenset[str] = frozenset()
    files: frozenset[str] = frozenset()


@dataclass(frozen=True)
class HuntSnapshot:
    id: int
    place: Place
    is_running: bool
    commits: Sequence[str]
    symptoms: Sequence[Symptom]
    confirmed: Mapping[str, Reading]  # what its two ends showed
    confirming_run: int | None
    alerts: Sequence[AlertFacts]  # the place's slowdowns, and with an outside cause its own too
    suspects: Sequence[str] = ()
    culprits: Sequence[Culprit] = ()
    waivers: Sequence[WaiverFacts] = ()
    outside: OutsideCause | None = None
    earlier_run: RunFacts | None = None  # with an outside cause, the good end's from before it
    earlier_results: Mapping[str, Summary] = field(default_factory=dict)


def review_hunt(hunt: HuntSnapshot) -> Changes:
    return _on_slowdowns(hunt) + _on_outside_cause(hunt)


def _on_slowdowns(hunt: HuntSnapshot) -> Changes:
    """One alert tells of all the slowdowns that a hunt has confirmed."""
    changes = Changes()
    slowdowns = [alert for alert in hunt.alerts if alert.kind == "slowdown"]
    symptoms = [
        replace(symptom, ratio=hunt.confirmed[symptom.key].ratio)
        for symptom in hunt.symptoms
        if symptom.kind == "slowdown" and symptom.key in hunt.confirmed
    ]
    if not symptoms or any(alert.hunt == hunt.id and not alert.outside for alert in slowdowns):
        return changes
    # A case that moved less may be noticed nights after the others. It joins their alert.
    nearby = [a for a in slowdowns if a.state != "fixed" and set(a.suspects) & set(hunt.commits)]
    may_be_waived = any(_waivers_of(symptom, hunt) for symptom in symptoms)
    if hunt.is_running and (nearby or may_be_waived):
        return changes
    symptoms = _unwaived(symptoms, hunt, changes)
    if not symptoms:
        return changes
    for alert in nearby:
        if hunt.suspects and set(hunt.suspects) <= set(alert.suspects):
            changes.update(alert, _described(alert, [*alert.symptoms, *symptoms]))
            changes.told_hunts.append(hunt.id)
            return changes
    alert = AlertFacts(hunt.place, "slowdown", f"hunt {hunt.id}", "", hunt=hunt.id)
    changes.raised.append(_described(replace(alert, run_id=hunt.confirming_run), symptoms))
    return changes


def _waivers_of(symptom: Symptom, hunt: HuntSnapshot) -> list[WaiverFacts]:
    """Those that cover a slowdown of this case and size, whatever has caused it."""
    threshold = hunt.confirmed[symptom.key].threshold
    return [
        waiver
        for waiver in hunt.waivers
        if waiver.cover.has_ratio(symptom.cases[0], symptom.metric, symptom.ratio or 1, threshold)
    ]


def _unwaived(symptoms: list[Symptom], hunt: HuntSnapshot, changes: Changes) -> list[Symptom]:
    left = []
    for symptom in symptoms:
        culprits = [each for each in hunt.culprits if symptom.key in each.symptoms]
        for waiver in _waivers_of(symptom, hunt) if culprits else ():
            is_usable = waiver.spent_on is None or set(waiver.spent_on) == set(hunt.suspects)
            if is_usable and all(_is_merge_of(culprit, waiver) for culprit in culprits):
                changes.spent_waivers[waiver.id] = hunt.id
                break
        else:
            left.append(symptom)
    return left


def _is_merge_of(culprit: Culprit, waiver: WaiverFacts) -> bool:
    """A squash or a rebase gives a pull request other hashes, but keeps its author and files."""
    is_rewritten = culprit.authors & waiver.authors and culprit.files & waiver.files
    return bool(culprit.commits & waiver.commits or is_rewritten)


def _on_outside_cause(hunt: HuntSnapshot) -> Changes:
    """A fault has its alert already, which gains the cause. A slowdown gets its alert now."""
    changes, own = Changes(), [alert for alert in hunt.alerts if alert.hunt == hunt.id]
    if (cause := hunt.outside) is None or any(alert.outside for alert in own):
        return changes
    if cause.times and hunt.earlier_run:
        return _on_outside_times(hunt, cause, hunt.earlier_run)
    explained = set(cause.symptoms)
    for alert in own:
        if any(symptom.key in explained for symptom in alert.symptoms):
            after = replace(alert, outside=cause)
            after.entitle(alert.title)
            changes.update(alert, after)
    return changes


def _on_outside_times(hunt: HuntSnapshot, cause: OutsideCause, earlier: RunFacts) -> Changes:
    """Later nights suspect the same step again, and find cases that moved less."""
    changes, times = Changes(), list(cause.times)
    told = {a: a.outside for a in hunt.alerts if a.outside and a.state != "fixed"}
    told = {alert: old for alert, old in told.items() if alert.kind == "slowdown"}
    for old in told.values():
        times = _untold(times, old, cause, earlier)
    if not times:
        return changes
    before = hunt.earlier_results
    symptoms = [slowdown(t.case, t.metric, before[t.case].stats[t.metric], t.ratio) for t in times]
    for alert, old in told.items():
        if cause.changes and old.changes == cause.changes:
            keys = (*old.symptoms, *(symptom.key for symptom in symptoms))
            after = replace(alert, outside=replace(old, symptoms=keys, times=(*old.times, *times)))
            changes.update(alert, _described(after, [*alert.symptoms, *symptoms]))
            return changes
    alert = AlertFacts(hunt.place, "slowdown", f"run {cause.fresh_run}", "", hunt=hunt.id)
    alert.run_id, alert.outside = cause.fresh_run, replace(cause, times=tuple(times))
    changes.raised.append(_described(alert, symptoms))
    return changes


def _untold(
    times: list[SlowedCase], old: OutsideCause, cause: OutsideCause, run: RunFacts
) -> list[SlowedCase]:
    known = {(each.case, each.metric): each for each in reversed(old.times)}
    is_same_cause = bool(cause.changes) and old.changes == cause.changes
    return [
        each
        for each in times
        if (before := known.get((each.case, each.metric))) is None
        or not (is_same_cause or _is_no_worse(each, before, run))
    ]


def _is_no_worse(slowed: SlowedCase, known: SlowedCase, run: RunFacts) -> bool:
    is_rate = slowed.after < slowed.before
    values = (known.after, slowed.after) if is_rate else (slowed.after, known.after)
    return values[0] <= values[1] * (1 + run.threshold(slowed.metric))


def _described(alert: AlertFacts, symptoms: list[Symptom]) -> AlertFacts:
    symptoms = sorted({s.key: s for s in symptoms}.values(), key=lambda s: -(s.ratio or 1))
    worst, others = symptoms[0], len({symptom.cases for symptom in symptoms}) - 1
    title = f"{worst.cases[0]} is {slower_by(worst.ratio or 1)}"
    described = replace(alert, symptoms=tuple(symptoms))
    described.entitle(f"{title}, with {counted(others, 'other case')}" if others else title)
    return described
