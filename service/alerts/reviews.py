"""What follows when a run ends. The store marks what is due, so a crash only delays it.

Each review reads a snapshot, hands it to a rule of `analysis/alerts/`, and stores the changes that
come back. Doing one again changes nothing more.
"""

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

from copyhunt.analysis.alerts import fault_review, speed_review
from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.gap_review import MAX_TITLE, review_gaps
from copyhunt.analysis.alerts.hunt_review import review_hunt
from copyhunt.service.alerts.alerts import close_alike, close_those_of_gone_branches, raise_once
from copyhunt.service.alerts.snapshots import Snapshots
from copyhunt.service.alerts.waiving import fill_in_waivers
from copyhunt.service.alerts.writer import ChangeWriter
from copyhunt.service.hunts import hunts
from copyhunt.service.hunts.steps import next_step
from copyhunt.service.hunts.suspects import read_suspects
from copyhunt.service.jobs.submitting import measure_base
from copyhunt.service.projects.ancestry import branches_with
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Alert, Branch, Hunt, Note, Probe, Run, now
from copyhunt.service.store.optimistic import Write, decide_then_write

log = logging.getLogger(__name__)

_WAIT_FOR_GIT_SECONDS = 10

_reviewing_speed, _asking_git = threading.Lock(), threading.Lock()


def review_faults(database: Database) -> None:
    """Quick enough to follow every report. It takes the hunts to their next probes too."""
    database = database.whole
    with database.reading() as session:
        due = session.scalars(select(Run.id).filter_by(review_due="faults").order_by(Run.id)).all()
    for number in due:
        with database.reviewing(), _alerting_on_failure(database, [number], "faults"):
            _review_run(database, number)
    if due:
        fill_in_waivers(database)
    _advance_hunts(database)


def review_speed(database: Database) -> None:
    """Reads whole histories, so the runs that have gathered are taken together."""
    database = database.whole
    with _reviewing_speed:
        with database.reading() as session:
            histories = defaultdict(list)
            for run in session.scalars(select(Run).filter_by(review_due="speed").order_by(Run.id)):
                histories[run.revision.project_id, run.shown_target, run.suite].append(run.id)
        for history, numbers in histories.items():
            with database.reviewing(), _alerting_on_failure(database, numbers, "speed"):
                decide = partial(_decide_on_speed, *history, numbers)
                decide_then_write(database, decide, partial(_premises, numbers))
    if histories:
        _advance_hunts(database)


def gap_changes(session: Session, branch: Branch, run: Run) -> Changes:
    snapshots = Snapshots(session, branch.project_id, branch.name, run.shown_target)
    return review_gaps(snapshots.of_gaps(run))


def _review_run(database: Database, number: int) -> None:
    with database.reading() as session:
        run = session.get(Run, number)
        if run is None or run.review_due != "faults":  # another process was quicker
            return
        is_judged = run.origin != "hunt" and run.status != "cancelled" and not run.is_partial
        branches = [b.name for b in branches_with(session, run.revision)] if is_judged else []
    for branch in branches:
        decide = partial(_decide_on_faults, number, branch)
        decide_then_write(database, decide, partial(_premises, [number]))
    with database.writing() as session:
        stored = session.get(Run, number)
        if stored is None or (stored.review_due, stored.finished_at) != ("faults", run.finished_at):
            return  # it was retried or deleted meanwhile
        is_done = is_judged and stored.status == "done"
        stored.review_due = "speed" if is_done and branches else None
        if is_done:
            measure_base(session, stored)
            close_those_of_gone_branches(session, stored.revision.project_id)
        if is_done and branches:
            _close_failed_review(session, stored, "faults")


def _decide_on_faults(number: int, branch: str, session: Session) -> Write | None:
    run = session.get(Run, number)
    if run is None or run.review_due != "faults":
        return None
    if session.get(Branch, (run.revision.project_id, branch)) is None:  # it has just been deleted
        return None
    snapshots = Snapshots(session, run.revision.project_id, branch, run.shown_target)
    changes = review_gaps(snapshots.of_gaps(run))
    if run.status == "done":
        changes += fault_review.review_faults(snapshots.of_faults(run))
    return ChangeWriter(changes) if changes else None


def _decide_on_speed(
    project_id: int, target: str, suite: str, numbers: list[int], session: Session
) -> Write | None:
    still_due = (Run.id.in_(numbers), Run.review_due == "speed")
    if not (due := set(session.scalars(select(Run.id).where(*still_due)))):
        return None
    changes = Changes()
    for branch in session.scalars(select(Branch.name).filter_by(project_id=project_id)).all():
        snapshot = Snapshots(session, project_id, branch, target).of_speed(suite, due)
        changes += speed_review.review_speed(snapshot)
    write_changes = ChangeWriter(changes)

    def write(session: Session) -> None:
        write_changes(session)
        session.execute(update(Run).where(*still_due).values(review_due=None))
        _close_failed_review(session, session.get_one(Run, max(due)), "speed")

    return write


