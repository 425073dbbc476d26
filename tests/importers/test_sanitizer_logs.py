import json
from pathlib import PurePath

import pytest

from copyhunt.git import Repository
from copyhunt.importers.formats import read_results
from copyhunt.importers.sanitizer_log import read_sanitizer_log
from copyhunt.model.report import Place
from copyhunt.reporting.imported import findings_of
from copyhunt.reporting.sources import CommitSources, Sources
from tests.paths import DATA, NO_SHARED_FILES, SHARED
from tests.subjects import copyhunt_json

PUBLIC = SHARED / "sanitizer" / "public"
OVER_READ = ("illegal_access", "read", 8, "faults.cu", 4)
RECORDED = {
    "memcheck_read_past_end": [OVER_READ],
    "memcheck_destroy_kernel_only": [OVER_READ],
    "memcheck_write_past_end": [("illegal_access", "write", 4, "faults.cu", 13)],
    "memcheck_misaligned": [("misaligned", "write", 16, "faults.cu", 16)],
    "memcheck_api_error": [("error", None, None, None, None)],
    "racecheck": [("race", None, None, "faults.cu", 20)],
    "racecheck_warning": [("race", None, None, "more_faults.cu", 6)],
    "racecheck_hazards": [("race", None, None, "more_faults.cu", 6)],
    "memcheck_leak": [("leak", None, 512, None, None)],
    "initcheck_host_api": [("uninitialized", "read", None, None, None)],
    "initcheck": [("uninitialized", "read", 8, "faults.cu", 23)],
    "synccheck": [("barrier", None, None, "faults.cu", 26)],
    "memcheck_clean": [],
    "memcheck_same_fault_hidden_by_pool": [],
}


def recorded(name):
    return (DATA / "sanitizer" / name).read_text()


def summary(log):
    return [
        (
            f.kind,
            f.access,
            f.size,
            *next(((PurePath(x.file).name, x.line) for x in f.stack if x.file), (None, None)),
        )
        for f in log.faults
    ]


@pytest.mark.parametrize("suffix", ["txt", "xml"])
@pytest.mark.parametrize(("name", "expected"), RECORDED.items())
def test_recorded_logs(name, expected, suffix):
    log = read_sanitizer_log(recorded(f"{name}.{suffix}"))
    assert (summary(log), log.outcome) == (expected, "faults" if expected else "clean")


@pytest.mark.parametrize(
    "name",
    ["memcheck_clean.txt", "memcheck_clean.xml", "memcheck_read_past_end.xml", "racecheck.txt"],
)
def test_a_log_cut_off_anywhere_is_never_clean(name):
    text = recorded(name).rstrip().removesuffix("s")
    assert "clean" not in {read_sanitizer_log(text[:end]).outcome for end in range(len(text))}


@pytest.mark.parametrize("suffix", ["txt", "xml"])
def test_a_log_pasted_with_no_break_spaces(suffix):
    text = recorded(f"memcheck_read_past_end.{suffix}").replace("Invalid ", "Invalid\xa0")
    assert summary(read_sanitizer_log(text)) == [OVER_READ]


