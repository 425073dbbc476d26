"""The pure functions behind the pages."""

from dataclasses import replace

import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.analysis.aspects import aspects_of
from copyhunt.analysis.cast_grid import cast_grid
from copyhunt.dashboards.figures.buffer import buffer_picture
from copyhunt.git import Repository, git
from copyhunt.git.diffs import MAX_LINES, diff_of
from copyhunt.model.report import HOST, MAX_LISTED_CASES, Check, Place, Report
from copyhunt.service.results.reports import received
from copyhunt.wording import byte_size, change
from tests.serving import PASSED
from tests.world import finding

REPORT = Report("a", "quick", 0, HOST, checks=PASSED)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ("clean", "clean")),
        ({"findings": (finding("a"),)}, ("clean", "faults")),
        ({"findings": (replace(finding("a"), kind="crash"),)}, ("faults", "clean")),
        ({"checks": ()}, ("not_checked", "not_checked")),
        ({"checks": (PASSED[0], Check("guard_pages", "clean"))}, ("clean", "not_checked")),
        ({"checks": (*PASSED, Check("racecheck", "not_checked"))}, ("clean", "not_checked")),
    ],
)
def test_values_and_memory_are_clean_only_where_they_were_checked(changes, expected):
    aspects = aspects_of(replace(REPORT, **changes))
    assert (aspects.values.status, aspects.memory.status) == expected


def test_casts_are_tallied_and_a_cut_list_of_failures_leaves_none_clean():
    cases = ("cast/float32>float16", "length/4/float32>float16", "cast/bool>int8", "bench/a>b")
    report = replace(
        REPORT, cases=cases, findings=(finding("a"),), unsupported={"cast/int8>bool": ""}
    )
    grid = cast_grid(as_a_runner_sends(report))
    assert {cast: (t.passed, t.failed, t.unsupported) for cast, t in grid.tallies.items()} == {
        ("float32", "float16"): (1, 1, 0),
        ("bool", "int8"): (1, 0, 0),
        ("int8", "bool"): (0, 0, 1),
    }
    cut = replace(finding("a"), cases=tuple(map(str, range(MAX_LISTED_CASES))))
    assert (grid.is_whole, cast_grid(received(replace(report, findings=(cut,)))).is_whole) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    ("offset", "words"),
    [
        (-4, "begins 4 bytes before the start"),
        (4, "is at byte 4"),
        (6, "runs 2 bytes over the end"),
        (8, "begins right at the end"),
        (135, "begins 127 bytes past the end"),
    ],
)
def test_the_picture_of_a_buffer_says_and_shows_where_an_access_fell(offset, words):
    picture = buffer_picture(replace(finding("a"), place=Place(offset, 8)))
    assert picture.caption == f"The read {words} of a buffer of 8 bytes."
    (left, right), (start, end) = picture.buffer, picture.spot
    assert (start < left, end > right) == (offset < 0, offset > 4)
    assert min(right - left, end - start) > 3


def test_a_diff_is_numbered_and_bounded_and_a_merge_is_against_its_first_parent(repo):
    repo.commit(files={"a *.cu": "one\ntwo\n"})
    git("checkout", "-b", "side", cwd=repo.path)
    repo.commit(files={"a *.cu": "one\n2\n", "a long.cu": "x\n" * MAX_LINES, "b.bin": "\0"})
    git("checkout", "main", cwd=repo.path)
    git(
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.invalid",
        "merge",
        "--no-ff",
        "--no-commit",
        "side",
        cwd=repo.path,
    )
    files = diff_of(Repository(str(repo.path)), repo.commit("Merge"))
    assert {file.path: file.lines for file in files} == {
        "a *.cu": [(None, "@@ -1,2 +1,2 @@"), (1, " one"), (None, "-two"), (2, "+2")],
        "a long.cu": None,
        "b.bin": None,
    }


def test_sizes_and_changes_scale():
    assert list(map(byte_size, (12, 262_144, 2.684e12))) == ["12 B", "262 kB", "2.68 TB"]
    assert list(map(change, (1.021, 19.44))) == ["+2.1%", "19.4\N{MULTIPLICATION SIGN}"]