def _advance_hunts(database: Database) -> None:
    """One slow fetch must not hold up every runner's request."""
    for number in _idle_hunts(database, awaits_git=False):
        _advance_hunt(database, number, asks_git=False)
    if not _idle_hunts(database, awaits_git=True):
        return
    if _asking_git.acquire(timeout=_WAIT_FOR_GIT_SECONDS):
        try:
            while numbers := _idle_hunts(database, awaits_git=True):
                _advance_hunt(database, numbers[0], asks_git=True)
        finally:
            _asking_git.release()


def _idle_hunts(database: Database, *, awaits_git: bool) -> list[int]:
    """`copyhunt hunt` must queue its own probes, or a runner could take them."""
    query = select(Hunt.id).filter_by(status="running", awaits_git=awaits_git)
    is_busy = Hunt.probes.any(Probe.run.has(Run.status.in_(("queued", "running"))))
    is_cancelled = Hunt.probes.any(Probe.run.has(Run.status == "cancelled"))
    with database.reading() as session:
        return list(session.scalars(query.where(~is_busy, ~Hunt.is_local | is_cancelled)))


def _advance_hunt(database: Database, number: int, *, asks_git: bool) -> None:
    with _on_failure(partial(_end_failed_hunt, database, number)):
        if asks_git:
            read_suspects(database, number)
        with database.reviewing():
            for decide in (_decide_on_answer, _decide_on_step):
                decide_then_write(database, partial(decide, number), partial(_premises, []))


def _decide_on_answer(number: int, session: Session) -> Write | None:
    hunt = session.get(Hunt, number)
    return hunts.answer_to_store(hunt) if hunt and hunt.status == "running" else None


def _decide_on_step(number: int, session: Session) -> Write | None:
    hunt = session.get(Hunt, number)
    if hunt is None or hunt.status != "running" or any(p.answer is None for p in hunt.probes[-1:]):
        return None
    step, changes = next_step(hunt), Changes()
    if hunt.branch is not None and (step.confirmed or step.outside):
        snapshots = Snapshots(session, hunt.bad.project_id, hunt.branch, hunt.target or "")
        changes = review_hunt(snapshots.of_hunt(hunt, step))
    write_changes = ChangeWriter(changes)

    def write(session: Session) -> None:
        hunts.store_step(number, step, session)
        write_changes(session)

    return write


def _premises(numbers: list[int], session: Session) -> object:
    """Changes with whatever others may do meanwhile that a review must take into account."""
    queries: list[Select[Any]] = [
        select(func.max(Note.id)),  # every change of an alert's state leaves one
        select(func.max(Alert.id)),
        select(func.count(Hunt.id)).filter_by(status="cancelled"),
    ]
    runs = select(Run.review_due, Run.finished_at).where(Run.id.in_(numbers)).order_by(Run.id)
    return [session.scalar(query) for query in queries], session.execute(runs).all()


@contextmanager
def _on_failure(tell: Callable[[str], None]) -> Iterator[None]:
    """What cannot be reviewed must neither hold up all that comes after it nor pass in silence."""
    try:
        yield
    except (DBAPIError, OSError):  # it is tried again
        raise
    except Exception as error:
        log.exception("a review failed")
        tell(f"{type(error).__name__}; the service's log has the details")


@contextmanager
def _alerting_on_failure(database: Database, numbers: list[int], aspect: str) -> Iterator[None]:
    def tell(why: str) -> None:
        with database.writing() as session:
            for run in session.scalars(select(Run).where(Run.id.in_(numbers))).all():
                run.review_due = None
                title = f"Run {run.id} could not be reviewed for {aspect}: {why}"[:MAX_TITLE]
                raise_once(session, Alert(**_failed_review(run, aspect), title=title, run=run))

    with _on_failure(tell):
        yield


def _failed_review(run: Run, aspect: str) -> dict[str, Any]:
    place = {"project_id": run.revision.project_id, "target": run.shown_target}
    return {**place, "kind": "not_checked", "key": f"review of {run.suite} {aspect}"}


def _close_failed_review(session: Session, run: Run, aspect: str) -> None:
    """A review reads its whole branch, so it makes up for an earlier one."""
    close_alike(session, f"Run {run.id} was reviewed.", **_failed_review(run, aspect))


def _end_failed_hunt(database: Database, number: int, why: str) -> None:
    with database.writing() as session:
        if (hunt := session.get(Hunt, number)) is None:
            return
        hunt.status, hunt.finished_at = "inconclusive", now()
        hunt.reason = f"it could not go on: {why}"
        place = {"project_id": hunt.bad.project_id, "target": hunt.target or "any runner"}
        title = f"Hunt {number} could not go on: {why}"
        session.add(
            Alert(**place, kind="not_checked", key=f"hunt {number}", title=title, hunt=hunt)
        )
