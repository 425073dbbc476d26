"""First-parent order, read from the store alone, so that it outlasts any force push."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from copyhunt.service.store.models import OF_ITS_REVISION, Branch, Project, Revision, Run

WHOLE = (Run.status == "done", ~Run.is_partial, OF_ITS_REVISION)

_FIRST_PAGE, _MOST_AT_ONCE = 16, 150


class Link(NamedTuple):
    id: int
    name: str
    parent: str | None
    depth: int


def ancestry(session: Session, tip: Revision, size: int = _FIRST_PAGE) -> Iterator[Link]:
    """The tip and its ancestors, newest first. They are read in pages that grow from `size`.

    Where a parent is not stored, as with versions and very old commits, the next in depth follows.
    """
    last = Link(tip.id, tip.name, tip.parent, tip.depth)
    line, below = [last], tip.depth
    older = select(Revision.id, Revision.name, Revision.parent, Revision.depth).where(
        Revision.project_id == tip.project_id, Revision.kind != "uncommitted"
    )
    while line:
        yield from line
        line = []
        while not line and below > 0:
            window = Revision.depth.between(below - size, below - 1)
            query = older.where(window).order_by(Revision.depth.desc(), Revision.id.desc())
            rows = session.connection().execute(query).all()
            for depth, peers in groupby(map(Link._make, rows), attrgetter("depth")):
                is_known = last.parent is not None and depth == last.depth - 1
                if found := next((p for p in peers if not is_known or p.name == last.parent), None):
                    line.append(last := found)
            below, size = below - size, 3 * size


def links_down_to(session: Session, tip: Revision, oldest: Revision) -> list[Link] | None:
    """From the tip to `oldest`, both included; None if that is not among its ancestors."""
    links = []
    for link in ancestry(session, tip, max(1, tip.depth - oldest.depth)):
        links.append(link)
        if link.depth <= oldest.depth:
            break
    return links if links[-1].id == oldest.id else None


def commits_between(session: Session, good: Revision, bad: Revision) -> list[str] | None:
    """Up to `bad` from `good`, or from where their lines part, if all of that is stored."""
    own = len(commits_apart(session, bad, good)[0])
    links = list(islice(ancestry(session, bad, max(1, own)), own + 1))
    is_unbroken = all(link.parent == older.name for link, older in pairwise(links))
    return [link.name for link in reversed(links)] if len(links) > own and is_unbroken else None


def commits_apart(session: Session, one: Revision, other: Revision) -> tuple[list[str], list[str]]:
    """For each of the two, the commits on its line that the other's lacks, newest first."""
    lines = ancestry(session, one), ancestry(session, other)
    apart: tuple[list[str], list[str]] = [], []
    links = [next(line, None) for line in lines]
    while links[0] != links[1]:
        link, side = max(((x, k) for k, x in enumerate(links) if x), key=lambda each: each[0].depth)
        apart[side].append(link.name)
        links[side] = next(lines[side], None)
    return apart


def runs_along(
    session: Session, tip: Revision, *conditions: ColumnElement[bool], wanted: int = 1
) -> Iterator[list[Run]]:
    """The runs of each revision that has any, from the tip down; whole and newer ones first.

    `wanted` is how many revisions the caller expects to read.
    """
    line, size = ancestry(session, tip, max(wanted, _FIRST_PAGE)), wanted
    while links := list(islice(line, min(size, _MOST_AT_ONCE))):
        size *= 4
        query = select(Run).where(Run.revision_id.in_([link.id for link in links]), *conditions)
        runs = defaultdict(list)
        for run in session.scalars(query.order_by(Run.is_partial, Run.id.desc())):
            runs[run.revision_id].append(run)
        yield from (runs[link.id] for link in links if link.id in runs)


def branches_with(session: Session, revision: Revision) -> list[Branch]:
    """The watched branches on whose first-parent line it lies."""
    query = select(Branch).where(Branch.project_id == revision.project_id).order_by(Branch.name)
    return [b for b in session.scalars(query).all() if links_down_to(session, b.tip, revision)]


def is_aside(session: Session, revision: Revision) -> bool:
    """Whether the main branch's line lacks it."""
    tip = main_tip(session, revision.project)
    return tip is not None and not links_down_to(session, tip, revision)


def main_tip(session: Session, project: Project) -> Revision | None:
    """That of the main branch or, if git has not been asked yet, the deepest revision."""
    tips = {b.name: b.tip for b in session.scalars(select(Branch).filter_by(project_id=project.id))}
    if name := next((name for name in (*project.watched, *tips) if name in tips), None):
        return tips[name]
    query = select(Revision).filter_by(project_id=project.id).where(Revision.kind != "uncommitted")
    return session.scalar(query.order_by(Revision.depth.desc(), Revision.id.desc()).limit(1))
