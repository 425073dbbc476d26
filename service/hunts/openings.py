"""Asks git what is inside the commits that a hunt has blamed.

That may fetch a submodule, so it is done between transactions, while the hunt waits.
"""

from sqlalchemy.orm import Session

from copyhunt.service.hunts.opener import Opener
from copyhunt.service.hunts.positions import needs_with_pins, point_at
from copyhunt.service.jobs.fleet import known_runners
from copyhunt.service.jobs.queue import obstacles
from copyhunt.service.projects.revisions import store_line
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Hunt


def open_suspects(database: Database, number: int) -> None:
    """If the hunt waits for that. The caller then advances it."""
    with database.reading() as session:
        hunt = session.get_one(Hunt, number)
        if not hunt.awaits_git:
            return
        before = hunt.interior
        opener = Opener(hunt.bad.project.repository or "", before, _can_pin(session, hunt))
        steps = [(point_at(hunt, old), point_at(hunt, new), new) for old, new in before.unopened]
    for parent, point, position in steps:
        opener.open(parent, point, position)
    with database.writing() as session:
        hunt = session.get_one(Hunt, number)
        if hunt.interior == before:  # else another process was quicker
            for line in opener.branches:
                store_line(session, hunt.bad.project, line)
            hunt.interior = opener.interior


def _can_pin(session: Session, hunt: Hunt) -> bool:
    """Or the hunt would wait for ever, though it has an answer."""
    needs = needs_with_pins(hunt)
    runners = [runner for runner in known_runners(session) if runner.is_recent]
    return hunt.is_local or any(
        not obstacles(hunt.target, needs, runner.target, runner.equipment) for runner in runners
    )
