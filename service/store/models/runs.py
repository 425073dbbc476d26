"""Runs, their jobs and what they found."""

from datetime import datetime
from typing import Any, Literal

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from copyhunt.model.job import Against, Options, Overlay, Pin, Stage
from copyhunt.model.release import PackageRelease
from copyhunt.model.report import Finding, Target, Thresholds
from copyhunt.service.store.models.base import Base, DataclassJson, now
from copyhunt.service.store.models.projects import Revision
from copyhunt.support.plain import from_plain

RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]
Origin = Literal["submit", "nightly", "base", "hunt", "local", "file", "import", "release"]


class PackageSet(Base):
    """The versions of a subject's Python and packages, which many runs share."""

    __tablename__ = "package_sets"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    packages: Mapped[dict[str, Any]]


class Run(Base):
    __tablename__ = "runs"
    # With `status` in it, SQLite prefers this to reading every finished run. The rest is all that
    # lists filter and sort by, so that they need not read the rows, which their reports make large.
    __table_args__ = (
        Index(
            "ix_runs_listed",
            *("revision_id", "status", "target", "outcome", "origin", "suite"),
            *("requested_target", "runner", "priority", "created_at"),
            postgresql_where=text("false"),  # which has no need of it, and refuses long entries
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    suite: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    requested_target: Mapped[str | None]  # any, if None
    options: Mapped[Options] = mapped_column(
        DataclassJson(Options, omit_defaults=True), deferred=True
    )
    is_partial: Mapped[bool]
    status: Mapped[RunStatus] = mapped_column(index=True)
    target: Mapped[str | None]  # its label, once a runner has taken it
    outcome: Mapped[str | None]
    error: Mapped[str | None]  # why the last attempt gave no report
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # less findings, timings
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]
    origin: Mapped[Origin] = mapped_column(server_default="submit")
    priority: Mapped[int] = mapped_column(default=0, server_default="0")
    needs: Mapped[str] = mapped_column(default="{}", server_default="{}")  # JSON, to group by
    against: Mapped[Against | None] = mapped_column(DataclassJson(Against, omit_defaults=True))
    runner: Mapped[str | None]
    # What pages need of the report, which is slow to read. It is empty until there is one.
    # It stays plain JSON, since a history loads thousands of runs to read one key of each.
    summary: Mapped[dict[str, Any]] = mapped_column(default=dict, nullable=True)
    file_digest: Mapped[str | None] = mapped_column(index=True)
    review_due: Mapped[Literal["faults", "speed"] | None] = mapped_column(index=True)
    # Globs for the gaps that its submitter accepts in the comparison with its base.
    accepted: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    package_set_id: Mapped[int | None] = mapped_column(ForeignKey("package_sets.id"))
    submitted_by: Mapped[str | None]  # a token's name, or a user of the store's machine
    branch: Mapped[str | None]  # whose tip it was submitted as, unless that branch is watched

    package_set: Mapped[PackageSet | None] = relationship()
    revision: Mapped[Revision] = relationship(lazy="joined", innerjoin=True)
    level_set: Mapped["LevelSet | None"] = relationship(viewonly=True)
    queue_entry: Mapped["QueueEntry"] = relationship(back_populates="run")
    findings: Mapped[list["StoredFinding"]] = relationship(
        back_populates="run", order_by="StoredFinding.id"
    )

    @property
    def shown_target(self) -> str:
        return self.target or self.requested_target or "any runner"

    @property
    def reported_target(self) -> Target:
        return from_plain(Target, self.summary["target"])

    @property
    def thresholds(self) -> Thresholds:
        return from_plain(Thresholds, self.summary["thresholds"])

    @property
    def is_pruned(self) -> bool:
        """Whether it has lost its logs, and all of its samples but each round's median."""
        return bool(self.summary.get("is_pruned"))

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def is_local(self) -> bool:
        """Whether `copyhunt run` or `compare` made it."""
        return self.origin in ("local", "release")

    @property
    def can_be_retried(self) -> bool:
        return self.status in ("failed", "cancelled") and not (
            self.origin == "hunt" or self.is_local
        )

    @property
    def base_name(self) -> str | None:
        return self.against.revision if self.against else None

    @property
    def base_version(self) -> str | None:
        return self.against.version if self.against else None

    @property
    def packages(self) -> dict[str, str]:
        return self.package_set.packages if self.package_set else {}

    @property
    def release(self) -> PackageRelease | None:
        """The origin is asked first, since `options` takes a query of its own."""
        return self.options.release if self.origin in ("hunt", "release") else None

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.options.pins if self.origin == "hunt" else ()

    @property
    def overlay(self) -> Overlay | None:
        return self.options.overlay if self.is_partial else None

    @property
    def is_altered(self) -> bool:
        """Whether it ran other code than its revision has."""
        return bool(self.release or self.pins or self.overlay)

    @property
    def short_name(self) -> str:
        return self.release.title if self.release else self.revision.short_name


# A probe, or a run with a chosen release of a package, says nothing of how its revision stands.
OF_ITS_REVISION = Run.origin.not_in(("hunt", "release"))


class QueueEntry(Base):
    """A run's entry in the queue. It outlives the run, so that a repeated report is recognised."""

    __tablename__ = "jobs"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    attempts_left: Mapped[int]
    lease_key: Mapped[str | None] = mapped_column(unique=True)
    leased_to: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    lease_ends_at: Mapped[datetime | None] = mapped_column(index=True)
    stage: Mapped[Stage | None] = mapped_column(DataclassJson(Stage))

    run: Mapped[Run] = relationship(back_populates="queue_entry")


class Result(Base):
    """The timing of one case in one run. service/store/packing.py gives the bytes' layout."""

    __tablename__ = "timings"
    __table_args__ = (UniqueConstraint("run_id", "is_baseline", "case"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    is_baseline: Mapped[bool]
    case: Mapped[str]
    digest: Mapped[str]
    bytes_moved: Mapped[int] = mapped_column(BigInteger)
    limit: Mapped[float | None]
    unit: Mapped[str]
    higher_is_better: Mapped[bool]
    levels: Mapped[bytes]
    samples: Mapped[bytes]  # last, so that SQLite need not read past it


class LevelSet(Base):
    """A copy of the RoundStats of all a run's own results, in the order of their cases' names."""

    __tablename__ = "level_sets"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    cases: Mapped[str]  # a digest of their names and definitions
    levels: Mapped[bytes]


class StoredFinding(Base):
    __tablename__ = "findings"
    __table_args__ = (UniqueConstraint("run_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    fingerprint: Mapped[str] = mapped_column(index=True)
    finding: Mapped[Finding] = mapped_column(DataclassJson(Finding))

    run: Mapped[Run] = relationship(back_populates="findings")
