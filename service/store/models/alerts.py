"""Alerts, the hunts for their causes, and the messages that tell of both."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Literal

from sqlalchemy import BigInteger, ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from copyhunt.analysis.environments import OutsideCause, SlowedCase
from copyhunt.analysis.faults import Footprint
from copyhunt.analysis.hunts import Answer, Question
from copyhunt.analysis.symptoms import Symptom, about_symptoms
from copyhunt.model.alerts import ACTIVE_STATES, AlertKind, AlertState
from copyhunt.model.explanation import Explanation
from copyhunt.model.job import Options
from copyhunt.model.merged_ranges import Change, MergedRanges
from copyhunt.service.store.models.base import Base, DataclassJson, now
from copyhunt.service.store.models.projects import Project, Revision
from copyhunt.service.store.models.runs import Run

HuntStatus = Literal[
    "running", "culprit", "range", "environment", "no_change", "inconclusive", "cancelled"
]


@dataclass(frozen=True)
class Blame:
    """The commits or versions, one of which brought in these symptoms, or fixed them."""

    commits: tuple[str, ...]
    symptoms: tuple[str, ...]
    versions: tuple[str, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    # The rest is filled in when the hunt ends.
    within: tuple[str, ...] = ()  # one of these, inside a merge or a submodule, is the culprit
    files: tuple[str, ...] = ()  # which the innermost suspects changed
    culprits: tuple[Change, ...] = ()  # the first of those suspects
    through: tuple[Change, ...] = ()  # the merges and bumps that hold them, outermost first
    note: str | None = None  # why it was not traced any further
    times: tuple[SlowedCase, ...] = ()
    command: str | None = None  # which shows the symptoms

    @property
    def suspect_count(self) -> int:
        return len(self.versions or self.within or self.commits)

    @cached_property
    def symptom_set(self) -> frozenset[str]:
        """Each of a hunt's alerts looks for its own, and there may be thousands."""
        return frozenset(self.symptoms)


def _commits_of(causes: Iterable[Blame]) -> list[str]:
    return list(dict.fromkeys(commit for cause in causes for commit in cause.commits))


class _WithSymptoms:
    symptoms: Mapped[tuple[Symptom, ...]] = mapped_column(
        DataclassJson(tuple[Symptom, ...], omit_defaults=True), default=(), deferred=True
    )
    outside: Mapped[OutsideCause | None] = mapped_column(DataclassJson(OutsideCause))


class Hunt(_WithSymptoms, Base):
    __tablename__ = "hunts"

    id: Mapped[int] = mapped_column(primary_key=True)
    good_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"))
    bad_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    commits: Mapped[list[str]] = mapped_column(deferred=True)  # from the good end to the bad
    branch: Mapped[str | None]  # None if a person asked for it
    is_local: Mapped[bool] = mapped_column(default=False)  # `copyhunt hunt` runs its probes
    target: Mapped[str | None]
    suite: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    options: Mapped[Options] = mapped_column(
        DataclassJson(Options, omit_defaults=True), default=Options()
    )
    needs: Mapped[str] = mapped_column(default="{}")
    budget: Mapped[int]  # in probes
    status: Mapped[HuntStatus] = mapped_column(default="running", index=True)
    reason: Mapped[str | None]
    confirmed: Mapped[list[str]] = mapped_column(default=list)  # the symptoms that its ends showed
    causes: Mapped[tuple[Blame, ...]] = mapped_column(DataclassJson(tuple[Blame, ...]), default=())
    is_announced: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]
    # With these, it runs its one commit with each release of the package in `options`.
    versions: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    seeks_fix: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The good end's run from before the symptoms, if a review started the hunt.
    earlier_run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    merged_ranges: Mapped[MergedRanges] = mapped_column(
        DataclassJson(MergedRanges, omit_defaults=True),
        default=MergedRanges(),
        server_default="{}",
        deferred=True,
    )
    # The fingerprints of the faults that its good end had, which are not its symptoms.
    known_faults: Mapped[list[str]] = mapped_column(
        default=list, server_default="[]", deferred=True
    )
    awaits_git: Mapped[bool] = mapped_column(default=False, server_default=false())

    earlier_run: Mapped[Run | None] = relationship()
    good: Mapped[Revision] = relationship(foreign_keys=good_id)
    bad: Mapped[Revision] = relationship(foreign_keys=bad_id)
    probes: Mapped[list["Probe"]] = relationship(back_populates="hunt", order_by="Probe.run_id")

    @property
    def line(self) -> list[str]:
        """What it searches, from the good end to the bad."""
        return self.versions or self.commits

    @property
    def package(self) -> str | None:
        return self.options.release.package if self.options.release else None

    @property
    def good_name(self) -> str:
        return self.versions[0] if self.versions else self.good.name

    @property
    def bad_name(self) -> str:
        return self.versions[-1] if self.versions else self.bad.name

    @property
    def suspect_versions(self) -> list[str]:
        return list(dict.fromkeys(version for cause in self.causes for version in cause.versions))

    @property
    def suspects(self) -> list[str]:
        """The commits blamed for any symptom, oldest first."""
        return _commits_of(self.causes)

    @property
    def explanations(self) -> list[Explanation]:
        return [each for cause in self.causes for each in cause.explanations]

    @property
    def titled_causes(self) -> list[Blame]:
        """With the symptoms' titles in place of their keys."""
        titles = {symptom.key: symptom.title for symptom in self.symptoms}
        return [replace(c, symptoms=tuple(titles[key] for key in c.symptoms)) for c in self.causes]


