"""First-parent order, read from the store alone, so that it outlasts any force push."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from copyhunt.service.models import Branch, Project, Revision, Run

WHOLE = (Run.status == "done", ~Run.is_partial, Run.origin != "hunt")

_PAGE_SIZE = 150


class Link(NamedTuple):
    id: int
    name: str
    parent: str | None
    depth: int


def ancestry(session: Session, tip: Revision) -> Iterator[list[Link]]:
    """The tip and its ancestors in pages, newest first.

    Where a parent is not stored, as with versions and very old commits, the next in depth follows.
    """
    last = Link(tip.id, tip.name, tip.parent, tip.depth)
    line, below, size = [last], tip.depth, _PAGE_SIZE
    older = select(Revision.id, Revision.name, Revision.parent, Revision.depth).where(
        Revision.project_id == tip.project_id, Revision.kind != "uncommitted"
    )
    while line:
        yield line
        line = []
        while not line and below > 0:
            window = Revision.depth.between(below - size, below - 1)
            query = older.where(window).order_by(Revision.depth.desc(), Revision.id.desc())
            rows = session.connection().execute(query).all()
            for depth, peers in groupby(map(Link._make, rows), attrgetter("depth")):
                is_known = last.parent is not None and depth == last.depth - 1
                if found := next((p for p in peers if not is_known or p.name == last.parent), None):
                    line.append(last := found)
            below, size = below - size, 2 * size


def links_down_to(session: Session, tip: Revision, oldest: Revision) -> list[Link] | None:
    """From the tip to `oldest`, both included; None if that is not among its ancestors."""
    links = []
    for link in chain.from_iterable(ancestry(session, tip)):
        links.append(link)
        if link.depth <= oldest.depth:
            break
    return links if links[-1].id == oldest.id else None


def commits_between(session: Session, good: Revision, bad: Revision) -> list[str] | None:
    """From `good` to `bad`, if every commit on the way is stored."""
    links = links_down_to(session, bad, good)
    if links is None or len(links) != bad.depth - good.depth + 1:
        return None
    return [link.name for link in reversed(links)]


def runs_along(
    session: Session, tip: Revision, *conditions: ColumnElement[bool]
) -> Iterator[list[Run]]:
    """The runs of each revision that has any, from the tip down; whole and newer ones first."""
    line, size = chain.from_iterable(ancestry(session, tip)), 1
    while links := list(islice(line, size)):
        size = min(4 * size, _PAGE_SIZE)  # most readers stop at the first few
        query = select(Run).where(Run.revision_id.in_([link.id for link in links]), *conditions)
        runs = defaultdict(list)
        for run in session.scalars(query.order_by(Run.is_partial, Run.id.desc())):
            runs[run.revision_id].append(run)
        yield from (runs[link.id] for link in links if link.id in runs)


def branches_with(session: Session, revision: Revision) -> list[Branch]:
    """The watched branches on whose first-parent line it lies."""
    query = select(Branch).where(Branch.project_id == revision.project_id).order_by(Branch.name)
    return [b for b in session.scalars(query).all() if links_down_to(session, b.tip, revision)]


def main_tip(session: Session, project: Project) -> Revision | None:
    """That of the main branch or, if git has not been asked yet, the deepest revision."""
    tips = {b.name: b.tip for b in session.scalars(select(Branch).filter_by(project_id=project.id))}
    if name := next((name for name in (*project.watched, *tips) if name in tips), None):
        return tips[name]
    query = select(Revision).filter_by(project_id=project.id).where(Revision.kind != "uncommitted")
    return session.scalar(query.order_by(Revision.depth.desc(), Revision.id.desc()).limit(1))
