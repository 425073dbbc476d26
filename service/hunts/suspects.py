"""Asks git what is inside the commits that a hunt has blamed.

That may fetch a submodule, so it is done between transactions, while the hunt waits.
"""

from copyhunt.service.hunts.contents_reader import ContentsReader
from copyhunt.service.hunts.positions import point_at
from copyhunt.service.projects.revisions import store_line
from copyhunt.service.store.database import Database
from copyhunt.service.store.models import Hunt


def read_suspects(database: Database, number: int) -> None:
    """Reads what is inside the commits that the hunt waits for. The caller then advances it."""
    with database.reading() as session:
        hunt = session.get_one(Hunt, number)
        if not hunt.awaits_git:
            return
        before = hunt.merged_ranges
        reader = ContentsReader(hunt.bad.project.repository or "", before)
        steps = [(point_at(hunt, old), point_at(hunt, new), new) for old, new in before.unread]
    for parent, point, position in steps:
        reader.read(parent, point, position)
    with database.writing() as session:
        hunt = session.get_one(Hunt, number)
        if hunt.merged_ranges == before:  # else another process was quicker
            for line in reader.branches:
                store_line(session, hunt.bad.project, line)
            hunt.merged_ranges = reader.merged_ranges
