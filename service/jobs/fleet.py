"""The runners that have been seen, and what they can take."""

from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from copyhunt import __version__
from copyhunt.model.job import Equipment
from copyhunt.model.report import Target
from copyhunt.service.jobs.queue import obstacles
from copyhunt.service.store.models import Run, Runner, now

_REMEMBERED = timedelta(days=7)


def note_runner(
    session: Session, name: str, target: Target, equipment: Equipment, protocol: int
) -> None:
    session.merge(
        Runner(name=name, target=target, equipment=equipment, protocol=protocol, seen_at=now())
    )


def known_runners(session: Session) -> list[Runner]:
    return list(session.scalars(select(Runner).order_by(Runner.name)))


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


def why_stuck(run: Run, runners: list[Runner]) -> str | None:
    """For a queued run that no runner of the last two days can take."""
    if run.status != "queued":
        return None
    lacks = [_lacking(runner, run) for runner in runners if runner.is_recent]
    if not lacks:
        return "no runner has been seen in the last two days"
    nearest = min(lacks, key=len)
    return f"no runner can take it: the nearest lacks {', '.join(nearest)}" if nearest else None


def _lacking(runner: Runner, run: Run) -> list[str]:
    lacking = obstacles(run.requested_target, run.needs, runner.target, runner.equipment)
    return [*lacking, f"copyhunt {__version__}"] if runner.refusal else lacking
