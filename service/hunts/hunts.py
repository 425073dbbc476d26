"""Stores what a hunt's probes have answered, and each step that follows."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import update
from sqlalchemy.orm import Session

from copyhunt.service.errors import ConflictError
from copyhunt.service.hunts.probes import NextProbe, read_answer, read_survey
from copyhunt.service.hunts.steps import Step, next_step
from copyhunt.service.jobs import queue
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.store.models import Hunt, Probe, Run, now
from copyhunt.service.store.models.base import ready_to_store

_PRIORITY = 10


def advance(session: Session, hunt: Hunt) -> Run | None:
    """Takes in the last probe's answer, within one transaction. Returns the run to wait for.

    There is none at the end, nor while the hunt waits for `read_suspects`.
    """
    if hunt.status == "running" and (store_answer := answer_to_store(hunt)):
        store_answer(session)
    if hunt.status == "running" and not _awaited_run(hunt):
        store_step(hunt.id, next_step(hunt), session)
    return _awaited_run(hunt)


def answer_to_store(hunt: Hunt) -> Callable[[Session], None] | None:
    """Reads the last probe, if that has just ended. Returns what will store the outcome."""
    probe = hunt.probes[-1] if hunt.probes else None
    if probe is None or not probe.run.is_over or probe.answer is not None:
        return None
    if probe.run.status == "cancelled":
        return partial(_cancel_numbered, hunt.id)
    if hunt.is_local and probe.run.status != "done":  # it was interrupted: ask again
        return None
    # With the run's own target, "V100" cannot come to mean another one.
    values: dict[str, Any] = {"target": probe.run.target or hunt.target}
    if survey := read_survey(hunt, probe):
        values |= vars(survey)
    answer = ready_to_store(Probe, answer=read_answer(hunt, probe))
    return partial(_store_answer, hunt.id, ready_to_store(Hunt, **values), probe.run_id, answer)


def store_step(number: int, step: Step, session: Session) -> None:
    hunt = session.get_one(Hunt, number)
    hunt.confirmed, hunt.causes = list(step.confirmed), step.causes
    hunt.awaits_git = step.unread_ranges is not None
    if step.unread_ranges:
        hunt.merged_ranges = step.unread_ranges
    if step.probe:
        _queue(session, hunt, step.probe)
    if step.status != "running":
        hunt.status, hunt.reason, hunt.outside = step.status, step.reason, step.outside
        hunt.finished_at = now()
    session.flush()


def cancel(hunt: Hunt) -> None:
    if hunt.status not in ("running", "cancelled"):
        raise ConflictError(f"hunt {hunt.id} has already ended")
    hunt.status, hunt.finished_at = "cancelled", now()
    for probe in hunt.probes:
        if not probe.run.is_over:
            queue.cancel(probe.run)


def resume(session: Session, hunt: Hunt) -> None:
    """A cancelled hunt goes on from its answers, at the next review."""
    hunt.status, hunt.finished_at, hunt.is_announced = "running", None, False
    for probe in hunt.probes:
        if probe.run.status == "cancelled":
            session.delete(probe)


def _awaited_run(hunt: Hunt) -> Run | None:
    return next((probe.run for probe in hunt.probes[-1:] if not probe.run.is_over), None)


def _cancel_numbered(number: int, session: Session) -> None:
    cancel(session.get_one(Hunt, number))


def _store_answer(
    number: int, values: dict[str, Any], run_id: int, answer: dict[str, Any], session: Session
) -> None:
    session.flush()
    session.connection().execute(update(Hunt).filter_by(id=number).values(values))
    session.connection().execute(update(Probe).filter_by(run_id=run_id).values(answer))
    session.expire_all()


def _queue(session: Session, hunt: Hunt, probe: NextProbe) -> None:
    run = queue.enqueue(
        session,
        revision_named(session, hunt.bad.project, probe.revision),
        hunt.suite,
        hunt.target,
        seed=probe.seed,
        origin="hunt",
        options=probe.options,
        against=probe.against,
        needs=hunt.needs,
        priority=_PRIORITY,
        attempts=1 if hunt.is_local else queue.ATTEMPTS,
    )
    session.add(Probe(run_id=run.id, hunt_id=hunt.id, question=probe.question))
    session.expire(hunt, ["probes"])
