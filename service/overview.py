"""A project's revisions, newest first, each with its latest run on each target."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from copyhunt.analysis.aspects import Aspects, aspects_of
from copyhunt.analysis.reports import ReportComparison
from copyhunt.analysis.timings import threshold_for
from copyhunt.analysis.verdicts import Verdict
from copyhunt.report import TIMING, Outcome
from copyhunt.service.comparisons import Comparer, RunComparison
from copyhunt.service.models import Alert, Branch, Hunt, Project, Revision, Run
from copyhunt.service.run_choice import earlier_run

# Each cell costs a comparison, so a page with more targets has fewer rows.
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 30, 6, 20
_SHOWN = Run.origin != "hunt"


@dataclass(frozen=True)
class Speed:
    """Only alternating rounds make a suspected slowdown `slower`."""

    state: Literal[Verdict, "suspected", "first", "not_timed", "not_checked"]
    ratio: float = 1  # of the case that moved most
    cases: int = 0  # that moved that way


@dataclass(frozen=True)
class Cell:
    run: Run
    aspects: Aspects | None  # None until there is a report
    change: RunComparison | None  # of the cases that moved since the run before
    speed: Speed


@dataclass(frozen=True)
class Row:
    revision: Revision
    branches: list[str]  # whose tip it is
    cells: dict[str, Cell]  # by target


@dataclass(frozen=True)
class Overview:
    targets: list[str]
    rows: list[Row]
    has_more: bool

    @property
    def newest_trouble(self) -> Outcome | None:
        """What is wrong in the first row. Local runs and side branches raise no alert for it."""
        cells = self.rows[0].cells.values() if self.rows else ()
        worst_first: tuple[Outcome, ...] = ("faults", "build_failed", "not_checked")
        return next(
            (each for each in worst_first if any(c.run.outcome == each for c in cells)), None
        )

    @property
    def is_busy(self) -> bool:
        return any(not cell.run.is_over for row in self.rows for cell in row.cells.values())


def overview(session: Session, project: Project, page: int = 1, search: str = "") -> Overview:
    targets = measured_targets(session, project)
    size = min(_MOST_ROWS, max(_FEWEST_ROWS, _CELLS // max(1, len(targets))))
    has_run = select(Run.id).where(Run.revision_id == Revision.id, _SHOWN).exists()
    query = select(Revision).where(Revision.project_id == project.id, has_run)
    if search:
        described = Revision.name + " " + Revision.title + " " + Revision.author
        query = query.where(described.icontains(search, autoescape=True))
    query = query.order_by(Revision.depth.desc(), Revision.id.desc())
    revisions = session.scalars(query.offset((page - 1) * size).limit(size + 1)).all()

    tips = session.scalars(select(Branch).filter_by(project_id=project.id)).all()
    cells = _cells(session, [revision.id for revision in revisions[:size]])
    rows = [
        Row(revision, [tip.name for tip in tips if tip.tip_id == revision.id], cells[revision.id])
        for revision in revisions[:size]
    ]
    shown = sorted({target for row in rows for target in row.cells}, key=_native_first)
    return Overview(shown, rows, has_more=len(revisions) > size)


def measured_targets(session: Session, project: Project) -> list[str]:
    query = select(Run.target).join(Run.revision).where(Revision.project_id == project.id)
    return sorted(filter(None, session.scalars(query.distinct())), key=_native_first)


def _native_first(label: str) -> str:
    return label.removesuffix(")")


def _cells(session: Session, revision_ids: list[int]) -> dict[int, dict[str, Cell]]:
    """Of several runs, the newest is shown, but none hides a fault or a fuller run."""
    query = select(Run.id, Run.revision_id, func.coalesce(Run.target, Run.requested_target))
    has_faults = func.coalesce(Run.outcome, "") == "faults"
    order = (has_faults, Run.status != "cancelled", ~Run.is_partial, Run.origin != "import", Run.id)
    found = session.execute(query.where(Run.revision_id.in_(revision_ids), _SHOWN).order_by(*order))
    latest = {(revision_id, target): number for number, revision_id, target in found}
    wanted = select(Run).where(Run.id.in_(latest.values()))
    runs = session.scalars(
        wanted.options(undefer(Run.report), selectinload(Run.findings), selectinload(Run.level_set))
    ).all()

    slowdowns = select(Hunt.bad_id, Alert.target).join(Alert.hunt).where(Alert.kind == "slowdown")
    slowdowns = slowdowns.where(Alert.state != "false_alarm", Hunt.bad_id.in_(revision_ids))
    confirmed = set(map(tuple, session.execute(slowdowns)))

    comparer = Comparer()
    cells: dict[int, dict[str, Cell]] = {number: {} for number in revision_ids}
    for run in runs:
        base = earlier_run(session, run)
        change = comparer.compare(base, run, moved_only=True) if base else None
        is_confirmed = (run.revision_id, run.target) in confirmed
        speed = Speed("first" if run.level_set else "not_timed")
        if change and change.result.cases:
            speed = _speed(change.result, is_confirmed=is_confirmed)
        aspects = None
        if run.status == "done":
            report = comparer.outline(run)
            aspects = aspects_of(report, change.result.new_findings if change else ())
            is_cut = any(check.name == TIMING and check.reason for check in report.checks)
            if is_cut and speed.state not in ("slower", "suspected"):
                speed = Speed("not_checked")
        cells[run.revision_id][run.shown_target] = Cell(run, aspects, change, speed)
    return cells


def _speed(change: ReportComparison, *, is_confirmed: bool) -> Speed:
    def ratios(verdict: Verdict) -> list[float]:
        found = (
            [r.ratio for r in c.results.values() if r.verdict == verdict] for c in change.cases
        )
        return [each[0] for each in found if each]  # the device's, if both moved

    if slower := ratios("slower"):
        is_sure = is_confirmed or change.alternated
        return Speed("slower" if is_sure else "suspected", max(slower), len(slower))
    if faster := ratios("faster"):
        return Speed("faster", min(faster), len(faster))
    limit = partial(threshold_for, change.head.thresholds, on_host=change.head.target.is_host)
    unclear = [
        c for c in change.cases if c.result.ratio > 1 + limit("device" if c.device else "call")
    ]
    return Speed("inconclusive" if unclear else "same", cases=len(unclear))
