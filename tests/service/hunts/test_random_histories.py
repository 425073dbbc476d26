"""The search and git are real here. The probes' answers are worked out, which keeps them cheap."""

import pytest

from copyhunt.analysis.inner_hunts import InnerHunt, LineSearches
from copyhunt.analysis.symptoms import Reading, Symptom, slowdown
from copyhunt.model.merged_ranges import Change, MergedRanges, Point
from copyhunt.service.hunts.contents_reader import ContentsReader
from tests.histories import History

pytestmark = pytest.mark.slow

FAULT, SLOWDOWN = Symptom("finding", "fault", "A fault"), slowdown("time/one", "call", None)
# What is sought, how many commits are guilty, and the share of commits that do not build.
KINDS = [
    ("fault", 1, 0),
    ("fault", 1, 0.2),
    ("slowdown", 2, 0),
    ("slowdown", 1, 0.2),
    ("fix", 1, 0),
    ("fix", 1, 0.2),
]


def hunt(history, folder, kind):
    """For each cause, its suspects as pairs of a parent and a commit, and its NestedCause."""
    seeks_fix, symptom = kind == "fix", SLOWDOWN if kind == "slowdown" else FAULT
    line = history.line[::-1] if seeks_fix else history.line
    own = [Point(Change(node.sha, node.name, ""), node.sha) for node in line]
    reader, answers = ContentsReader(str(folder), MergedRanges(len(own))), {}

    def point(position):
        return (*own, *reader.merged_ranges.points)[position]

    def guilt(position):
        revision, pins = point(position).revision, point(position).pins
        return history.guilt_of(revision, *(pin.commit for pin in pins))

    def reading(question):
        head, base = guilt(question.head), 0 if question.base is None else guilt(question.base)
        if None in (head, base):
            return Reading(None)
        if question.base is None:
            return Reading(bool(head) != seeks_fix)
        ratio = 1.5 ** (head - base)
        return Reading(ratio > 1, ratio, (ratio, ratio), 0.03)

    while True:
        searches = LineSearches([symptom], answers)
        causes = searches.search(range(len(own)), [symptom.key]).causes
        inner = InnerHunt(causes, reader.merged_ranges, searches, seeks_fix=seeks_fix)
        for parent, position in inner.unread:
            reader.read(point(parent), point(position), position)
        if question := searches.question:
            answers[question] = {symptom.key: reading(question)}
        elif not inner.unread:
            nodes = lambda positions: [history.by_sha[point(k).change.commit] for k in positions]  # noqa: E731
            return [(nodes(nested.suspects), nested) for nested in inner.nested_causes]


def check(seed, folder):
    """Returns how the hunt ended: exact, on a range, or on a commit that holds the guilty one."""
    kind, guilty_count, broken_share = KINDS[seed % len(KINDS)]
    history = History(seed, folder)
    history.plant(guilty_count, broken_share)
    found = hunt(history, folder, kind)
    if not history.broken:
        assert {suspect for suspects, _ in found for suspect in suspects} == set(history.guilty)
        assert all(len(suspects) == 1 for suspects, _ in found)
        for [suspect], nested in found:
            if guilty_count == 1:
                assert ("merge itself" in (nested.note or "")) == (len(suspect.parents) > 1)
        return "exact"
    [guilty] = history.guilty
    assert found
    for suspects, nested in found:
        assert any(guilty in brought_in_by(suspect) for suspect in suspects)
        if len(suspects) == 1 and "could be confirmed" not in (nested.note or ""):
            assert suspects == [guilty]
    if any(suspects == [guilty] for suspects, _ in found):
        return "exact"
    return "range" if any(guilty in suspects for suspects, _ in found) else "holder"


def brought_in_by(node):
    return node.contents() - set.intersection(*(parent.contents() for parent in node.parents))


@pytest.mark.parametrize("seed", range(36))
def test_a_hunt_ends_on_the_guilty_commits_or_on_a_range_that_holds_them(seed, tmp_path):
    check(seed, tmp_path / "project")
