"""Alerts, hunts and nights. Results move to `timings`, with their samples packed."""

import struct
from itertools import chain
from math import log
from statistics import fmean, median
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _change_tables()
    if op.get_bind().dialect.name == "postgresql":  # samples do not compress, and trying is slow
        op.execute("ALTER TABLE timings ALTER COLUMN samples SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE timings SET (toast_tuple_target = 8160)")
    _move_results()
    _fill_in_runs()


def _move_results() -> None:
    connection = op.get_bind()
    old, new = (
        sa.Table(name, sa.MetaData(), autoload_with=connection) for name in ("results", "timings")
    )
    last = 0
    while rows := connection.execute(
        old.select().where(old.c.id > last).order_by(old.c.id).limit(1000)
    ).all():
        connection.execute(new.insert(), [_packed(row.run_id, row.timing) for row in rows])
        last = rows[-1].id
    op.drop_table("results")


def _packed(run_id: int, timing: dict[str, Any]) -> dict[str, Any]:
    """Written out here, so that a later change to the service cannot change what this does."""
    call, device = timing["call"], timing["device"]
    rounds, levels = call + device, []
    for side in filter(None, (call, device)):
        medians = list(map(median, side))
        mean = fmean(map(log, medians))
        variance = sum((log(each) - mean) ** 2 for each in medians) / max(1, len(side) - 1)
        levels += [len(side), mean, variance, median(medians)]
    samples = [len(call), len(device), *map(len, rounds), *chain(*rounds)]
    return {
        **{key: timing[key] for key in ("case", "digest", "bytes_moved")},
        "run_id": run_id,
        "is_baseline": False,
        "unit": "s",
        "higher_is_better": False,
        "levels": struct.pack(f"<{len(levels)}d", *levels),
        "samples": struct.pack(f"<{len(samples)}d", *samples),
    }


def _fill_in_runs() -> None:
    connection = op.get_bind()
    runs = sa.Table("runs", sa.MetaData(), autoload_with=connection)
    for number in connection.scalars(sa.select(runs.c.id).where(runs.c.status == "done")).all():
        report = connection.scalars(sa.select(runs.c.report).where(runs.c.id == number)).one()
        brief = {key: report[key] for key in ("target", "environment", "checks")} | {"harness": 1}
        connection.execute(runs.update().where(runs.c.id == number).values(brief=brief))


def _change_tables() -> None:
    op.create_table(
        "messages",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("address_digest", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.DateTime(), nullable=True, index=True),
        sa.Column("sent_at", sa.DateTime(), nullable=True),
    )
    op.create_table(
        "nights",
        sa.Column("host", sa.String(), primary_key=True),
        sa.Column("token_id", sa.Integer(), sa.ForeignKey("tokens.id"), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("overdue_at", sa.DateTime(), nullable=True),
        sa.Column("run_ids", sa.JSON(), nullable=False),
    )
    op.create_table(
        "branches",
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("tip_id", sa.Integer(), sa.ForeignKey("revisions.id"), nullable=False),
    )
    op.create_table(
        "hunts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("good_id", sa.Integer(), sa.ForeignKey("revisions.id"), nullable=False),
        sa.Column(
            "bad_id", sa.Integer(), sa.ForeignKey("revisions.id"), nullable=False, index=True
        ),
        sa.Column("commits", sa.JSON(), nullable=False),
        sa.Column("branch", sa.String(), nullable=True),
        sa.Column("is_local", sa.Boolean(), nullable=False),
        sa.Column("target", sa.String(), nullable=True),
        sa.Column("suite", sa.String(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("needs", sa.String(), nullable=False),
        sa.Column("budget", sa.Integer(), nullable=False),
        sa.Column("status", sa.String(), nullable=False, index=True),
        sa.Column("reason", sa.String(), nullable=True),
        sa.Column("confirmed", sa.JSON(), nullable=False),
        sa.Column("causes", sa.JSON(), nullable=False),
        sa.Column("is_announced", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("symptoms", sa.JSON(), nullable=False),
    )
    op.create_table(
        "alerts",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=True, index=True
        ),
        sa.Column("branch", sa.String(), nullable=True),
        sa.Column("target", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False, index=True),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=True),
        sa.Column("hunt_id", sa.Integer(), sa.ForeignKey("hunts.id"), nullable=True, index=True),
        sa.Column("is_announced", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("symptoms", sa.JSON(), nullable=False),
    )
    op.create_table(
        "past_leases",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("token_id", sa.Integer(), sa.ForeignKey("tokens.id"), nullable=False),
        sa.Column("target", sa.String(), nullable=False),
    )
    op.create_table(
        "probes",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("hunt_id", sa.Integer(), sa.ForeignKey("hunts.id"), nullable=False, index=True),
        sa.Column("question", sa.JSON(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=True),
    )
    op.create_table(
        "timings",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("is_baseline", sa.Boolean(), nullable=False),
        sa.Column("case", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("bytes_moved", sa.BigInteger(), nullable=False),
        sa.Column("limit", sa.Double(), nullable=True),
        sa.Column("unit", sa.String(), nullable=False),
        sa.Column("higher_is_better", sa.Boolean(), nullable=False),
        sa.Column("levels", sa.LargeBinary(), nullable=False),
        sa.Column("samples", sa.LargeBinary(), nullable=False),
        sa.UniqueConstraint("run_id", "is_baseline", "case"),
    )
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("alert_id", sa.Integer(), sa.ForeignKey("alerts.id"), nullable=False, index=True),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.add_column("projects", sa.Column("watched", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("runners", sa.Column("equipment", sa.JSON(), nullable=True))
    op.add_column("runs", sa.Column("origin", sa.String(), server_default="submit", nullable=False))
    op.add_column("runs", sa.Column("priority", sa.Integer(), server_default="0", nullable=False))
    op.add_column("runs", sa.Column("needs", sa.String(), server_default="{}", nullable=False))
    op.add_column("runs", sa.Column("against", sa.JSON(), nullable=True))
    op.add_column("runs", sa.Column("runner", sa.String(), nullable=True))
    op.add_column("runs", sa.Column("brief", sa.JSON(), nullable=True))
    op.add_column("runs", sa.Column("file_digest", sa.String(), nullable=True, index=True))
    op.add_column("runs", sa.Column("review_due", sa.String(), nullable=True, index=True))
