"""The built-in subjects' times for the cases of a run."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.timings import Summary
from copyhunt.service.results.reports import TIMED, load_summaries
from copyhunt.service.store.models import OF_ITS_REVISION, Project, Revision, Run


def peer_summaries(
    session: Session, run: Run, summaries: list[Summary]
) -> dict[Run, list[Summary]]:
    """From each one's latest timed run on the same target."""
    cases = {(summary.case, summary.digest) for summary in summaries}
    others = select(Project.id).where(Project.subject.is_not(None))
    timed = select(Run).where(Run.target == run.target, TIMED, OF_ITS_REVISION)
    timed = timed.order_by(Run.id.desc()).limit(1)
    peers = {}
    for number in session.scalars(others.where(Project.id != run.revision.project_id)).all():
        revisions = select(Revision.id).filter_by(project_id=number)
        if peer := session.scalar(timed.where(Run.revision_id.in_(revisions))):
            peers[peer] = [s for s in load_summaries(peer) if (s.case, s.digest) in cases]
    return {peer: shared for peer, shared in peers.items() if shared}