def test_a_cut_off_log_gives_the_findings_that_it_holds():
    for suffix in ("txt", "xml"):
        text = recorded(f"memcheck_read_past_end.{suffix}")
        assert summary(read_sanitizer_log(text[: len(text) // 2])) == [OVER_READ]


@pytest.mark.parametrize(
    "text",
    [
        recorded("never_started.txt"),
        "========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 2 errors\n",
        recorded("memcheck_clean.txt") + "========= COMPUTE-SANITIZER\n",
        "========= COMPUTE-SANITIZER\n========= RACECHECK SUMMARY: 1 hazard (0 errors, 1 warning)",
        recorded("memcheck_clean.txt").replace("\n", "\n========= A new kind of record\n", 1),
        recorded("memcheck_clean.txt").replace(
            "\n", "\n========= Warning: results may be wrong\n", 1
        ),
        recorded("racecheck_warning.xml").replace("Race condition", "A new kind of warning"),
        "========= Error: Device not supported.\n========= ERROR SUMMARY: 0 errors\n",
    ],
)
def test_logs_that_do_not_show_a_watched_run(text):
    assert read_sanitizer_log(text).outcome == "not_checked"


def found_in(text):
    return findings_of(read_results(text))


def test_logs_in_the_shapes_of_public_reports():
    def ends(finding):
        return [(PurePath(frame.file).name, frame.line) for frame in finding.stack]

    assert list(map(ends, found_in(recorded("racecheck-warning.txt")))) == [
        [("range.hpp", 249), ("scan.hpp", 349)]
    ]
    assert list(map(ends, found_in(recorded("racecheck-old-wording.txt")))) == [
        [("tile.cuh", 146), ("tile.cuh", 151)],
        [("rows.cuh", 160), ("rows.cuh", 295)],
    ]
    for name in ("leak-check.txt", "memcheck_leak.txt"):
        [leak] = found_in(recorded(name))
        assert (leak.kind, leak.size, leak.stack[0].function) == ("leak", 512, "make_table()")


@pytest.mark.parametrize("name", ["initcheck-host-api.txt", "leak-check.txt"])
def test_a_fingerprint_holds_no_address(name):
    [here], [there] = found_in(recorded(name)), found_in(recorded(name).replace("0x7f", "0x6e"))
    assert here.fingerprint == there.fingerprint


def test_an_imported_log_names_a_fault_as_a_runner_does(repo):
    sha = repo.commit(files={"faults.cu": recorded("faults.cu")})
    file = read_results(recorded("memcheck_read_past_end.txt"))
    [imported] = findings_of(file, CommitSources(Repository(str(repo.path)), sha))
    by_runner = Sources(repo.path).finding_by_place(file.log.faults[0], detector="memcheck")
    assert (imported.fingerprint, imported.source) == (by_runner.fingerprint, by_runner.source)
    assert "volatile double" in imported.source_line


CUBLAS_RACE = """\
========= Error: Race reported between Read access at nvjet_sm90_qqtst_64x8_128x16_1x1+0xb00
=========     and Write access at nvjet_sm90_qqtst_64x8_128x16_1x1+0x2b30 [4 hazards]
=========
"""


def test_a_race_inside_cublas_is_no_fault_of_its_caller():
    summary = "========= RACECHECK SUMMARY: 2 hazards displayed (2 errors, 0 warnings)\n"
    assert read_sanitizer_log(2 * CUBLAS_RACE + summary).outcome == "clean"
    own_race = recorded("racecheck.txt")
    assert read_sanitizer_log(CUBLAS_RACE + own_race) == read_sanitizer_log(own_race)


def test_races_inside_cublas_that_used_up_the_print_limit_may_hide_others():
    summary = "========= RACECHECK SUMMARY: 2 hazards displayed (7 errors, 0 warnings)\n"
    log = read_sanitizer_log(2 * CUBLAS_RACE + summary)
    assert log.problem == "the summary counts 5 errors that the log does not describe"


def test_the_lines_of_pytest_are_not_the_sanitizers():
    text = recorded("memcheck_clean.txt").replace("\n", "\n========= 2 passed =========\n", 1)
    assert read_sanitizer_log(text).outcome == "clean"


def test_thousands_of_threads_in_a_coloured_ci_log_are_one_fault():
    lines = recorded("memcheck_read_past_end.txt").splitlines() * 2000
    log = read_sanitizer_log(
        "".join(f"2026-01-05T03:00:01Z \x1b[31m{line}\x1b[0m\n" for line in lines)
    )
    assert (summary(log), log.faults[0].place) == ([OVER_READ], Place(400, 404))


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("0x000000e0 in /src/k.cu:12:ns::copy<int>(float*)", ("/src/k.cu", 12)),
        ("0x70 in C:\\src\\k.cu:12:copy(float *)", ("C:\\src\\k.cu", 12)),
        ("void ns::copy<(int)4>(T1 *)+0x70 in /my src/k.cu:12", ("/my src/k.cu", 12)),
        ("copy(float *):0x160 in /src/k.cu:12", ("/src/k.cu", 12)),
        ("0x440 in ns::copy(float*)", (None, None)),
    ],
)
def test_each_wording_of_a_place(place, expected):
    text = f"========= Invalid __global__ write of size 4\n=========     at {place}\n"
    [frame] = read_sanitizer_log(text).faults[0].stack
    assert (frame.file, frame.line) == expected


@pytest.mark.skipif(not PUBLIC.exists(), reason=NO_SHARED_FILES)
def test_logs_from_public_bug_reports():
    for name, expected in json.loads((PUBLIC / "expected.json").read_text()).items():
        status = {"faults": 1, "not_checked": 3}[expected["outcome"]]
        result = copyhunt_json("import", PUBLIC / name, "--dry-run", status=status)
        keys = ("kind", "access", "size", "file", "line")
        assert [{key: f[key] for key in keys} for f in result["findings"]] == expected["findings"]
