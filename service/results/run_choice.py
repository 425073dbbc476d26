"""Picks the stored runs that stand for a revision. Every page and route asks here.

A run stands until a newer one of its target and suite has covered all that it did. So an import,
a run of a few cases or one that was cut short hides nothing that a fuller run has shown.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from copyhunt.analysis.aspects import MEMORY_SAFETY_KINDS
from copyhunt.analysis.evidence import evidence_of
from copyhunt.model.report import HOST, TIMING
from copyhunt.service.errors import NotFoundError
from copyhunt.service.projects.ancestry import WHOLE, main_tip, runs_along
from copyhunt.service.projects.revisions import find_revision, revision_named
from copyhunt.service.results.package_sets import packages_changed
from copyhunt.service.results.reports import TIMED, load_outline, load_summaries
from copyhunt.service.store.database import page_of
from copyhunt.service.store.models import OF_ITS_REVISION, Project, Revision, Run
from copyhunt.service.targets import selects

_NEWEST_TRIED, _REVISIONS_READ = 100, 30
_NEWEST_COMPARED = 20  # of the runs that cover less than a whole suite
_BUILT = Run.outcome.in_(("clean", "faults", "not_checked"))


@dataclass(frozen=True)
class Side:
    project: Project
    revision: str
    target: str | None = None


def earlier_run(session: Session, run: Run) -> Run | None:
    """The parent's run, or else the nearest earlier one that built."""
    if run.outcome in (None, "build_failed") or run.is_altered:
        return None
    alike = (Run.target == run.target, Run.suite == run.suite, OF_ITS_REVISION)
    earlier = (
        Run.revision_id != run.revision_id,
        _BUILT,
        *alike,
        *(() if run.is_partial else WHOLE),
    )
    nearest = next(runs_along(session, run.revision, *earlier, wanted=2), None)
    return nearest[0] if nearest else None


def previous_run(session: Session, run: Run) -> Run | None:
    """The last one before it of the same revision, or else the earlier revision's."""
    alike = {key: getattr(run, key) for key in ("revision_id", "target", "suite")}
    query = select(Run).filter_by(**alike).where(*WHOLE, Run.id < run.id).order_by(Run.id.desc())
    return session.scalar(query.limit(1)) or earlier_run(session, run)


def base_run(session: Session, run: Run) -> Run | None:
    """The run of its merge base that a finished run is judged against, in any state."""
    if run.base_name is None or run.pins or (run.against and run.against.pins):
        return None
    if run.release:
        return _run_of_base_release(session, run)
    base = revision_named(session, run.revision.project, run.base_name)
    alike = select(Run).where(Run.revision_id == base.id, Run.suite == run.suite, ~Run.is_partial)
    is_finished = (Run.status == "done") & (Run.target == run.target) & OF_ITS_REVISION
    is_ours = (Run.origin == "base") & (Run.requested_target == run.target)
    query = alike.where(is_finished | is_ours, Run.id != run.id).order_by(Run.id.desc())
    found = session.scalars(query).all()
    found = [each for each in found if suits_as_base(each, run)] or found
    return next(
        (each for each in found if each.outcome not in (None, "not_checked")),
        found[0] if found else None,
    )


def suits_as_base(base: Run, head: Run) -> bool:
    """It ran under its own terms, and recorded as much as the head. One made for a gate will do.

    If it had other packages than the head, they may have been upgraded since it ran.
    """
    if base.id < head.id and packages_changed(base, head):
        return False
    if base.origin == "base" or base.status != "done":
        return base.origin == "base"
    return bool(
        base.summary["has_own_terms"] and base.summary["is_exact"] == head.summary["is_exact"]
    )


def natural_base(session: Session, run: Run) -> Run | None:
    """That of the revision which it alternated with, or else the nearest earlier one."""
    base = base_run(session, run)
    return base if base and base.status == "done" else earlier_run(session, run)


def standing_runs(runs: Iterable[Run]) -> list[Run]:
    """Of one revision's finished runs, those that no newer one covers. The fullest come first."""
    groups: dict[tuple[str | None, str], list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda each: -each.id):
        groups[run.target, run.suite].append(run)
    standing = []
    for group in groups.values():
        end = next((k + 1 for k, run in enumerate(group) if _is_complete(run)), len(group))
        kept = _uncovered(group[:end][:_NEWEST_COMPARED]) if end > 1 else group[:1]
        standing += [*kept, *_with_unrepeated_fault(group, kept)]
    return sorted(standing, key=rank)


def covers(one: Run, other: Run) -> bool:
    """Whether it has looked at all that another run of its target and suite has."""
    return _is_complete(one) or _coverage(one) >= _coverage(other)


