"""A project's revisions, newest first, each with its latest run on each target."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from copyhunt.analysis.aspects import Aspects, Speed, aspects_of, speed_of
from copyhunt.git import LINE_LENGTH
from copyhunt.model.report import Outcome
from copyhunt.service.errors import NotFoundError
from copyhunt.service.projects.ancestry import ancestry
from copyhunt.service.results.comparisons import Comparer
from copyhunt.service.results.run_choice import earlier_run, rank, standing_runs
from copyhunt.service.store.models import (
    OF_ITS_REVISION,
    Alert,
    Branch,
    Hunt,
    Project,
    Revision,
    Run,
)

# Each cell costs a comparison, so a page with more targets has fewer rows.
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 24, 6, 20
_RECENT_REVISIONS = 100  # whose targets decide the size of a page


@dataclass(frozen=True)
class Cell:
    run: Run
    # These are None until there is a report.
    aspects: Aspects | None = None
    speed: Speed | None = None
    base: Run | None = None  # the run before, if there is one


@dataclass(frozen=True)
class Row:
    revision: Revision
    branches: list[str]  # whose tip it is
    is_aside: bool  # from the watched branches
    cells: dict[str, Cell]  # by target


@dataclass(frozen=True)
class Overview:
    targets: list[str]
    rows: list[Row]
    has_more: bool
    branches: list[str]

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


def overview(session: Session, project: Project, page: int, search: str, branch: str) -> Overview:
    has_run = select(Run.id).where(Run.revision_id == Revision.id, OF_ITS_REVISION).exists()
    query = select(Revision).where(Revision.project_id == project.id, has_run)
    query = query.order_by(Revision.depth.desc(), Revision.id.desc())
    recent = session.scalars(query.with_only_columns(Revision.id).limit(_RECENT_REVISIONS)).all()
    targets = session.scalar(
        select(func.count(Run.target.distinct())).where(Run.revision_id.in_(recent))
    )
    size = min(_MOST_ROWS, max(_FEWEST_ROWS, _CELLS // (targets or 1)))

    tips = {b.name: b for b in session.scalars(select(Branch).filter_by(project_id=project.id))}
    if branch:
        if branch not in tips:
            raise NotFoundError(f"{branch[:80]!r} is not watched, or has not been run", "branch")
        line = _line_of(session, tips[branch], tips[branch].tip.depth - LINE_LENGTH)
        query = query.where(Revision.id.in_(line))
    if search:
        described = Revision.name + " " + Revision.title + " " + Revision.author
        query = query.where(described.icontains(search, autoescape=True))
    revisions = session.scalars(query.offset((page - 1) * size).limit(size + 1)).all()

    cells = _cells(session, [revision.id for revision in revisions[:size]])
    lowest = revisions[-1].depth if revisions else 0
    watched = {number for tip in tips.values() for number in _line_of(session, tip, lowest)}
    rows = [
        Row(
            revision,
            [name for name, tip in tips.items() if tip.tip_id == revision.id],
            bool(tips) and revision.id not in watched,
            cells[revision.id],
        )
        for revision in revisions[:size]
    ]
    shown = sorted({target for row in rows for target in row.cells}, key=_native_first)
    return Overview(shown, rows, len(revisions) > size, sorted(tips))


def measured_targets(session: Session, project: Project) -> list[str]:
    query = select(Run.target).join(Run.revision).where(Revision.project_id == project.id)
    return sorted(filter(None, session.scalars(query.distinct())), key=_native_first)


def measured_suites(session: Session, project: Project) -> list[str]:
    query = select(Run.suite).join(Run.revision).where(Revision.project_id == project.id)
    return sorted(session.scalars(query.distinct()))


def _line_of(session: Session, branch: Branch, lowest_depth: int) -> set[int]:
    links = ancestry(session, branch.tip, max(1, branch.tip.depth - lowest_depth))
    return {link.id for link in takewhile(lambda link: link.depth >= lowest_depth, links)}


def _native_first(label: str) -> str:
    """A GPU sorts before the same GPU running another's code."""
    return label.removesuffix(")")


def _cells(session: Session, revision_ids: list[int]) -> dict[int, dict[str, Cell]]:
    query = select(Run).where(Run.revision_id.in_(revision_ids), OF_ITS_REVISION)
    by_cell = defaultdict(list)
    for run in session.scalars(query):
        by_cell[run.revision_id, run.shown_target].append(run)
    wanted = select(Run).where(Run.id.in_([_shown_run(each).id for each in by_cell.values()]))
    runs = session.scalars(
        wanted.options(undefer(Run.report), selectinload(Run.findings), selectinload(Run.level_set))
    ).all()

    slowdowns = select(Hunt.bad_id, Alert.target, Alert.outside).join(Alert.hunt)
    slowdowns = slowdowns.where(
        Alert.kind == "slowdown", Alert.state != "false_alarm", Hunt.bad_id.in_(revision_ids)
    )
    confirmed = {
        (bad, target) for bad, target, outside in session.execute(slowdowns) if not outside
    }

    comparer = Comparer()
    cells: dict[int, dict[str, Cell]] = {number: {} for number in revision_ids}
    for run in runs:
        is_confirmed = (run.revision_id, run.target) in confirmed
        cells[run.revision_id][run.shown_target] = _cell(session, comparer, run, is_confirmed)
    return cells


def _shown_run(runs: list[Run]) -> Run:
    """One that stands or is to come. None hides a fault, and a cancelled one hides nothing."""
    unfinished = [run for run in runs if run.status != "done"]
    standing = standing_runs(run for run in runs if run.status == "done")
    return min(
        [*standing, *unfinished],
        key=lambda run: (run.outcome != "faults", run.status == "cancelled", rank(run)),
    )


def _cell(session: Session, comparer: Comparer, run: Run, is_confirmed: bool) -> Cell:
    if run.status != "done":
        return Cell(run)
    report, base = comparer.outline(run), earlier_run(session, run)
    change = comparer.compare(base, run, moved_only=True).result if base else None
    speed = speed_of(report, change, is_timed=bool(run.level_set), is_confirmed=is_confirmed)
    return Cell(run, aspects_of(report, change.findings.new if change else ()), speed, base)
