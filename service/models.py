"""The tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    MetaData,
    String,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]
Scope = Literal["read", "submit", "runner", "admin"]
RevisionKind = Literal["commit", "uncommitted", "version"]


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops time zones, so both databases hold plain UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    # SQLite can only alter a constraint that has a name.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcTime,
        dict[str, Any]: JSON,
        RunStatus: String,
        Scope: String,
        RevisionKind: String,
    }


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    scope: Mapped[Scope]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]


class Project(Base):
    """A repository, or one of the built-in subjects."""

    __tablename__ = "projects"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    repository: Mapped[str | None]
    subject: Mapped[str | None]
    config: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Revision(Base):
    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("project_id", "name"), Index(None, "project_id", "depth"))

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    kind: Mapped[RevisionKind]
    name: Mapped[str]  # a full hash, or a version
    parent: Mapped[str | None]
    depth: Mapped[int]  # along first parents
    title: Mapped[str]
    author: Mapped[str]
    committed_at: Mapped[datetime]

    project: Mapped[Project] = relationship(lazy="joined", innerjoin=True)

    @property
    def short_name(self) -> str:
        return self.name if self.kind == "version" else self.name[:10]


class Run(Base):
    __tablename__ = "runs"

    id: Mapped[int] = mapped_column(primary_key=True)
    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    suite: Mapped[str]
    seed: Mapped[int] = mapped_column(BigInteger)
    requested_target: Mapped[str | None]  # any, if None
    options: Mapped[dict[str, Any]]
    is_partial: Mapped[bool]
    status: Mapped[RunStatus] = mapped_column(index=True)
    target: Mapped[str | None]  # its label, once a runner has taken it
    outcome: Mapped[str | None]
    error: Mapped[str | None]  # why the last attempt gave no report
    report: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # less findings, timings
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None]

    revision: Mapped[Revision] = relationship(lazy="joined", innerjoin=True)
    job: Mapped["QueuedJob"] = relationship(back_populates="run")
    findings: Mapped[list["StoredFinding"]] = relationship(
        back_populates="run", order_by="StoredFinding.id"
    )
    results: Mapped[list["Result"]] = relationship(order_by="Result.id")

    @property
    def shown_target(self) -> str:
        return self.target or self.requested_target or "any runner"


class QueuedJob(Base):
    """A run's entry in the queue. It outlives the run, so that a repeated report is recognised."""

    __tablename__ = "jobs"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    attempts_left: Mapped[int]
    lease_key: Mapped[str | None] = mapped_column(unique=True)
    leased_to: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    lease_ends_at: Mapped[datetime | None] = mapped_column(index=True)
    stage: Mapped[dict[str, Any] | None]

    run: Mapped[Run] = relationship(back_populates="job")


class Result(Base):
    """The timing of one case in one run."""

    __tablename__ = "results"
    __table_args__ = (UniqueConstraint("run_id", "case"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    case: Mapped[str]
    seconds: Mapped[float]  # the median
    timing: Mapped[dict[str, Any]]


class StoredFinding(Base):
    __tablename__ = "findings"
    __table_args__ = (UniqueConstraint("run_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    fingerprint: Mapped[str] = mapped_column(index=True)
    finding: Mapped[dict[str, Any]]

    run: Mapped[Run] = relationship(back_populates="findings")


class FoundCase(Base):
    """The smallest case of a finding, which joins the project's later runs."""

    __tablename__ = "found_cases"
    __table_args__ = (UniqueConstraint("project_id", "fingerprint"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    fingerprint: Mapped[str]
    case: Mapped[dict[str, Any]]


class Runner(Base):
    __tablename__ = "runners"

    name: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[dict[str, Any]]
    seen_at: Mapped[datetime]


class Submission(Base):
    """What an Idempotency-Key was first answered with."""

    __tablename__ = "submissions"

    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request: Mapped[dict[str, Any]]
    run_ids: Mapped[list[int]] = mapped_column(JSON)
