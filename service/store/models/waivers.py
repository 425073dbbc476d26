"""The deliberate changes that someone has let pass."""

from datetime import datetime

from sqlalchemy import ForeignKey, null
from sqlalchemy.orm import Mapped, mapped_column, relationship

from copyhunt.analysis.waivers import Cover
from copyhunt.service.store.models.base import Base, DataclassJson, now
from copyhunt.service.store.models.runs import Run


class StoredWaiver(Base):
    __tablename__ = "waivers"

    id: Mapped[int] = mapped_column(primary_key=True)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))  # the head that it was given for
    author: Mapped[str]
    note: Mapped[str] = mapped_column(default="")
    globs: Mapped[list[str]] = mapped_column(default=list)  # of `--waive`, for that run alone
    # With globs, this and the pull request's files wait until the comparison is there.
    cover: Mapped[Cover | None] = mapped_column(DataclassJson(Cover), default=null())
    files: Mapped[list[str]] = mapped_column(default=list)
    # The hunt that met its slowdown on a watched branch. It spares no other one an alert.
    hunt_id: Mapped[int | None] = mapped_column(ForeignKey("hunts.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    run: Mapped[Run] = relationship()