def rank(run: Run) -> tuple[bool, bool, bool, int]:
    """Whole runs come before partial ones, our own before imports, a GPU's before the host's."""
    return run.is_partial, run.origin == "import", run.target == HOST.label, -run.id


def latest_run(session: Session, project: Project, target: str | None = None) -> Run | None:
    """Of those that built, on the main branch if it has any. Our own whole runs go first."""
    runs = _recent_runs(session, project, target)
    whole = (run for run in runs if not run.is_partial and run.origin != "import")
    return next(whole, runs[0] if runs else None)


def latest_timed_runs(session: Session, project: Project, target: str | None) -> list[Run]:
    """The runs that hold each case's latest time. Of two that have a case, the first stands."""
    whole: dict[tuple[str | None, str], Run] = {}
    others = []
    for run in _recent_runs(session, project, target, TIMED):
        if not run.is_partial and run.origin != "import":
            whole.setdefault((run.target, run.suite), run)
        elif (run.target, run.suite) not in whole:
            others.append(run)
    return [*whole.values(), *others[:_NEWEST_COMPARED]]


def finished_runs(session: Session, side: Side, field: str) -> list[Run]:
    """All that ran the revision as it was committed, the fullest first."""
    revision = find_revision(session, side.project, side.revision, field)
    query = select(Run).where(Run.revision_id == revision.id, Run.status == "done")
    as_committed = (run for run in session.scalars(query) if not run.is_altered)
    if runs := sorted(as_committed, key=rank):
        return [run for run in runs if selects(side.target, run.reported_target)]
    raise NotFoundError(f"{revision.short_name} has no finished run yet", field)


def _recent_runs(
    session: Session, project: Project, target: str | None, *conditions: ColumnElement[bool]
) -> list[Run]:
    """Along the main branch from its tip or, if that has none, from anywhere."""
    built = (_BUILT, OF_ITS_REVISION, *conditions)

    def on_target(runs: Iterable[Run]) -> list[Run]:
        return [run for run in runs if selects(target, run.reported_target)]

    if tip := main_tip(session, project):
        revisions = runs_along(session, tip, *built, wanted=_REVISIONS_READ)
        runs = (run for own in islice(revisions, _REVISIONS_READ) for run in sorted(own, key=rank))
        if found := on_target(runs):
            return found
    anywhere = select(Run).join(Run.revision).where(Revision.project_id == project.id, *built)
    return on_target(page_of(session, anywhere.order_by(Run.id.desc()), Run.id, 0, _NEWEST_TRIED))


def _is_complete(run: Run) -> bool:
    """Whether it is of the whole suite, and only a fault of its own cut a check short."""
    is_finished = all(check["blocked"] or not check["reason"] for check in run.summary["checks"])
    return is_finished and not run.is_partial and run.outcome != "build_failed"


def _with_unrepeated_fault(newest_first: list[Run], kept: list[Run]) -> list[Run]:
    """A memory fault counts even if it is seen once, unless an upgrade may have cured it."""
    run = next((each for each in newest_first if each.outcome == "faults"), None)
    if run is None or run in kept or any(packages_changed(run, newer) for newer in kept):
        return []
    is_newer_faulty = any(newer.outcome == "faults" for newer in kept)
    is_of_memory = any(stored.finding.kind in MEMORY_SAFETY_KINDS for stored in run.findings)
    return [run] if is_of_memory and not is_newer_faulty else []


def _uncovered(newest_first: list[Run]) -> list[Run]:
    kept: dict[Run, set[tuple[str, str]]] = {}
    for run in newest_first:
        own = _coverage(run)
        if not any(own <= newer for newer in kept.values()):
            kept[run] = own
    return list(kept)


def _coverage(run: Run) -> set[tuple[str, str]]:
    """Each check with each case that it looked at."""
    evidence = evidence_of(load_outline(run))
    checked = {
        (check.name, case)
        for check in evidence.report.checks
        for case in evidence.looked_at(check.name) - evidence.incidental
    }
    return checked | {(TIMING, summary.case) for summary in load_summaries(run)}


def _run_of_base_release(session: Session, run: Run) -> Run | None:
    """The newest one before it, which is the first of its comparison or a probe of its hunt."""
    if run.release is None or run.base_version is None:
        return None
    wanted = replace(run.release, version=run.base_version)
    alike = {key: getattr(run, key) for key in ("revision_id", "target", "suite", "origin")}
    query = select(Run).filter_by(**alike, status="done").where(Run.id < run.id)
    earlier = session.scalars(query.order_by(Run.id.desc()).limit(_NEWEST_TRIED))
    return next((each for each in earlier if each.release == wanted), None)
