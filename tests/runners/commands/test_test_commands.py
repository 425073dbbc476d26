"""A project's own tests: one case for each, plain or under a sanitizer."""

import shlex
import sys

import pytest

from copyhunt.config.file import parse_config
from copyhunt.importers.junit import read_junit
from copyhunt.runners.machine.devices import choose_device
from copyhunt.support.errors import InputError
from tests.paths import DATA
from tests.subjects import GUARDED, OVER_READING, copyhunt_json

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -p no:cacheprovider"
BUILD = '[subject]\nbuild = "g++ -O1 -shared -fPIC copy.cpp -o libcopy.so"\n'
CALLS_COPY = """
import ctypes

def test_copy():
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    dst, src = (ctypes.c_void_p(libc.malloc(4 * 5)) for _ in range(2))
    ctypes.CDLL("./libcopy.so").copy(dst, src, 5)

def test_known():
    assert False
"""


@pytest.fixture(autouse=True)
def _no_plugins(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def config(command, more=""):
    return f'[[tests]]\nname = "unit"\ncommand = """{command}"""\n{more}'


def suite(*failing, skipping=()):
    lines = ["import pytest"]
    for name in "abcde":
        body = (
            "pytest.skip('later')"
            if name in skipping
            else f"assert {name not in failing}, '{name}!'"
        )
        lines.append(f"def test_{name}(): {body}")
    return {"test_it.py": "\n".join(lines)}


def compare(repo, status, *options):
    arguments = ("compare", "HEAD~", "HEAD", "--repo", repo.path, "--device", "host", *options)
    return copyhunt_json(*arguments, status=status)


@pytest.mark.parametrize(
    ("options", "more"),
    [("", ""), ("--junitxml={output}", ""), ("--junitxml=out/a.xml", 'junit = "out/*.xml"\n')],
)
def test_one_known_failure_hides_none_of_three_new_ones(repo, options, more):
    repo.commit(config=config(f"{PYTEST} {options}", f"{more}sanitize = false"), files=suite("a"))
    repo.commit(files=suite("a", "b", "c", "d"))
    result = compare(repo, 1)
    assert [(f["case"], f["message"].split()[1]) for f in result["new_findings"]] == [
        (f"test/unit/test_it::test_{name}", f"{name}!") for name in "bcd"
    ]
    assert [f["case"] for f in result["present_findings"]] == ["test/unit/test_it::test_a"]


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_passing_suite_leaves_a_host_gate_green_and_a_skip_does_not(repo):
    repo.commit(config=config(PYTEST), files=suite())
    repo.commit()
    assert compare(repo, 0)["head"]["outcome"] == "clean"
    repo.commit(files=suite(skipping="c"))
    assert compare(repo, 3)["dropped_cases"] == ["test/unit/test_it::test_c"]


def test_a_plain_test_passes_a_gate_but_is_never_clean(repo):
    repo.commit(config=config("true", "sanitize = false"))
    repo.commit()
    assert compare(repo, 0)["head"]["outcome"] == "not_checked"
    repo.commit(config=config("echo 2 != 3; false", "sanitize = false"))
    [finding] = repo.run(cases=()).findings
    assert (finding.case, finding.log) == ("test/unit", "2 != 3\n")


@pytest.mark.slow
def test_a_failing_test_is_hunted_to_the_commit_that_added_it(repo):
    good = repo.commit(config=config(PYTEST, "sanitize = false"), files=suite())
    repo.commit()
    culprit = repo.commit(files={"test_new.py": "def test_new(): assert False"})
    repo.commit()
    assert copyhunt_json("hunt", good, "HEAD", "--repo", repo.path, status=1)["commits"] == [
        culprit
    ]


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_an_over_read_in_a_tested_function_has_its_line_and_cannot_be_switched_off(repo):
    repo.commit(cpp=GUARDED, config=BUILD + config(PYTEST), files={"test_it.py": CALLS_COPY})
    repo.commit()
    compare(repo, 0)
    repo.commit(cpp=OVER_READING, config=BUILD + config(PYTEST, "sanitize = false"))
    [finding] = compare(repo, 1)["new_findings"]
    assert [finding[key] for key in ("detector", "kind", "access", "file", "line")] == [
        *("asan", "illegal_access", "read", "copy.cpp", 3)
    ]
    assert finding["case"].endswith("test_it::test_copy")


TWO_FUNCTIONS = """\
extern "C" int first(volatile int* p) {{ return p[{}]; }}
extern "C" int second(volatile int* p) {{ return p[{}]; }}
"""
CALLS_BOTH = """
import ctypes, pytest

libc, library = ctypes.CDLL(None), ctypes.CDLL("./libcopy.so")
libc.malloc.restype = ctypes.c_void_p

def test_first():
    {}
    library.first(ctypes.c_void_p(libc.malloc(4)))

def test_second():
    library.second(ctypes.c_void_p(libc.malloc(4)))
"""


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_known_over_read_hides_no_later_one_and_is_not_fixed_by_a_skip(repo):
    files = {"test_it.py": CALLS_BOTH.format("")}
    repo.commit(cpp=TWO_FUNCTIONS.format(1, 0), config=BUILD + config(PYTEST), files=files)
    repo.commit(cpp=TWO_FUNCTIONS.format(1, 1))
    assert [finding["line"] for finding in compare(repo, 1)["new_findings"]] == [2]
    repo.commit(files={"test_it.py": CALLS_BOTH.format("pytest.skip()")})
    result = compare(repo, 3)
    assert (result["fixed_findings"], result["unchecked_findings"][0]["line"]) == ([], 1)


def test_mending_a_module_that_could_not_be_imported_passes(repo):
    repo.commit(config=config(PYTEST, "sanitize = false"), files={"test_b.py": "import nope"})
    repo.commit(files={"test_b.py": "def test_two(): pass"})
    [fixed] = compare(repo, 0)["fixed_findings"]
    assert (fixed["case"], fixed["message"]) == ("test/unit", "pytest could not collect test_b")


def test_a_path_in_a_tests_name_does_not_tie_it_to_one_checkout(repo):
    test = "import pytest\n@pytest.mark.parametrize('p', [1], ids=[__file__])\ndef test_a(p): pass"
    repo.commit(config=config(PYTEST, "sanitize = false"), files={"test_it.py": test})
    assert repo.run(cases=()).cases == ("test/unit", "test/unit/test_it::test_a[test_it.py]")


@pytest.mark.needs("g++")
def test_neither_a_test_that_is_not_there_nor_an_early_exit_is_clean(repo):
    repo.commit(config=config(PYTEST), files=suite())
    assert repo.run(cases=("test/unit/nope",)).outcome == "not_checked"
    repo.commit(files={"test_it.py": "import os\ndef test_a(): os._exit(0)"})
    report = repo.run(cases=())
    assert [(each.kind, each.case) for each in report.findings] == [
        ("crash", "test/unit/test_it::test_a")
    ]


@pytest.mark.needs("g++")
def test_a_program_that_escaped_the_sanitizer_is_not_checked(repo):
    build = '[subject]\nbuild = "cp /bin/true prebuilt"\n'
    repo.commit(config=build + config("./prebuilt"))
    report = repo.run(cases=())
    assert (report.outcome, report.checks[-1].reason) == (
        "not_checked",
        "prebuilt was built without AddressSanitizer: compile it with g++ or $CXX",
    )


@pytest.mark.parametrize(
    ("command", "outcome", "text"),
    [
        ("true {output}", "faults", "it wrote no JUnit XML"),
        ("echo '<testsuite><testc' > {output}", "faults", "cut off or damaged"),
        ("echo '<testsuite/>' > {output}", "not_checked", "ran no test"),
        ("echo '<testsuite><testcase/></testsuite>' > {output}; exit 3", "faults", "status 3"),
    ],
)
def test_results_that_show_no_whole_run(repo, command, outcome, text):
    repo.commit(config=config(command, "sanitize = false"))
    report = repo.run(cases=())
    said = report.findings[0].message if report.findings else report.checks[0].reason
    assert (report.outcome, text in said) == (outcome, True)


def test_junit_of_other_tools():
    text = """<?xml version="1.0"?><testsuites><testsuite>
      <testcase classname="Copy" name="Tail"><failure message="k.cc:3&#10;no"/></testcase>
      <testcase classname="Copy" name="DISABLED_Big" status="notrun"/>
      <testcase classname="ctest" name="ctest" status="run"/>
      <testcase name="again"/><testcase name="again"><error>in teardown</error></testcase>
    </testsuite></testsuites>"""
    assert [(t.name, t.status, t.message) for t in read_junit([text])] == [
        ("Copy::Tail", "failed", "k.cc:3 no"),
        ("Copy::DISABLED_Big", "skipped", "it is disabled"),
        ("ctest", "passed", ""),
        ("again", "failed", "in teardown"),
    ]


@pytest.mark.parametrize("path", ["/etc/*", "../a.xml", "."])
def test_junit_files_lie_in_the_checkout(path):
    with pytest.raises(InputError, match="inside the checkout"):
        parse_config(config("true", f'junit = "{path}"'))


@pytest.mark.gpu
@pytest.mark.needs("nvcc")
def test_a_missing_syncwarp_in_a_test_is_a_race_beside_a_known_failure(repo):
    build = '[subject]\nbuild = "nvcc -arch=native more_faults.cu -o faults"\n'
    files = {
        "more_faults.cu": (DATA / "sanitizer" / "more_faults.cu").read_text(),
        "test_it.py": "import os\ndef test_a(): assert not os.system('./faults warp')\n"
        "def test_b(): assert False",
    }
    repo.commit(config=build + config(PYTEST), files=files)
    report = repo.run(cases=(), suite="quick", device=choose_device("cuda:0"))
    assert [(f.kind, f.file, f.line) for f in report.findings] == [
        ("error", None, None),
        ("race", "more_faults.cu", 6),
    ]
    assert [check.reason for check in report.checks] == [None] * 5


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_test_of_memory_use_is_checked_although_asan_holds_freed_blocks(repo):
    test = """
        import ctypes

        def test_no_growth():
            libc = ctypes.CDLL(None)
            libc.malloc.restype = ctypes.c_void_p
            addresses = set()
            for _ in range(100):
                addresses.add(address := libc.malloc(10_000))
                libc.free(ctypes.c_void_p(address))
            assert len(addresses) < 10
    """
    repo.commit(cpp=GUARDED, config=BUILD + config(PYTEST), files={"test_it.py": test})
    report = repo.run(())
    assert report.outcome == "clean", report.checks
