"""A project's results as flat rows, for export and for pandas."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from math import sqrt
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from copyhunt.analysis.environments import changed_packages
from copyhunt.git import GitError, Repository, git
from copyhunt.model.globs import matches
from copyhunt.model.report import Outcome
from copyhunt.output.report_document import Document
from copyhunt.service.projects.ancestry import ancestry
from copyhunt.service.results.reports import TIMED
from copyhunt.service.store.models import (
    OF_ITS_REVISION,
    Branch,
    PackageSet,
    Project,
    Result,
    Revision,
    Run,
)
from copyhunt.service.store.packing import unpack_stats
from copyhunt.wording import version_changes


class ResultRow(BaseModel):
    id: int
    run: int
    revision: str
    title: str
    committed_at: datetime
    target: str
    suite: str
    outcome: Outcome
    case: str
    value: float
    unit: str
    call_seconds: float | None
    rounds: int
    bytes_moved: int
    limit_seconds: float | None
    higher_is_better: bool
    package_set: int | None  # the same for runs with the same Python and packages
    changed_packages: str  # since the run before, of the same target and suite
    branch: str
    tags: str  # with spaces between them
    spread: float | None  # the relative standard deviation of the rounds


COLUMNS = tuple(ResultRow.model_fields)
_FEWEST_SCANNED = 1000


def result_rows(
    session: Session, project: Project, case: str | None, after: int, limit: int
) -> list[Document]:
    """In the order stored, less hunts' probes. Plain dictionaries, as an export has millions."""
    query = (
        select(
            *(Result.id, Run.id, Revision.name, Revision.title, Revision.committed_at),
            *(Run.target, Run.suite, Run.outcome, Result.case),
            *(
                Result.levels,
                Result.unit,
                Result.bytes_moved,
                Result.limit,
                Result.higher_is_better,
            ),
            Run.package_set_id,
        )
        .join_from(Result, Run)
        .join(Run.revision)
        .where(Revision.project_id == project.id, OF_ITS_REVISION, ~Result.is_baseline)
    )
    found, rows = list(islice(_matching(session, query, case, after, limit), limit)), []
    if not found:
        return []
    branches, tags = branches_by_commit(session, project), tags_by_commit(project)
    changes = _package_changes(session, project) if any(row[-1] for row in found) else {}
    for *head, levels, unit, size, memcpy, is_rate, package_set in found:
        call, device = unpack_stats(levels)
        primary = device or call
        value, call_seconds = primary.typical, call.typical if unit == "s" else None
        values = (*head, value, unit, call_seconds, call.rounds, size, memcpy, is_rate)
        row: Document = dict(zip(COLUMNS, (*values, package_set), strict=False))
        row["changed_packages"] = changes.get(row["run"], "")
        row["branch"] = branches.get(row["revision"], "")
        row["tags"] = " ".join(tags.get(row["revision"], ()))
        row["spread"] = sqrt(primary.variance) if primary.rounds > 1 else None
        rows.append(row | {"committed_at": row["committed_at"].isoformat()})
    return rows


def _matching(
    session: Session, query: Select[*tuple[Any, ...]], glob: str | None, after: int, size: int
) -> Iterator[Any]:
    """LIKE has no brackets and may ignore case, so it only narrows the search."""
    if glob is not None:
        start = re.split(r"[\[\\]", glob[:200])[0].replace("*", "%").replace("?", "_")
        query, size = query.where(Result.case.like(f"{start}%")), max(size, _FEWEST_SCANNED)
    query = query.order_by(Result.id).limit(size)
    while page := session.execute(query.where(Result.id > after)).all():
        yield from (row for row in page if glob is None or matches(row.case, [glob]))
        if len(page) < size:
            return
        after = page[-1][0]


def _package_changes(session: Session, project: Project) -> dict[int, str]:
    """By the number of each run whose packages differ from those of the run before it."""
    query = select(Run.id, Run.target, Run.suite, Run.package_set_id).join(Run.revision)
    query = query.where(Revision.project_id == project.id, Run.package_set_id.is_not(None))
    latest: dict[tuple[str | None, str], int | None] = {}
    changes = {}
    for run, target, suite, current in session.execute(
        query.where(OF_ITS_REVISION, TIMED).order_by(Run.id)
    ):
        if (previous := latest.get((target, suite), current)) != current:
            sets = [session.get_one(PackageSet, number).packages for number in (previous, current)]
            changes[run] = ", ".join(version_changes(changed_packages(*sets)))
        latest[target, suite] = current
    return changes


def branches_by_commit(session: Session, project: Project) -> dict[str, str]:
    """The first watched branch on whose line each lies, or else a branch whose tip it is."""
    found = {commit: names[0] for commit, names in _refs(project, "refs/heads").items()}
    watched = {b.name: b for b in session.scalars(select(Branch).filter_by(project_id=project.id))}
    for name in reversed(project.watched or list(watched)):
        if name in watched:
            found |= {link.name: name for link in ancestry(session, watched[name].tip)}
    return found


def tags_by_commit(project: Project) -> dict[str, list[str]]:
    return _refs(project, "refs/tags")


def _refs(project: Project, prefix: str) -> dict[str, list[str]]:
    """Empty if the repository has gone, since its results outlive it."""
    names = defaultdict(list)
    if project.repository:
        with suppress(GitError):
            layout = "--format=%(refname:lstrip=2) %(objectname) %(*objectname)"
            listing = git("for-each-ref", layout, prefix, cwd=Repository(project.repository).path)
            for line in filter(None, listing.split("\n")):
                name, own, tagged = line.split(" ")  # an annotated tag is an object of its own
                names[tagged or own].append(name)
    return names
