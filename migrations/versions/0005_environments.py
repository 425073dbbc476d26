"""The packages that each run had, causes outside the repository, and what hunts now search."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "package_sets",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("digest", sa.String(), nullable=False, unique=True),
        sa.Column("packages", sa.JSON(), nullable=False),
    )
    _add_reference("runs", "package_set_id", "package_sets")
    _add_reference("hunts", "earlier_run_id", "runs")
    op.add_column("hunts", sa.Column("versions", sa.JSON(), server_default="[]", nullable=False))
    op.add_column(
        "hunts", sa.Column("seeks_fix", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("hunts", sa.Column("interior", sa.JSON(), server_default="{}", nullable=False))
    op.add_column(
        "hunts", sa.Column("awaits_git", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("hunts", sa.Column("outside", sa.JSON(), nullable=True))
    op.add_column("alerts", sa.Column("outside", sa.JSON(), nullable=True))


def _add_reference(table: str, column: str, other: str) -> None:
    """In SQL, because for SQLite Alembic would copy the whole table."""
    constraint = f"CONSTRAINT fk_{table}_{column} REFERENCES {other} (id)"
    op.execute(f"ALTER TABLE {table} ADD COLUMN {column} INTEGER {constraint}")
