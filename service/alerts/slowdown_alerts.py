"""Makes one alert of the slowdowns that a hunt has confirmed."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.analysis.symptoms import Symptom
from copyhunt.service.store.models import Alert, Hunt
from copyhunt.wording import counted, slower_by


def alert_on_slowdown(session: Session, hunt: Hunt) -> None:
    confirmed = set(hunt.confirmed)
    symptoms = [s for s in hunt.symptoms if s.kind == "slowdown" and s.key in confirmed]
    if hunt.branch is None or not symptoms:
        return
    place = {"project_id": hunt.bad.project_id, "branch": hunt.branch, "target": hunt.target}
    alerts = session.scalars(select(Alert).filter_by(**place, kind="slowdown")).all()
    if any(alert.hunt_id == hunt.id and not alert.outside for alert in alerts):
        return
    first = hunt.probes[0]
    readings = first.answer or {}
    symptoms = [replace(s, ratio=readings[s.key].ratio) for s in symptoms]

    # A case that moved less may be noticed nights after the others. It joins their alert.
    nearby = [
        a for a in alerts if a.hunt and a.state != "fixed" and set(a.suspects) & set(hunt.commits)
    ]
    if nearby and hunt.status == "running":
        return
    for alert in nearby:
        if hunt.suspects and set(hunt.suspects) <= set(alert.suspects):
            describe_slowdown(alert, [*alert.symptoms, *symptoms])
            hunt.is_announced = True
            return
    alert = Alert(**place, kind="slowdown", key=f"hunt {hunt.id}", run=first.run, hunt=hunt)
    describe_slowdown(alert, symptoms)
    session.add(alert)


def describe_slowdown(alert: Alert, symptoms: list[Symptom]) -> None:
    symptoms = sorted({s.key: s for s in symptoms}.values(), key=lambda s: -(s.ratio or 1))
    worst, others = symptoms[0], len({symptom.cases for symptom in symptoms}) - 1
    title = f"{worst.cases[0]} is {slower_by(worst.ratio or 1)}"
    alert.entitle(f"{title}, with {counted(others, 'other case')}" if others else title)
    alert.symptoms = tuple(symptoms)
