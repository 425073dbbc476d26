"""Each run's levels in one value, and an index for lists of runs."""

import hashlib

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    listed = ["revision_id", "status", "target", "outcome", "origin", "suite"]
    listed += ["requested_target", "runner", "priority", "created_at"]
    op.create_index("ix_runs_listed", "runs", listed, postgresql_where=sa.text("false"))
    sets = op.create_table(
        "level_sets",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), primary_key=True),
        sa.Column("cases", sa.String(), nullable=False),
        sa.Column("levels", sa.LargeBinary(), nullable=False),
    )
    connection = op.get_bind()
    timings = sa.Table("timings", sa.MetaData(), autoload_with=connection).c
    own = sa.select(timings.case, timings.digest, timings.levels).where(~timings.is_baseline)
    for number in connection.scalars(sa.select(timings.run_id).distinct()).all():
        if rows := sorted(map(tuple, connection.execute(own.where(timings.run_id == number)))):
            names = "\0".join(f"{case}\0{digest}" for case, digest, _ in rows)
            cases = hashlib.sha256(names.encode()).hexdigest()[:16]
            levels = b"".join(levels.ljust(64, b"\0") for _, _, levels in rows)
            connection.execute(sets.insert().values(run_id=number, cases=cases, levels=levels))
