"""What follows when a run ends. The store marks what is due, so a crash only delays it."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Select, func, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from copyhunt.service.alerts.fault_review import FaultReview
from copyhunt.service.alerts.gap_review import review_checks
from copyhunt.service.alerts.outside_alerts import alert_on_outside_cause
from copyhunt.service.alerts.slowdown_alerts import alert_on_slowdown
from copyhunt.service.alerts.speed_review import SpeedReview
from copyhunt.service.hunts import hunts
from copyhunt.service.hunts.suspects import read_suspects
from copyhunt.service.jobs.submitting import measure_base
from copyhunt.service.projects.ancestry import branches_with
from copyhunt.service.store.database import Database
from copyhunt.service.store.drafts import write_from_snapshot
from copyhunt.service.store.models import Alert, Branch, Hunt, Note, Probe, Run

log = logging.getLogger(__name__)

_WAIT_FOR_GIT_SECONDS = 10

_reviewing_speed, _asking_git = threading.Lock(), threading.Lock()


def review_faults(database: Database) -> None:
    """Quick enough to follow every report."""
    with database.reading() as session:
        due = session.scalars(select(Run.id).filter_by(review_due="faults").order_by(Run.id)).all()
    for number in due:
        with _or_skip(database, [number]):
            _store_review(database, [number], partial(_review_run, number))
    _go_on_after_git(database)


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
                _store_review(database, numbers, partial(_apply_speed_reviews, reviews, numbers))


def advance_hunt(session: Session, hunt: Hunt) -> Run | None:
    """Takes a hunt to its next probe, which it returns, or to its end."""
    if hunt.status == "running" and any(probe.run.status == "cancelled" for probe in hunt.probes):
        hunts.cancel(hunt)
    next_run = hunts.advance(session, hunt)
    alert_on_slowdown(session, hunt)
    alert_on_outside_cause(session, hunt)
    return next_run


def _store_review(
    database: Database, numbers: list[int], review: Callable[[Session], None]
) -> None:
    with database.reviewing():
        write_from_snapshot(database, review, partial(_premises, numbers))


def _premises(numbers: list[int], session: Session) -> object:
    """Changes with whatever others may do meanwhile that a review must take into account."""
    queries: list[Select[Any]] = [
        select(func.max(Note.id)),  # every change of an alert's state leaves one
        select(func.max(Alert.id)),
        select(func.count(Hunt.id)).filter_by(status="cancelled"),
    ]
    runs = select(Run.review_due, Run.finished_at).where(Run.id.in_(numbers)).order_by(Run.id)
    return [session.scalar(query) for query in queries], session.execute(runs).all()


def _review_run(number: int, session: Session) -> None:
    run = session.get_one(Run, number)
    if run.review_due == "faults":
        run.review_due = "speed" if _follow_up(session, run) else None


def _apply_speed_reviews(reviews: list[SpeedReview], numbers: list[int], session: Session) -> None:
    runs = session.scalars(select(Run).where(Run.id.in_(numbers), Run.review_due == "speed")).all()
    if runs:  # else another process was quicker
        for review in reviews:
            review.apply(session)
    for run in runs:
        run.review_due = None


def _go_on_after_git(database: Database) -> None:
    """For the hunts that wait for git. One slow fetch must not hold up every runner's request."""
    if _awaiting_git(database, []) is None:
        return
    if not _asking_git.acquire(timeout=_WAIT_FOR_GIT_SECONDS):
        return
    try:
        failed: list[int] = []
        while number := _awaiting_git(database, failed):
            try:
                read_suspects(database, number)
                _store_review(database, [], partial(_resume_hunt, number))
            except (DBAPIError, OSError):
                raise
            except Exception:
                log.exception("could not go on with hunt %d", number)
                failed.append(number)
    finally:
        _asking_git.release()


def _awaiting_git(database: Database, left_out: list[int]) -> int | None:
    waiting = select(Hunt.id).filter_by(status="running", awaits_git=True, is_local=False)
    with database.reading() as session:
        return session.scalar(waiting.where(Hunt.id.not_in(left_out)).limit(1))


def _resume_hunt(number: int, session: Session) -> None:
    if (hunt := session.get_one(Hunt, number)).awaits_git:
        advance_hunt(session, hunt)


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
    except (DBAPIError, OSError):
        raise
    except Exception:
        log.exception("could not review runs %s", numbers)
        with database.writing() as session:
            session.execute(update(Run).where(Run.id.in_(numbers)).values(review_due=None))
