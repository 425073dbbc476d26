"""The work that no request asks for. Every server process does it; none of it happens twice."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy.exc import DBAPIError

from copyhunt.service.alerts import notifications
from copyhunt.service.alerts.reviews import review_faults, review_speed
from copyhunt.service.jobs import leases
from copyhunt.service.jobs.fleet import forget_old_runners
from copyhunt.service.nights import alert_on_missed_nights
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import Database
from copyhunt.threads import Task, repeating

log = logging.getLogger(__name__)

_SWEEP_SECONDS, _REVIEW_SECONDS, _TIDY_SECONDS = 5, 30, 3600


@contextmanager
def background_tasks(database: Database, settings: Settings) -> Iterator[None]:
    with suppress(DBAPIError), database.writing() as session:
        leases.extend_leases(session, settings.lease_seconds)
        forget_old_runners(session)

    def sweep() -> None:
        with database.writing() as session:
            leases.expire_leases(session)
            alert_on_missed_nights(session)
        review_faults(database)

    def tidy() -> None:
        with database.writing() as session:
            forget_old_runners(session)

    def notify() -> None:
        with database.writing() as session:
            notifications.compose(session, settings)
        notifications.send_due(database, settings)

    tasks: list[Task] = [
        (sweep, min(_SWEEP_SECONDS, settings.lease_seconds / 2)),
        (lambda: review_speed(database), _REVIEW_SECONDS),
        (tidy, _TIDY_SECONDS),
    ]
    if settings.addresses:
        tasks.append((notify, _SWEEP_SECONDS))
    guarded = [(partial(_log_failure, call), seconds) for call, seconds in tasks]
    with repeating(*guarded, last_call_seconds=8):  # a message cut off in flight is sent again
        yield


def _log_failure(call: Callable[[], object]) -> None:
    try:
        call()
    except DBAPIError as error:
        log.warning("the store is away: %s", type(error.orig).__name__)
    except Exception:
        log.exception("a background task failed")
