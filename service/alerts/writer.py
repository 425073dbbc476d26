"""Stores the changes that a review has decided."""

from collections import defaultdict
from typing import Any

from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.orm import Session

from copyhunt.analysis.alerts.changes import Changes
from copyhunt.analysis.alerts.snapshot import AlertFacts, NewHunt
from copyhunt.analysis.hunts import DEFAULT_BUDGET
from copyhunt.service.store.models import Alert, Hunt, Note, Run, StoredFinding, StoredWaiver
from copyhunt.service.store.models.base import ready_to_store

_OF_A_NEW_ALERT = ("kind", "key", "title", "symptoms", "footprint", "outside", "run_id", "hunt")

_Row = dict[str, Any]


class ChangeWriter:
    """Made before the write lock is taken. One review may change thousands of alerts."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._hunts = {hunt: ready_to_store(Hunt, symptoms=hunt.symptoms) for hunt in changes.hunts}
        self._raised = [_ready(_values_of(alert)) for alert in changes.raised]
        self._updated = [_ready(values) | {"number": k} for k, values in changes.updated.items()]

    def __call__(self, session: Session) -> None:
        changes, connection = self._changes, session.connection()
        numbers = {hunt: _add_hunt(session, hunt, row) for hunt, row in self._hunts.items()}
        for row in (*self._raised, *self._updated):
            if isinstance(row.get("hunt_id"), NewHunt):
                row["hunt_id"] = numbers[row["hunt_id"]]
        if self._raised:
            connection.execute(insert(Alert), self._raised)
        alike = defaultdict(list)
        for row in self._updated:
            alike[tuple(row)].append(row)
        for rows in alike.values():
            connection.execute(update(Alert).filter_by(id=bindparam("number")), rows)
        if notes := [note._asdict() for note in changes.notes]:
            connection.execute(insert(Note).values(author="copyhunt"), notes)
        for waiver, hunt in changes.spent_waivers.items():
            connection.execute(update(StoredWaiver).filter_by(id=waiver).values(hunt_id=hunt))
        for hunt in changes.told_hunts:
            connection.execute(update(Hunt).filter_by(id=hunt).values(is_announced=True))


def _values_of(alert: AlertFacts) -> _Row:
    return vars(alert.place) | {name: getattr(alert, name) for name in _OF_A_NEW_ALERT}


def _ready(values: _Row) -> _Row:
    renamed = {"hunt_id" if name == "hunt" else name: value for name, value in values.items()}
    return ready_to_store(Alert, **renamed)


def _add_hunt(session: Session, new: NewHunt, symptoms: _Row) -> int:
    """It gets its first probe when the hunts are next advanced."""
    good, bad = session.get_one(Run, new.good.id), session.get_one(Run, new.bad.id)
    known = session.scalars(select(StoredFinding.fingerprint).filter_by(run_id=good.id))
    hunt = Hunt(
        good_id=good.revision_id,
        bad_id=bad.revision_id,
        earlier_run_id=good.id,
        commits=new.commits,
        branch=new.branch,
        target=bad.target,
        suite=bad.suite,
        seed=bad.seed,
        needs=bad.needs,
        budget=DEFAULT_BUDGET,
        known_faults=list(known),
        **symptoms,
    )
    session.add(hunt)
    session.flush()
    return hunt.id
