"""What each position of a hunt stands for."""

from sqlalchemy.orm import object_session

from copyhunt.model.merged_ranges import Change, Point
from copyhunt.service.projects.revisions import revision_named
from copyhunt.service.store.models import Hunt

GIVEN_GOOD = -1  # the good end that a person named, if the line starts from a commit before it


def good_position(hunt: Hunt) -> int:
    return 0 if hunt.good.name == hunt.commits[0] else GIVEN_GOOD


def point_at(hunt: Hunt, position: int) -> Point:
    if hunt.merged_ranges.has(position):
        return hunt.merged_ranges.point(position)
    if hunt.versions or position == GIVEN_GOOD:
        revision = hunt.good
    else:
        session = object_session(hunt)
        assert session is not None
        revision = revision_named(session, hunt.bad.project, hunt.commits[position])
    return Point(Change(revision.name, revision.title, revision.author), revision.name)
