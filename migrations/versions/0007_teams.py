"""Waivers, limited tokens, who submitted a run and from which branch, and what a runner serves."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("expires_at", sa.DateTime()))
    op.add_column("tokens", sa.Column("project_ids", sa.JSON()))
    op.add_column("runners", sa.Column("project_ids", sa.JSON()))
    op.add_column("runs", sa.Column("submitted_by", sa.String()))
    op.add_column("runs", sa.Column("branch", sa.String()))
    op.create_table(
        "waivers",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("project_id", sa.Integer(), sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id"), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("globs", sa.JSON(), nullable=False),
        sa.Column("cover", sa.JSON()),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("hunt_id", sa.Integer(), sa.ForeignKey("hunts.id")),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_index("ix_waivers_project_id", "waivers", ["project_id"])
    _drop_unused_key_of_footprints()
    # Uncommitted work had its parent's date, or 1970.
    first_run = "FROM runs WHERE runs.revision_id = revisions.id"
    op.execute(
        f"UPDATE revisions SET committed_at = (SELECT min(created_at) {first_run}) "
        f"WHERE kind = 'uncommitted' AND EXISTS (SELECT 1 {first_run})"
    )


def _drop_unused_key_of_footprints() -> None:
    alerts = sa.table("alerts", sa.column("id"), sa.column("footprint", sa.JSON()))
    connection = op.get_bind()
    for number, footprint in connection.execute(sa.select(alerts)).all():
        if footprint and footprint.pop("in_command", None) is not None:
            connection.execute(alerts.update().filter_by(id=number).values(footprint=footprint))
