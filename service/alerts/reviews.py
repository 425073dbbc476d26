"""What follows when a run ends. The store marks what is due, so a crash only delays it."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from copyhunt.service.alerts.fault_review import FaultReview
from copyhunt.service.alerts.gap_review import review_checks
from copyhunt.service.alerts.outside_alerts import alert_on_outside_cause
from copyhunt.service.alerts.slowdown_alerts import alert_on_slowdown
from copyhunt.service.alerts.speed_review import SpeedReview
from copyhunt.service.hunts import hunts
from copyhunt.service.jobs.submitting import measure_base
from copyhunt.service.projects.ancestry import branches_with
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Branch, Hunt, Probe, Run

log = logging.getLogger(__name__)

_reviewing_speed = threading.Lock()


def review_faults(database: Database) -> None:
    """Quick enough to follow every report."""
    with database.reading() as session:
        due = session.scalars(select(Run.id).filter_by(review_due="faults").order_by(Run.id)).all()
    for number in due:
        with _or_skip(database, [number]), database.writing() as session:
            run = session.get_one(Run, number)
            if run.review_due == "faults":
                run.review_due = "speed" if _follow_up(session, run) else None


def review_speed(database: Database) -> None:
    """Reads whole histories, so the runs that have gathered are taken together."""
    with _reviewing_speed:
        with database.reading() as session:
            histories = defaultdict(list)
            for run in session.scalars(select(Run).filter_by(review_due="speed").order_by(Run.id)):
                histories[run.revision.project_id, run.target, run.suite].append(run)
        for (project_id, *_), runs in histories.items():
            numbers = [run.id for run in runs]
            with _or_skip(database, numbers):
                with database.reading() as session:
                    branches = session.scalars(select(Branch).filter_by(project_id=project_id))
                    reviews = [SpeedReview(session, branch, runs) for branch in branches.all()]
                with database.writing() as session:
                    for review in reviews:
                        review.apply(session)
                    _mark_reviewed(session, numbers)


def advance_hunt(session: Session, hunt: Hunt) -> Run | None:
    """Takes a hunt to its next probe, which it returns, or to its end."""
    if hunt.status == "running" and any(probe.run.status == "cancelled" for probe in hunt.probes):
        hunts.cancel(hunt)
    next_run = hunts.advance(session, hunt)
    alert_on_slowdown(session, hunt)
    alert_on_outside_cause(session, hunt)
    return next_run


def _follow_up(session: Session, run: Run) -> bool:
    """Returns whether the run has added to a branch's history."""
    if probe := session.get(Probe, run.id):
        # `copyhunt hunt` must queue its own probes, or a runner could take them.
        if not probe.hunt.is_local or run.status == "cancelled":
            advance_hunt(session, probe.hunt)
        return False
    if run.status == "cancelled" or run.is_partial:
        return False
    branches = branches_with(session, run.revision)
    for branch in branches:
        review_checks(session, branch, run)
        if run.status == "done":
            FaultReview(session, branch, run).carry_out()
    if run.status == "done":
        measure_base(session, run)
    return bool(branches) and run.status == "done"


@contextmanager
def _or_skip(database: Database, numbers: list[int]) -> Iterator[None]:
    """One run that cannot be reviewed must not hold up all that come after it."""
    try:
        yield
    except DBAPIError:
        raise
    except Exception:
        log.exception("could not review runs %s", numbers)
        with database.writing() as session:
            _mark_reviewed(session, numbers)


def _mark_reviewed(session: Session, numbers: list[int]) -> None:
    session.execute(update(Run).where(Run.id.in_(numbers)).values(review_due=None))
