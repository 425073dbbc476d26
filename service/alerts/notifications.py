"""Tells of new alerts and finished hunts, once, through Apprise."""

import hashlib
import logging
from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, object_session

from copyhunt.output.causes import change_line
from copyhunt.output.explanation_lines import explanation_lines
from copyhunt.output.outside_cause import outside_cause_lines
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.settings import Settings
from copyhunt.service.store.database import ROWS_A_STATEMENT, Database
from copyhunt.service.store.models import Alert, Blame, Hunt, Message, now
from copyhunt.service.store.optimistic import Write, decide_then_write
from copyhunt.support.errors import InputError
from copyhunt.wording import counted, listed, sentence, words

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 15
_FIRST_DELAY, _LONGEST_DELAY = timedelta(seconds=2), timedelta(hours=8)
_SENDING_TIME = timedelta(minutes=2)  # no other process takes a message while it is being sent
_WAIT_FOR_HUNT = timedelta(hours=1)
_TOO_OLD = timedelta(days=7)
_ITEMS_SHOWN, _COMMITS_SHOWN = 20, 5


def check_addresses(settings: Settings) -> None:
    for number, address in enumerate(settings.addresses, start=1):
        from apprise import Apprise  # slow to import

        if Apprise.instantiate(address) is None:  # not echoed: it may hold a secret
            raise InputError(f"address {number} is not a URL that Apprise knows", "COPYHUNT_NOTIFY")


def compose(database: Database, settings: Settings, *, wait_for_hunts: bool = True) -> None:
    """An alert waits for its hunt, so that one message can name the fault and its commit."""
    if settings.addresses:
        decide_then_write(database, partial(_compose, settings, wait_for_hunts), _last_message)


def _last_message(session: Session) -> int | None:
    return session.scalar(select(func.max(Message.id)))


def _compose(settings: Settings, wait_for_hunts: bool, session: Session) -> Write | None:
    untold = select(Alert).where(~Alert.is_announced, Alert.created_at > now() - _TOO_OLD)
    if wait_for_hunts:
        is_hunted = Alert.hunt.has(Hunt.status == "running")
        untold = untold.where(~is_hunted | (Alert.created_at < now() - _WAIT_FOR_HUNT))
    alerts = session.scalars(untold.order_by(Alert.id)).all()
    ended = select(Hunt).where(~Hunt.is_announced, Hunt.finished_at > now() - _TOO_OLD)
    hunts = session.scalars(ended.order_by(Hunt.id)).all()
    if not (alerts or hunts):
        return None
    told_with_alerts = {alert.hunt_id for alert in alerts}
    news = [hunt for hunt in hunts if hunt.id not in told_with_alerts and _is_news(session, hunt)]
    messages = _messages(alerts, news, settings) if alerts or news else []
    told: dict[type[Alert | Hunt], list[int]] = {
        Alert: [alert.id for alert in alerts],
        Hunt: [hunt.id for hunt in hunts],
    }

    def write(session: Session) -> None:
        session.add_all(messages)
        for table, numbers in told.items():
            for start in range(0, len(numbers), ROWS_A_STATEMENT):
                batch = update(table).where(table.id.in_(numbers[start : start + ROWS_A_STATEMENT]))
                session.connection().execute(batch.values(is_announced=True))

    return write


def _messages(alerts: Sequence[Alert], hunts: Sequence[Hunt], settings: Settings) -> list[Message]:
    items = [_on_alert(alert, settings) for alert in alerts[:_ITEMS_SHOWN]]
    items += [_on_hunt(hunt, settings) for hunt in hunts[: _ITEMS_SHOWN - len(items)]]
    if left_out := len(alerts) + len(hunts) - len(items):
        items.append(f"And {left_out} more.")
    counts = ((len(alerts), "new alert"), (len(hunts), "finished hunt"))
    title = "copyhunt: " + ", ".join(counted(*count) for count in counts if count[0])
    body = "\n\n".join(items)
    return [
        Message(address_digest=_digest(address), title=title, body=body, due_at=now())
        for address in settings.addresses
    ]


