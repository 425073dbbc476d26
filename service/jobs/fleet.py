"""The runners that have been seen, and what they can take."""

from datetime import timedelta

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from copyhunt import __version__
from copyhunt.model.job import Equipment
from copyhunt.model.report import Target
from copyhunt.service.jobs.queue import obstacles
from copyhunt.service.store.limits import visible_projects
from copyhunt.service.store.models import Project, Run, Runner, now
from copyhunt.service.targets import ARCHITECTURES, architecture_of

_REMEMBERED = timedelta(days=7)


def note_runner(
    session: Session,
    name: str,
    target: Target,
    equipment: Equipment,
    protocol: int,
    project: str | None = None,
) -> None:
    """It serves the project that it names, or else all that its token allows."""
    served = visible_projects(session)
    if project is not None:
        served = session.scalars(select(Project.id).filter_by(name=project)).all()
    runner = Runner(name=name, target=target, equipment=equipment, protocol=protocol, seen_at=now())
    runner.project_ids = None if served is None else list(served)
    session.merge(runner)


def known_runners(session: Session) -> list[Runner]:
    """Those that serve a project which the session may see."""
    runners, visible = (
        session.scalars(select(Runner).order_by(Runner.name)),
        visible_projects(session),
    )
    return [runner for runner in runners if visible is None or any(map(runner.serves, visible))]


def forget_old_runners(session: Session) -> None:
    """Each pod or batch job may bring a new name.

    The last runner of each target stays, so that the target can still be asked for, and an
    autoscaler that starts from no runners still finds its architecture among the metrics.
    """
    oldest = now() - _REMEMBERED
    runners = sorted(known_runners(session), key=lambda runner: runner.seen_at)
    last_of_target = {runner.target: runner.name for runner in runners}
    kept = Runner.name.in_(last_of_target.values())
    session.execute(delete(Runner).where(Runner.seen_at < oldest, ~kept))


def known_targets(session: Session) -> list[Target]:
    return list(dict.fromkeys(runner.target for runner in known_runners(session)))


def waiting_by_architecture(session: Session) -> dict[str, int]:
    """Each known one is listed at zero too: autoscalers treat a missing one as an error."""
    targets = known_targets(session)
    seen = (architecture_of(target.label, targets) for target in targets)
    waiting = dict.fromkeys(("any", "host", "unknown", *ARCHITECTURES, *seen), 0)
    queued = select(Run.requested_target, func.count()).filter_by(status="queued")
    for requested, number in session.execute(queued.group_by(Run.requested_target)):
        architecture = architecture_of(requested or "any", targets)
        waiting[architecture] = waiting.get(architecture, 0) + number
    return waiting


def why_stuck(run: Run, runners: list[Runner]) -> str | None:
    """For a queued run that no runner of the last two days can take."""
    if run.status != "queued":
        return None
    if not (recent := [runner for runner in runners if runner.is_recent]):
        return "no runner has been seen in the last two days"
    lacks = [_lacking(runner, run) for runner in recent if runner.serves(run.revision.project_id)]
    if lacks and not all(lacks):
        return None
    if not (lacks and all(_lacking(runner, run) for runner in recent)):
        return "no runner can take it: each one that could serves only other projects"
    nearest = min(lacks, key=len)
    return f"no runner can take it: the nearest lacks {', '.join(nearest)}"


def _lacking(runner: Runner, run: Run) -> list[str]:
    lacking = obstacles(run.requested_target, run.needs, runner.target, runner.equipment)
    return [*lacking, f"copyhunt {__version__}"] if runner.refusal else lacking
