"""The waivers that bear on a gate."""

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from copyhunt.analysis.waivers import Waiver
from copyhunt.service.projects.ancestry import commits_apart
from copyhunt.service.results.reports import session_of
from copyhunt.service.store.models import Run, StoredWaiver

_NEWEST_READ = 200


def reviewers_waivers(base: Run, head: Run) -> list[StoredWaiver]:
    """Those of the head's pull request, on its target.

    That is the same pull request if it still has the commit that was waived, or if that commit was
    amended on the same branch and base. Once the base has the commit, the waiver has no effect.
    """
    session = session_of(head)
    query = select(StoredWaiver).filter_by(project_id=head.revision.project_id)
    query = query.options(joinedload(StoredWaiver.run)).order_by(StoredWaiver.id.desc())
    recent = session.scalars(query.limit(_NEWEST_READ))
    waivers = [each for each in recent if not each.globs and each.run.target == head.target]
    if not waivers:
        return []
    commits = set(commits_apart(session, head.revision, base.revision)[0])

    def is_of_it(run: Run) -> bool:
        is_amended = run.branch and (run.branch, run.base_name) == (head.branch, head.base_name)
        is_same_code = run.release == head.release
        return is_same_code and bool(run is head or run.revision.name in commits or is_amended)

    return [each for each in reversed(waivers) if is_of_it(each.run)]


def waivers_of_gate(base: Run, head: Run) -> tuple[Waiver, ...]:
    waivers = [
        Waiver(each.author, each.note, cover=each.cover)
        for each in reviewers_waivers(base, head)
        if each.cover
    ]
    if globs := head.options.waived:
        waivers.insert(0, Waiver(head.submitted_by or "its submitter", globs=globs))
    return tuple(waivers)