def send_due(database: Database, settings: Settings) -> int:
    """Returns how many messages are left for a later attempt."""
    addresses = {_digest(address): address for address in settings.addresses}
    waiting = (Message.address_digest.in_(addresses), Message.due_at.is_not(None))
    while addresses:
        with database.writing() as session:
            due = select(Message).where(*waiting, Message.due_at <= now()).order_by(Message.id)
            if (message := session.scalar(due.limit(1))) is None:
                return len(session.scalars(select(Message.id).where(*waiting)).all())
            message.attempts += 1
            message.due_at = now() + _SENDING_TIME
        is_sent = _send(addresses[message.address_digest], message)
        with database.writing() as session:
            message = session.get_one(Message, message.id)
            delay = min(_LONGEST_DELAY, _FIRST_DELAY * 3 ** (message.attempts - 1))
            message.sent_at = now() if is_sent else None
            message.due_at = None if is_sent or message.attempts >= MAX_ATTEMPTS else now() + delay
    return 0


def _send(address: str, message: Message) -> bool:
    from apprise import Apprise, NotifyFormat, OverflowMode

    services = Apprise([address])
    for service in services:
        # Apprise would send it whole, and Discord and others refuse a long message.
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.SPLIT
    is_sent = services.notify(message.body, message.title, body_format=NotifyFormat.TEXT)
    if not is_sent:
        log.warning("attempt %d to send message %d failed", message.attempts, message.id)
    return bool(is_sent)


def _is_news(session: Session, hunt: Hunt) -> bool:
    """A suspicion that came to nothing is none."""
    if hunt.is_local or hunt.status == "cancelled":
        return False
    return hunt.branch is None or bool(session.scalar(select(Alert.id).filter_by(hunt_id=hunt.id)))


def _on_alert(alert: Alert, settings: Settings) -> str:
    where = filter(
        None, (alert.project.name if alert.project else None, alert.branch, alert.target)
    )
    lines = [alert.title, " · ".join(where)]
    if alert.outside:
        lines += outside_cause_lines(alert.outside)
    elif alert.hunt:
        lines += _verdict(alert.hunt, alert.suspects) + _within(alert.causes)
        lines += explanation_lines(alert.explanations, with_details=False)
    return "\n".join([*lines, *_link(settings, f"alerts/{alert.id}")])


def _on_hunt(hunt: Hunt, settings: Settings) -> str:
    heading = f"Hunt {hunt.id} in {hunt.bad.project.name}, on {hunt.target}"
    lines = [] if hunt.status == "environment" else _verdict(hunt, hunt.suspects)
    lines += _within(hunt.causes)
    lines += explanation_lines(hunt.explanations, with_details=False)
    lines += outside_cause_lines(hunt.outside) if hunt.outside else []
    return "\n".join([heading, *lines, *_link(settings, f"hunts/{hunt.id}")])


def _verdict(hunt: Hunt, commits: list[str]) -> list[str]:
    session = object_session(hunt)
    names = hunt.suspect_versions or commits
    if not names or session is None:
        return [f"The hunt: {words(hunt.status)}. {hunt.reason or ''}".strip()]
    word = "Fixed by" if hunt.seeks_fix else "Culprit"
    if hunt.status != "culprit":
        word = f"{'Possible fix' if hunt.seeks_fix else 'Suspect'} (of {len(names)})"
    if hunt.package:
        return [f"{word}: {hunt.package} {listed(names, _COMMITS_SHOWN)}"]
    revisions = revisions_named(session, hunt.bad.project, commits[:_COMMITS_SHOWN])
    return [f"{word}: {each.name} {each.title} ({each.author})" for each in revisions]


def _within(causes: Sequence[Blame]) -> list[str]:
    lines = []
    for cause in causes:
        word = "Within it" if len(cause.within) == 1 else f"Within it (one of {len(cause.within)})"
        inner = cause.culprits[:_COMMITS_SHOWN] if cause.within else ()
        lines += [f"{word}: {change_line(change)}" for change in inner]
        lines += [sentence(cause.note)] if cause.note else []
    return lines


def _link(settings: Settings, path: str) -> list[str]:
    return [f"{settings.public_url.rstrip('/')}/{path}"] if settings.public_url else []


def _digest(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()
