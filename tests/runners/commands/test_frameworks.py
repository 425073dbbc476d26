"""Test commands with the real pytest, GoogleTest and CTest: chosen tests, crashes and limits."""

import shutil
from pathlib import Path

import pytest

from tests.subjects import PYTEST, copyhunt, script_as_test

PYTHON_TESTS = """
import ctypes

def test_first(): pass
def test_crashes(): ctypes.string_at(0)
def test_fails(): assert 1 == 2
def test_last(): pass
"""
GOOGLE_TESTS = """
#include <csignal>
#include <gtest/gtest.h>
TEST(Copy, First) {}
TEST(Copy, Crashes) { std::raise(SIGSEGV); }
TEST(Copy, Fails) { EXPECT_EQ(1, 2); }
TEST(Copy, Last) {}
"""
GOOGLE_BUILD = '[subject]\nbuild = "g++ tests.cpp -lgtest_main -lgtest -pthread -o tests"\n'
CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(tests CXX)
enable_testing()
include(GoogleTest)
add_executable(tests tests.cpp)
target_link_libraries(tests gtest_main gtest pthread)
gtest_discover_tests(tests)
"""
PLAIN_CMAKE = """
cmake_minimum_required(VERSION 3.21)
project(tests NONE)
enable_testing()
add_test(NAME passes COMMAND true)
add_test(NAME "is odd ... and fails" COMMAND sh -c "echo its last words && false")
add_test(NAME aborts COMMAND sh -c "kill -ABRT $$")
add_test(NAME skips COMMAND sh -c "exit 77")
add_test(NAME disabled COMMAND true)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(disabled PROPERTIES DISABLED 1)
"""
CMAKE_BUILD = '[subject]\nbuild = "cmake -B build && cmake --build build"\n'
FRAMEWORKS = {
    "pytest": script_as_test(PYTEST),
    "gtest": GOOGLE_BUILD + script_as_test("./tests"),
    "ctest": CMAKE_BUILD + script_as_test("ctest --test-dir build -j4"),
    "make test": CMAKE_BUILD + script_as_test("make -C build test ARGS=-j4"),
}


def last_words(cases):
    """Of each test's name, however its framework spells it."""
    own = (case.lower() for case in cases if case != "test/unit")
    return sorted(case.replace("_", ".").replace(":", ".").rpartition(".")[2] for case in own)


@pytest.mark.slow
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_crash_is_named_and_a_chosen_test_runs_alone(repo, framework):
    if framework != "pytest" and not (
        shutil.which("ctest") and Path("/usr/include/gtest").is_dir()
    ):
        pytest.skip("CMake or GoogleTest is not installed")
    files = {"test_it.py": PYTHON_TESTS, "tests.cpp": GOOGLE_TESTS, "CMakeLists.txt": CMAKE}
    repo.commit(config=FRAMEWORKS[framework], files=files)
    whole = repo.run(cases=())
    assert last_words(whole.cases) == ["crashes", "fails", "first", "last"]
    assert last_words(finding.case for finding in whole.findings) == ["crashes", "fails"]
    [last] = (case for case in whole.cases if case.lower().endswith("last"))
    chosen = repo.run(cases=(last,))
    assert (last_words(chosen.cases), chosen.findings) == (["last"], ())
    assert "fails" in whole.log.lower()
    assert ("fails" in chosen.log.lower()) == (framework == "make test")


@pytest.mark.needs("ctest", "make")
@pytest.mark.parametrize("command", ["ctest --test-dir build -j4", "make -C build test ARGS=-j4"])
def test_ctest_gives_the_same_results_however_it_is_started(repo, command):
    repo.commit(config=CMAKE_BUILD + script_as_test(command), files={"CMakeLists.txt": PLAIN_CMAKE})
    report = repo.run(cases=(), checks=("values",))
    logs = {finding.case.removeprefix("test/unit/"): finding.log for finding in report.findings}
    assert sorted(logs) == ["aborts", "is odd ... and fails"]
    assert "its last words" in logs["is odd ... and fails"]
    assert sorted(report.skipped) == ["test/unit/disabled", "test/unit/skips"]
    assert "test/unit/passes" in report.cases


