"""Tokens, runners and the hosts that run each night."""

from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from copyhunt import __version__
from copyhunt.model.job import PROTOCOL, Equipment
from copyhunt.model.report import Target
from copyhunt.service.store.models.base import Base, DataclassJson, now

Scope = Literal["read", "submit", "runner", "admin"]

UPGRADE_ADVICE = (
    f"this runner is not of the service's release: install copyhunt {__version__} on its host"
)

_RECENTLY = timedelta(days=2)  # a host may show up only at night


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    scope: Mapped[Scope]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]
    expires_at: Mapped[datetime | None]
    project_ids: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))  # None: all


class Runner(Base):
    __tablename__ = "runners"

    name: Mapped[str] = mapped_column(primary_key=True)
    target: Mapped[Target] = mapped_column(DataclassJson(Target))
    seen_at: Mapped[datetime]
    equipment: Mapped[Equipment] = mapped_column(DataclassJson(Equipment), nullable=True)
    protocol: Mapped[int] = mapped_column(server_default="0")
    project_ids: Mapped[list[int] | None] = mapped_column(JSON(none_as_null=True))  # None: all

    def serves(self, project_id: int) -> bool:
        return self.project_ids is None or project_id in self.project_ids

    @property
    def refusal(self) -> str | None:
        """Why it is given no jobs."""
        return None if self.protocol == PROTOCOL else UPGRADE_ADVICE

    @property
    def is_recent(self) -> bool:
        return self.seen_at > now() - _RECENTLY


class PastLease(Base):
    """A lease that ran out. Its report is still welcome if no one else has taken the job."""

    __tablename__ = "past_leases"

    key: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    target: Mapped[str]


class Night(Base):
    """The latest `copyhunt nightly` of a host."""

    __tablename__ = "nights"

    host: Mapped[str] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    started_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]
    overdue_at: Mapped[datetime | None]  # None once the alert has been raised
    run_ids: Mapped[list[int]] = mapped_column(JSON)


class Submission(Base):
    """What an Idempotency-Key was first answered with."""

    __tablename__ = "submissions"

    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    request: Mapped[dict[str, Any]]
    run_ids: Mapped[list[int]] = mapped_column(JSON)
