"""A suspected slowdown, and whether anyone has dealt with it already."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.symptoms import Symptom
from copyhunt.service.store.models import Alert, Hunt, Revision, Run

_HUNTS_READ = 500


@dataclass(frozen=True)
class Suspicion:
    symptom: Symptom
    good: Run
    bad: Run


class EarlierHunts:
    """Of one branch and target."""

    def __init__(self, session: Session, project_id: int, branch: str, target: str) -> None:
        hunts = select(Hunt).filter_by(branch=branch, target=target)
        hunts = hunts.where(Hunt.bad.has(Revision.project_id == project_id))
        self._hunts = session.scalars(hunts.order_by(Hunt.id.desc()).limit(_HUNTS_READ)).all()
        alerts = select(Alert).filter_by(project_id=project_id, branch=branch, target=target)
        self._expected = session.scalars(alerts.filter_by(kind="slowdown", state="expected")).all()
        self._settled = cache(self._settled_between)

    def settle(self, suspicion: Suspicion) -> bool:
        """Whether they have made, or are making, another hunt needless."""
        settled = self._settled(suspicion.good.revision, suspicion.bad.revision)
        return suspicion.symptom.key in settled

    def _settled_between(self, good: Revision, bad: Revision) -> set[str]:
        keys = {key for hunt in self._hunts for key in _settled_by(hunt, good, bad)}
        for alert in self._expected:
            # An expected slowdown starts a new baseline: nothing is compared across it.
            if alert.hunt and good.depth < alert.hunt.bad.depth:
                keys.update(symptom.key for symptom in alert.symptoms)
        return keys


def _settled_by(hunt: Hunt, good: Revision, bad: Revision) -> set[str]:
    if bad.depth <= hunt.good.depth or good.depth >= hunt.bad.depth:
        return set()
    # After a force push, other commits stand at the same depths.
    if bad.depth <= hunt.bad.depth and hunt.commits[bad.depth - hunt.good.depth] != bad.name:
        return set()
    hunted = {symptom.key for symptom in hunt.symptoms}
    covers = hunt.good.depth <= good.depth and bad.depth <= hunt.bad.depth
    if covers or hunt.status == "running":
        return hunted
    return hunted & {*hunt.confirmed, *(hunt.outside.symptoms if hunt.outside else ())}