@pytest.mark.needs("ctest", "make")
def test_a_file_that_two_of_ctests_programs_wrote_into_is_no_fault(repo):
    garbles = "add_test(NAME garbles COMMAND sh garble.sh WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})"
    files = {
        "CMakeLists.txt": f"project(tests NONE)\nenable_testing()\n{garbles}\n",
        "garble.sh": 'echo "<testsuites/>ites>" > "${GTEST_OUTPUT#xml:}tests.xml"',
    }
    repo.commit(config=CMAKE_BUILD + script_as_test("make -C build test"), files=files)
    report = repo.run(cases=(), checks=("values",))
    assert (report.findings, report.cases) == ((), ("test/unit", "test/unit/garbles"))


def test_two_runs_of_pytest_keep_their_results(repo):
    files = {"test_a.py": "def test_fails(): assert False", "test_b.py": "def test_last(): pass"}
    repo.commit(config=script_as_test(f"{PYTEST} test_a.py; {PYTEST} test_b.py"), files=files)
    report = repo.run(cases=())
    assert last_words(report.cases) == ["fails", "last"]
    assert last_words(finding.case for finding in report.findings) == ["fails"]


def test_a_known_failure_hides_no_other_programs_crash(repo):
    files = {"test_a.py": "def test_fails(): assert False"}
    repo.commit(config=script_as_test(f"{PYTEST}; sh -c 'kill -SEGV $$'"), files=files)
    assert {finding.case for finding in repo.run(cases=()).findings} == {
        "test/unit",
        "test/unit/test_a::test_fails",
    }


def test_quick_may_have_a_shorter_command(repo):
    repo.commit(config=script_as_test("false") + 'quick_command = "true"\n')
    found = [len(repo.run(cases=(), suite=suite).findings) for suite in ("quick", "nightly")]
    assert found == [0, 1]


@pytest.mark.slow
def test_a_healthy_suite_that_is_too_long_is_no_fault(repo):
    tests = "import time, pytest\n@pytest.mark.parametrize('n', range(99))\n"
    tests += "def test_it(n): time.sleep(0.2)"
    config = "[limits]\ncheck_seconds = 6\n" + script_as_test(PYTEST)
    repo.commit(config=config, files={"test_it.py": tests})
    report = repo.run(cases=())
    assert (report.findings, report.outcome) == ((), "not_checked")
    assert "check_seconds" in report.checks[0].reason


def test_a_report_of_its_own_name_is_limited_while_it_is_written(repo):
    repo.commit(config=script_as_test("yes > report.xml") + 'junit = "report.xml"\n')
    report = repo.run(cases=())
    said = [finding.message for finding in report.findings] + [report.checks[0].reason or ""]
    assert any("more than 128 MiB" in each for each in said)


@pytest.mark.slow
def test_a_flaky_test_makes_no_change_worse_or_fixed(repo):
    flaky = "import random\n" + "".join(
        f"def test_{number}(): assert random.random() < 0.7\n" for number in range(6)
    )
    repo.commit(config=script_as_test(PYTEST), files={"test_it.py": flaky})
    repo.commit(files={"README.md": "Words"})
    answer = copyhunt("compare", "HEAD~", "HEAD", "--repo", repo.path, "--device", "host")
    assert answer.returncode in (0, 3), answer.stdout


def test_plain_init_offers_what_it_sees(repo):
    script = "if __name__ == '__main__': print('1 ms')"
    files = {"lib/__init__.py": "", "tests/test_it.py": "", "benchmarks/sums.py": script}
    repo.commit(files=files)
    answer = copyhunt("init", "--repo", repo.path)
    written = (repo.path / "copyhunt.toml").read_text()
    assert 'command = "python -m pytest"' in written
    assert "python benchmarks/sums.py" in written + answer.stdout
    assert "record --module lib" in written + answer.stdout
    assert "foreach_copy" not in written


def test_a_pattern_reads_printed_lines(repo):
    pattern = r"(?P<name>\w+) of (?P<n>\d+) took (?P<value>\S+) (?P<unit>\w+)"
    config = f"[[benchmarks]]\nname = 'a'\ncommand = 'cat out'\npattern = '{pattern}'\n"
    repo.commit(config=config, files={"out": "Starting 2 runs\nsort of 64 took 1.5 ms\n"})
    [timing] = repo.run(cases=(), rounds=1).timings
    assert timing.case == "bench/a/sort/n=64"
    assert timing.call[0][0] == pytest.approx(0.0015)
