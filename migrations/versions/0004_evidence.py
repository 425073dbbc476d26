"""A fault's footprint, a gate's accepted gaps, and the right direction for misread rates."""

import struct

import sqlalchemy as sa
from alembic import op

from copyhunt.migrations.counted_reports import corrected_digest

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("alerts", sa.Column("footprint", sa.JSON(), nullable=True))
    op.add_column("runs", sa.Column("accepted", sa.JSON(), server_default="[]", nullable=False))

    connection = op.get_bind()
    table = sa.Table("timings", sa.MetaData(), autoload_with=connection)
    sets = sa.Table("level_sets", sa.MetaData(), autoload_with=connection)
    timings = table.c
    kinds = sa.select(timings.unit, timings.digest).where(timings.unit != "s").distinct()
    for unit, digest in connection.execute(kinds).all():
        if (right_digest := corrected_digest(unit, digest)) is None:
            continue
        misread = (timings.unit == unit, timings.digest == digest)
        # The overview compares a run case by case if its level set has no digest.
        runs = sa.select(timings.run_id).where(*misread)
        connection.execute(sets.update().where(sets.c.run_id.in_(runs)).values(cases=""))
        rows = connection.execute(sa.select(timings.id, timings.levels).where(*misread)).all()
        for number, levels in rows:
            corrected = {
                "digest": right_digest,
                "higher_is_better": True,
                "levels": _turned_over(levels),
            }
            connection.execute(table.update().where(timings.id == number).values(corrected))


def _turned_over(levels: bytes) -> bytes:
    """Each metric has four doubles, of which the second is the mean that carries the direction."""
    layout = struct.Struct(f"<{len(levels) // 8}d")
    numbers = enumerate(layout.unpack(levels))
    return layout.pack(*(-number if place % 4 == 1 else number for place, number in numbers))
