"""The faults that a hunt's good end already had, which must not be taken for its symptoms."""

from sqlalchemy import select

from copyhunt.service.results.reports import session_of
from copyhunt.service.store.models import Hunt, StoredFinding


def known_faults(hunt: Hunt) -> set[str]:
    """Their fingerprints, from the run that the symptoms are new against."""
    surveys = (
        p.run for p in hunt.probes if p.question.purpose == "survey" and p.answer is not None
    )
    if (run := hunt.earlier_run or next(surveys, None)) is None:
        return set()
    query = select(StoredFinding.fingerprint).filter_by(run_id=run.id)
    return set(session_of(run).scalars(query))