class Probe(Base):
    """One question of a hunt, and the run that answers it."""

    __tablename__ = "probes"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    hunt_id: Mapped[int] = mapped_column(ForeignKey("hunts.id"), index=True)
    question: Mapped[Question] = mapped_column(DataclassJson(Question, omit_defaults=True))
    answer: Mapped[Answer | None] = mapped_column(
        DataclassJson(Answer, omit_defaults=True), deferred=True
    )

    run: Mapped[Run] = relationship(lazy="joined", innerjoin=True)
    hunt: Mapped[Hunt] = relationship(back_populates="probes")


class Alert(_WithSymptoms, Base):
    __tablename__ = "alerts"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"), index=True)
    branch: Mapped[str | None]
    target: Mapped[str]  # for a missed night, the host
    kind: Mapped[AlertKind]
    key: Mapped[str]
    title: Mapped[str]
    state: Mapped[AlertState] = mapped_column(default="open", index=True)
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))  # the first that showed it
    hunt_id: Mapped[int | None] = mapped_column(ForeignKey("hunts.id"), index=True)
    is_announced: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    footprint: Mapped[Footprint | None] = mapped_column(
        DataclassJson(Footprint, omit_defaults=True), deferred=True
    )

    project: Mapped[Project | None] = relationship()
    run: Mapped[Run | None] = relationship()
    hunt: Mapped[Hunt | None] = relationship()
    notes: Mapped[list["Note"]] = relationship(order_by="Note.id")

    @property
    def fault(self) -> Footprint:
        """For the kinds of alert that have a footprint: findings, support and dropped cases."""
        assert self.footprint is not None
        return self.footprint

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def causes(self) -> list[Blame]:
        if self.hunt is None or self.outside:
            return []
        keys = {symptom.key for symptom in self.symptoms}
        return [cause for cause in self.hunt.causes if keys & cause.symptom_set]

    @property
    def suspects(self) -> list[str]:
        return _commits_of(self.causes)

    @property
    def within(self) -> list[str]:
        return list(dict.fromkeys(commit for cause in self.causes for commit in cause.within))

    @property
    def culprits(self) -> list[str]:
        """The innermost suspects: those within a merge, in place of the merge."""
        names = (name for cause in self.causes for name in cause.within or cause.commits)
        return list(dict.fromkeys(names))

    @property
    def explanations(self) -> list[Explanation]:
        if self.hunt is None or self.outside:
            return []
        return about_symptoms(self.hunt.explanations, self.symptoms)

    @property
    def cases(self) -> list[str]:
        return list(dict.fromkeys(case for symptom in self.symptoms for case in symptom.cases))


class Note(Base):
    __tablename__ = "notes"

    id: Mapped[int] = mapped_column(primary_key=True)
    alert_id: Mapped[int] = mapped_column(ForeignKey("alerts.id"), index=True)
    author: Mapped[str]
    state: Mapped[AlertState | None]  # if the note changed it
    text: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Message(Base):
    """A notification for one address. The address is a secret, so only its hash is here."""

    __tablename__ = "messages"

    id: Mapped[int] = mapped_column(primary_key=True)
    address_digest: Mapped[str]
    title: Mapped[str]
    body: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # None once sent or given up
    sent_at: Mapped[datetime | None]
