"""The work that no request asks for. Every server process does it; none of it happens twice."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from copyhunt.service.alerts import notifications
from copyhunt.service.alerts.reviews import review_faults, review_speed
from copyhunt.service.jobs.fleet import forget_old_runners
from copyhunt.service.jobs.lease_keeper import LeaseKeeper
from copyhunt.service.nights import alert_on_missed_nights
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import Database
from copyhunt.service.store.health import StoreError
from copyhunt.support.threads import Task, repeating

log = logging.getLogger(__name__)

_NOTIFY_SECONDS, _REVIEW_SECONDS, _TIDY_SECONDS = 5, 30, 3600


@contextmanager
def background_tasks(database: Database, settings: Settings, keeper: LeaseKeeper) -> Iterator[None]:
    logged: StoreError | None = None

    def log_store_error() -> None:
        """That of any request or task, and at most one each time, however many have failed."""
        nonlocal logged
        if database.health.last_error is not logged:
            logged = database.health.last_error
            log.error("%s", logged)

    def review() -> None:
        with database.writing() as session:
            alert_on_missed_nights(session)
        review_faults(database)

    def tidy() -> None:
        with database.writing() as session:
            forget_old_runners(session)

    def notify() -> None:
        notifications.compose(database, settings)
        notifications.send_due(database, settings)

    _log_failure(keeper.sweep)
    _log_failure(tidy)
    tasks: list[Task] = [
        (keeper.sweep, keeper.sweep_seconds),
        (log_store_error, keeper.sweep_seconds),
        (review, keeper.sweep_seconds),
        (lambda: review_speed(database), _REVIEW_SECONDS),
        (tidy, _TIDY_SECONDS),
    ]
    if settings.addresses:
        tasks.append((notify, _NOTIFY_SECONDS))
    guarded = [(partial(_log_failure, call), seconds) for call, seconds in tasks]
    with repeating(*guarded, last_call_seconds=8):  # a message cut off in flight is sent again
        yield
    log_store_error()


def _log_failure(call: Callable[[], object]) -> None:
    try:
        with suppress(StoreError):  # it has a task of its own
            call()
    except Exception:
        log.exception("a background task failed")
