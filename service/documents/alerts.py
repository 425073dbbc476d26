"""The JSON that describes alerts and hunts."""

from typing import Annotated

from pydantic import PlainSerializer

from copyhunt.analysis.environments import OutsideCause
from copyhunt.analysis.hunts import Answer, Purpose
from copyhunt.model.explanation import Explanation
from copyhunt.model.job import Pin
from copyhunt.service.documents.base import Model, Time, read
from copyhunt.service.store.models import AlertKind, AlertState, Blame, HuntStatus, RunStatus
from copyhunt.support.plain import to_plain

# As it is stored: a reading leaves out what it has not measured.
Readings = Annotated[Answer, PlainSerializer(lambda answer: to_plain(answer, omit_defaults=True))]


class NoteDocument(Model):
    author: str
    state: AlertState | None
    text: str
    at: Time = read("created_at")


class AlertDocument(Model):
    id: int
    state: AlertState
    kind: AlertKind
    title: str
    project: str | None = read("project.name")
    branch: str | None
    target: str
    run: int | None = read("run_id")
    revision: str | None = read("run.revision.name", default=None)
    cases: list[str]
    hunt: int | None = read("hunt_id")
    commits: list[str] = read("suspects")
    within: list[str]
    culprits: list[str]
    environment: OutsideCause | None = read("outside")
    explanations: list[Explanation]
    created_at: Time
    notes: list[NoteDocument]


class AlertList(Model):
    alerts: list[AlertDocument]


class ProbeDocument(Model):
    run: int = read("run_id")
    status: RunStatus = read("run.status")
    purpose: Purpose = read("question.purpose")
    revision: str = read("run.revision.name")
    against: str | None = read("run.base_name")
    version: str | None = read("run.release.version", default=None)
    against_version: str | None = read("run.base_version")
    pins: list[Pin] = read("run.pins")
    against_pins: list[Pin] = read("run.against.pins", default=[])
    readings: Readings | None = read("answer")


class HuntSummary(Model):
    id: int
    status: HuntStatus
    commits: list[str] = read("suspects")
    versions: list[str] = read("suspect_versions")
    environment: OutsideCause | None = read("outside")
    causes: list[Blame] = read("titled_causes")
    reason: str | None
    project: str = read("bad.project.name")
    good: str = read("good_name")
    bad: str = read("bad_name")
    package: str | None
    fixed: bool = read("seeks_fix")
    target: str | None
    suite: str
    budget: int


class HuntDocument(HuntSummary):
    probes: list[ProbeDocument]


class HuntList(Model):
    hunts: list[HuntSummary]
