"""A host's night: what is queued at its start, and what is told at its end."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload, undefer

from copyhunt.model.report import HOST, Target
from copyhunt.service.alerts.alerts import ACTIVE, close_alike, raise_once
from copyhunt.service.alerts.reviews import gap_changes
from copyhunt.service.alerts.writer import ChangeWriter
from copyhunt.service.documents.alerts import AlertDocument
from copyhunt.service.documents.runs import RunList, listed_runs
from copyhunt.service.errors import ConflictError
from copyhunt.service.jobs import queue
from copyhunt.service.projects.ancestry import branches_with
from copyhunt.service.projects.commit_order import Placement, place, repository_of, watched_branches
from copyhunt.service.projects.projects import project_named
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Alert, Night, Project, Run, now
from copyhunt.support.errors import InputError

_SAME_NIGHT = timedelta(hours=12)
_GRACE = timedelta(hours=2)

Host = Annotated[str, Field(pattern=r"^[^\x00]{1,200}$")]


class NightRequest(BaseModel):
    host: Host
    targets: list[Target] = Field(max_length=64)  # none if the host cannot work tonight
    project: str | None = None
    suite: str = "nightly"
    next_in_hours: float = Field(default=24, gt=0, le=24 * 366)
    gpu_error: str | None = Field(default=None, pattern=r"^[^\x00]{1,500}$")


class NightEnd(BaseModel):
    host: Host


class NightAlert(AlertDocument):
    new: bool = False


class NightDigest(RunList):
    alerts: list[NightAlert]


def start_night(database: Database, request: NightRequest, token_id: int) -> RunList:
    """Its projects are those that `database` shows. The alerts of hosts belong to none."""
    started_at = now()
    with database.whole.writing() as session:
        review_gpus(session, request.host, request.targets, request.gpu_error)
    if not request.targets:
        return RunList(runs=[])
    with database.reading() as session:
        queue.check_room(session)
        projects = session.scalars(select(Project).where(Project.repository.is_not(None))).all()
        if request.project is not None:
            projects = [project_named(session, request.project)]
    if not projects:
        raise InputError("there is no project to watch; register one with `copyhunt project add`")
    seed = queue.default_seed(request.suite)
    fetched = [(project, *_fetch_tips(project)) for project in projects]

    with database.whole.writing() as session:
        runs = []
        alert_on_missed_nights(session)
        for project, tips, trouble in fetched:
            alike = {"project_id": project.id, "target": request.host, "kind": "not_checked"}
            if trouble:
                title = f"The night's fetch failed: {trouble}"[:500]
                raise_once(session, Alert(**alike, key="fetch", title=title))
            else:
                close_alike(session, "The fetch worked again.", **alike, key="fetch")
            runs += [run for tip in tips for run in _queue(session, project, tip, request, seed)]
        overdue_at = now() + timedelta(hours=request.next_in_hours) + _GRACE
        night = Night(host=request.host, token_id=token_id, started_at=started_at, finished_at=None)
        night.overdue_at, night.run_ids = overdue_at, sorted({run.id for run in runs})
        session.merge(night)
        return RunList(runs=listed_runs(session, runs))


def end_night(database: Database, host: str, token_id: int) -> NightDigest:
    database, project_ids = database.whole, database.project_ids
    with database.writing() as session:
        night = _finish(session, host, token_id)
    with database.reading() as session:
        digest = _digest_of(session, night, project_ids)
    with database.writing() as session:  # only now, so that the digest tells of it
        close_alike(session, "A night was run again.", kind="missed_night", target=host)
    return digest


def _finish(session: Session, host: str, token_id: int) -> Night:
    night = session.get(Night, host)
    if night is None or night.token_id != token_id:
        raise ConflictError("this token has started no night there", "host")
    night.finished_at = now()
    for run in _runs_of(session, night):
        if run.status == "queued":  # one that is running is with another host
            for branch in branches_with(session, run.revision):
                ChangeWriter(gap_changes(session, branch, run))(session)
    return night


def _runs_of(session: Session, night: Night) -> list[Run]:
    return list(session.scalars(select(Run).where(Run.id.in_(night.run_ids)).order_by(Run.id)))


def _digest_of(session: Session, night: Night, project_ids: Sequence[int] | None) -> NightDigest:
    runs = _runs_of(session, night)
    on_its_targets = Alert.target.in_({run.shown_target for run in runs})
    of_its_projects = Alert.project_id.in_({run.revision.project_id for run in runs})
    is_its_own = (Alert.target == night.host) | (on_its_targets & of_its_projects)
    query = select(Alert).where(ACTIVE, is_its_own).order_by(Alert.id)
    if project_ids is not None:
        query = query.where(Alert.project_id.in_(project_ids) | Alert.project_id.is_(None))
    query = query.options(undefer(Alert.symptoms), selectinload(Alert.notes))
    alerts = list(map(NightAlert.model_validate, session.scalars(query)))
    for alert in alerts:
        alert.new = alert.created_at >= night.started_at
    return NightDigest(runs=listed_runs(session, runs), alerts=alerts)


def alert_on_missed_nights(session: Session) -> None:
    for night in session.scalars(select(Night).where(Night.overdue_at < now())).all():
        last = f"{night.started_at:%Y-%m-%d %H:%M} UTC"
        title = f"{night.host} has missed its night; the last began {last}"
        raise_once(session, Alert(kind="missed_night", key="", target=night.host, title=title))
        night.overdue_at = None


def _fetch_tips(project: Project) -> tuple[list[Placement], str | None]:
    tips, trouble = [], None
    try:
        branches = watched_branches(project, repository_of(project))
    except InputError as error:
        return [], error.message
    for branch in branches:
        try:
            tips.append(place(project, branch))
        except InputError as error:
            trouble = error.message
    return tips, trouble


def _queue(
    session: Session, project: Project, tip: Placement, request: NightRequest, seed: int
) -> list[Run]:
    """A tip that tonight has already queued for a target is not queued again."""
    revision, runs = tip.store(session, project), []
    targets = [HOST] if tip.config and tip.config.device == "host" else request.targets
    is_pending = Run.status.in_(("queued", "running"))
    same_night = min(_SAME_NIGHT, timedelta(hours=request.next_in_hours / 2))
    is_fresh = (Run.status == "done") & (Run.created_at > now() - same_night)
    for label in dict.fromkeys(target.label for target in targets):
        alike = {"revision_id": revision.id, "suite": request.suite, "requested_target": label}
        query = select(Run).filter_by(**alike, origin="nightly").where(is_pending | is_fresh)
        needs = queue.needs_of(tip, label)
        runs.append(
            session.scalar(query)
            or queue.enqueue(
                session, revision, request.suite, label, seed=seed, origin="nightly", needs=needs
            )
        )
    return runs


def review_gpus(
    session: Session, host: str, targets: Sequence[Target], gpu_error: str | None
) -> None:
    """Before the new night is stored, since the last one shows which GPUs the host had."""
    alike = {"kind": "not_checked", "target": host}
    if gpu_error:
        title = f"{host} cannot use its GPU: {gpu_error}"[:500]
        raise_once(session, Alert(**alike, key="gpu", title=title))
        return
    present = {target.label for target in targets if not target.is_host}
    if present:
        close_alike(session, "The GPU worked again.", **alike, key="gpu")
    for label in present:
        close_alike(session, "The GPU is back.", **alike, key=f"gpu {label}")
    for label in sorted(_gpus_of_last_night(session, host) - present):
        title = f"{host} has lost its {label}: see what `copyhunt doctor` says there"[:500]
        raise_once(session, Alert(**alike, key=f"gpu {label}", title=title))


def _gpus_of_last_night(session: Session, host: str) -> set[str]:
    night = session.get(Night, host)
    if night is None:
        return set()
    labels = session.scalars(select(Run.requested_target).where(Run.id.in_(night.run_ids)))
    return {label for label in labels if label and label != HOST.label}
