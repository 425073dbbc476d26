import shutil

import pytest

from copyhunt.analysis.reports import compare_reports
from copyhunt.cli.show import show_report
from copyhunt.reporting.merging import merged
from copyhunt.runners.checking.detectors import address_sanitizer
from copyhunt.runners.checking.detectors.guard_pages import GuardPages
from copyhunt.runners.workspace.subject_process import Answer
from tests.subjects import CONFIG, CORRECT, GUARDED, NATIVE, NATIVE_CONFIG, OVER_READING

pytestmark = pytest.mark.needs("g++", "addr2line")


def statuses(report):
    return {check.name: check.status for check in report.checks}


def reason(report, name):
    return next(check.reason for check in report.checks if check.name == name)


def test_an_over_read_that_gives_right_values_is_followed_from_its_commit_to_its_fix(repo):
    repo.commit_native(GUARDED)
    clean = repo.run()
    repo.commit_native(OVER_READING)
    faulty = repo.run()
    repo.commit_native("// A comment that moves every line.\n\n" + OVER_READING)
    moved = repo.run()

    assert (clean.outcome, faulty.outcome) == ("clean", "faults")
    assert statuses(faulty) == {
        "values": "clean",
        "leak": "clean",
        "guard_pages": "faults",
        "asan": "faults",
    }
    [finding] = faulty.findings
    assert (finding.kind, finding.access, finding.size) == ("illegal_access", "read", 4)
    assert (finding.file, finding.line, finding.detector) == ("copy.cpp", 3, "asan")
    assert finding.source.lines[2] == "    const float value = src[i];"
    assert (finding.also_detected_by, finding.smallest.pairs[0].src.shape) == (
        ("guard_pages",),
        (1,),
    )
    assert (finding.place.offset, finding.place.buffer_size) == (4, 4)
    assert "heap-buffer-overflow" in finding.log

    assert compare_reports(clean, faulty).findings.new == [finding]
    assert [f.line for f in compare_reports(faulty, moved).findings.present] == [5]
    assert compare_reports(faulty, clean).findings.fixed == [finding]


def test_a_read_that_straddles_the_end_is_placed_where_it_starts(repo):
    wide = "(float)*(const double *)(src + i)"
    repo.commit_native(GUARDED.replace("i < count ? src[i] : 0", f"i < count ? {wide} : 0"))
    report = repo.run(("length/1/float32>float32",), checks=("values", "asan"))
    [place] = [each.place for each in report.findings if each.kind == "illegal_access"]
    assert (place.start, place.offset, place.buffer_size) == (0, 4, 4)


def test_a_check_says_why_it_skipped_a_case(repo, monkeypatch, capsys):
    try_case = GuardPages.try_case

    def skip_length_1(detector, case):
        is_skipped = case.name.startswith("length/1/")
        return Answer("skipped", "a blind spot") if is_skipped else try_case(detector, case)

    monkeypatch.setattr(GuardPages, "try_case", skip_length_1)
    repo.commit(python=CORRECT, config=CONFIG)
    report = repo.run(
        ("length/[12]/float32>float32",), suite="quick", checks=("values", "guard_pages")
    )
    show_report(merged([report, report]), "title")
    printed = " ".join(capsys.readouterr().out.split())
    assert "2 of 4 some cases were skipped: a blind spot" in printed


def test_one_fault_does_not_hide_another(repo):
    repo.commit_native(OVER_READING.replace("  }\n", "  }\n  if (count == 4) dst[-1] = 0;\n"))
    found = {(f.access, f.line, f.detector) for f in repo.run().findings}
    assert found == {("read", 3, "asan"), ("write", 6, "asan")}


def test_a_fault_that_needs_a_guard_pages_alignment_still_gets_its_line(repo):
    repo.commit_native(GUARDED.replace("i < count ?", "i < count || (long)src % 16 ?"))
    [finding] = repo.run().findings
    assert (finding.detector, finding.access, finding.line) == ("guard_pages", "read", 3)


@pytest.mark.parametrize(
    "view", ["as_strided(src, (src.size + 1,))", "as_strided(src, (2,), (-4,))"]
)
def test_guard_pages_catch_code_that_no_sanitizer_sees(repo, view):
    imports = "from numpy.lib.stride_tricks import as_strided"
    repo.commit(python=f"{imports}{CORRECT}        {view} > 0\n", config=CONFIG)
    [finding] = repo.run().findings
    assert (finding.kind, finding.file, finding.line) == ("illegal_access", "mycopy.py", 5)


@pytest.mark.slow
def test_a_build_that_escapes_the_sanitizer_is_not_checked(repo):
    config = NATIVE_CONFIG.replace("g++", f"env -u LD_PRELOAD {shutil.which('g++')}")
    repo.commit(python=NATIVE, cpp=GUARDED, config=config)
    report = repo.run()
    assert report.outcome == "not_checked"
    assert "libcopy.so was built without AddressSanitizer" in reason(report, "asan")

    repo.commit(cpp=OVER_READING)
    [finding] = repo.run().findings
    assert (finding.detector, finding.access) == ("guard_pages", "read")


def test_a_sanitizer_that_misses_the_planted_fault_is_not_believed(repo, monkeypatch):
    monkeypatch.setattr(
        address_sanitizer, "_OPTIONS", (*address_sanitizer._OPTIONS, "poison_heap=0")
    )
    repo.commit(python=CORRECT, config=CONFIG)
    report = repo.run()
    assert (report.outcome, reason(report, "asan")) == (
        "not_checked",
        "AddressSanitizer did not catch a planted over-read",
    )


def test_without_a_compiler_nothing_is_called_clean(repo, tmp_path, monkeypatch):
    repo.commit(python=CORRECT, config=CONFIG)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    report = repo.run()
    assert statuses(report) == {
        "values": "clean",
        "leak": "clean",
        "guard_pages": "clean",
        "asan": "not_checked",
    }
    assert (report.outcome, "g++ was not found" in reason(report, "asan")) == ("not_checked", True)


def test_a_subject_that_dies_only_under_the_sanitizer_is_not_checked_and_not_blamed(repo):
    dies = "        if 'asan' in os.environ.get('LD_PRELOAD', ''): os.kill(os.getpid(), 9)\n"
    repo.commit(python=f"import os{CORRECT}{dies}", config=CONFIG)
    report = repo.run()
    assert (report.outcome, report.findings) == ("not_checked", ())
    assert "under asan, the subject was killed by SIGKILL" in reason(report, "asan")


@pytest.mark.slow
def test_a_finding_is_not_fixed_by_a_run_that_did_not_look_for_it(repo):
    repo.commit_native(OVER_READING)
    faulty = repo.run()
    for blind in (repo.run(checks=("values",)), repo.run(("length/4/float32>float32",))):
        comparison = compare_reports(faulty, blind)
        assert (comparison.findings.fixed, len(comparison.findings.unchecked)) == ([], 1)


def test_the_planted_reads_at_guard_pages_cost_no_further_import(repo, tmp_path):
    imports = tmp_path / "imports"
    repo.commit(python=f"open('{imports}', 'a').write('.'){CORRECT}", config=CONFIG)
    assert statuses(repo.run(checks=("guard_pages",)))["guard_pages"] == "clean"
    assert imports.read_text() == ".."  # for the values, and for the guard pages
