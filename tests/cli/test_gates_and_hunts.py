"""`compare` and `hunt` on real commits: none says that all is well where it did not look."""

from xml.etree import ElementTree

import pytest

from copyhunt.service.projects.projects import projects_by_activity
from copyhunt.service.store.database import open_database
from tests.serving import serving
from tests.subjects import (
    CONFIG,
    CORRECT,
    GUARDED,
    NATIVE_CONFIG,
    OVER_READING,
    copyhunt,
    copyhunt_json,
)

BENCHMARK = '[[benchmarks]]\nname = "a"\ncommand = "sh bench.sh"\n'
VERDICTS = {0: "passed", 1: "worse", 3: "not_checked"}
FEW = ("--suite", "smoke", "--case", "length/*/float32>float32", "--device", "host")


def bench(*rows):
    """Each row is a name, a whole number and a unit. The values scatter a little."""
    lines = " ".join(f"{name},{value}.00$(($$ % 97)),{unit}" for name, value, unit in rows)
    return {"bench.sh": f"printf '%s\\n' name,value,unit {lines}\n"}


def raising_in(condition):
    return f"{CORRECT}        assert not ({condition}), 'bad'\n"


@pytest.fixture
def gate(repo, tmp_path):
    def judge(status, *options):
        """Compares the last two commits. The JSON, the comment and the JUnit file must agree."""
        files = ("--markdown", tmp_path / "comment.md", "--junit", tmp_path / "junit.xml")
        arguments = ("compare", "HEAD~", "HEAD", "--repo", repo.path, *files, *options)
        result = copyhunt_json(*arguments, status=status)
        suite = ElementTree.parse(tmp_path / "junit.xml").getroot()[0]
        in_junit = 1 if int(suite.get("failures")) else 3 if int(suite.get("errors")) else 0
        comment = (tmp_path / "comment.md").read_text()
        heading = {0: "Nothing got worse", 1: "Worse", 3: "Not checked"}[status]
        assert (result["verdict"], in_junit) == (VERDICTS[status], status)
        assert comment.partition("\n")[0].endswith(heading)
        return result | {"comment": comment}

    return judge


@pytest.mark.slow
def test_a_renamed_benchmark_is_a_gap_that_the_caller_may_accept(repo, gate):
    repo.commit(config=BENCHMARK, files=bench(("copy", 1, "ms")))
    repo.commit(config=BENCHMARK.replace('"a"', '"b"'), files=bench(("copy", 100, "ms")))
    result = gate(3)
    assert result["gaps"][0] == "the head did not run what the base did: bench/a, bench/a/copy"
    for text in (
        "**copyhunt.toml changed:** `benchmarks`",
        "Added: `bench/b, ",
        "what the base did: bench/a, ",
    ):
        assert text in result["comment"]
    assert "**Accepted:**" in gate(0, "--accept", "bench/a/*")["comment"]

    with open_database().reading() as session:
        project = projects_by_activity(session)[0].name
    with serving() as service:
        verdicts = [service.get(f"/runs/{n}/verdict").json()["verdict"] for n in (2, 4)]
        assert verdicts == ["not_checked", "passed"]
        assert service.get("/runs/2/verdict", accept="bench/a").json()["verdict"] == "passed"
        compared = service.get("/compare", project=project, base="HEAD~", head="HEAD").json()
        assert (compared["verdict"], len(compared["accepted"])) == ("passed", 2)
        page = service.http.get("/compare?base_run=1&head_run=2").text
        assert "Not checked: the head did not run what the base did" in page
        assert "Nothing got worse" not in page


def test_a_result_may_be_added_but_not_lost(repo, gate):
    repo.commit(config=BENCHMARK, files=bench(("copy", 1, "ms")))
    repo.commit(files=bench(("copy", 1, "ms"), ("fill", 9, "ms")))
    assert gate(0)["added_cases"] == ["bench/a/fill"]
    repo.commit(files=bench(("fill", 9, "ms")))
    assert gate(3)["dropped_cases"] == ["bench/a/copy"]
    repo.commit(files=bench(("fill", 9, "kB")))
    assert gate(3)["gaps"] == ["the two measured it in different ways: bench/a/fill"]


def test_the_head_cannot_widen_its_thresholds(repo, gate):
    repo.commit(config=BENCHMARK, files=bench(("copy", 1, "ms")))
    wide = BENCHMARK + "[timing]\nthresholds = { host = 10 }"
    repo.commit(config=wide, files=bench(("copy", 2, "ms")))
    assert gate(1)["changed_settings"] == ["timing.thresholds"]


def test_a_benchmark_that_crashes_on_both_sides_compares_nothing(repo, gate):
    repo.commit(config=BENCHMARK, files={"bench.sh": "kill -SEGV $$"})
    repo.commit()
    result = gate(3)
    assert [gap["kind"] for gap in result["missing"]] == ["nothing_compared"]
    assert "Still present: `Crash, bench/a`" in result["comment"]
    hunt = copyhunt_json("hunt", "HEAD~", "HEAD", "--repo", repo.path, status=3)
    assert "the good end has a fault too: Crash, bench/a" in hunt["reason"]


def test_a_slowdown_that_the_rounds_could_not_confirm_is_a_gap(repo, gate):
    repo.commit(config=BENCHMARK, files=bench(("copy", 1, "ms")))
    repo.commit(files=bench(("copy", 5, "ms")))
    assert [gap["kind"] for gap in gate(3, "--rounds", 1)["missing"]] == ["unconfirmed"]


@pytest.mark.parametrize("unit", ["tokens/min", "ops/ms"])
def test_a_falling_rate_is_worse(repo, gate, unit):
    repo.commit(config=BENCHMARK, files=bench(("rate", 900, unit)))
    repo.commit(files=bench(("rate", 300, unit)))
    result = gate(1)
    assert result["cases"][0]["higher_is_better"]
    assert f"{unit} (higher is better)" in result["comment"]


@pytest.mark.needs("g++")
def test_the_head_cannot_skip_the_cases_that_it_breaks(repo, gate):
    repo.commit(python=CORRECT, config=CONFIG)
    repo.commit(python=raising_in("dst.size == 4"), config=CONFIG + 'skip = ["length/4/*"]')
    result = gate(1, *FEW)
    [finding] = result["new_findings"]
    assert finding["cases"] == ["length/4/float32>float32"]
    assert f"\n      {finding['repro']}\n" in result["comment"]
    assert f"/runs/2/findings/{finding['fingerprint']})" in result["comment"]


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_known_fault_passes_until_it_spreads(repo, gate):
    def failing_at(*sizes):
        return f"{raising_in('dst.size in SIZES')}SIZES = {sizes}\n"

    repo.commit(python=failing_at(4), config=CONFIG)
    repo.commit()
    assert len(gate(0, *FEW)["present_findings"]) == 1
    good = repo.commit()
    culprit = repo.commit(python=failing_at(4, 2049))
    result = gate(1, *FEW)
    assert (result["new_findings"], [f["cases"] for f in result["spread_findings"]]) == (
        [],
        [["length/2049/float32>float32"]],
    )
    repo.commit()
    hunt = copyhunt_json("hunt", f"{good}~", "HEAD", "--repo", repo.path, *FEW, status=1)
    assert hunt["commits"] == [culprit]


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_known_fault_that_stops_a_check_early_stops_it_at_the_same_case(repo, gate):
    repo.commit_native(OVER_READING)
    repo.commit()
    result = gate(0, "--case", "length/*/float32>float32", "--device", "host")
    stopped = [check["name"] for check in result["head"]["checks"] if check["blocked"]]
    assert "guard_pages" in stopped


@pytest.mark.needs("g++")
def test_a_fault_that_an_exception_hides_is_not_fixed(repo, gate):
    repo.commit_native(OVER_READING)
    repo.commit(python="def foreach_copy(dsts, srcs):\n    raise ValueError('no')")
    result = gate(1, *FEW)
    assert (result["fixed_findings"], len(result["unchecked_findings"])) == ([], 1)


@pytest.mark.slow
def test_a_benchmark_that_the_good_end_lacks_is_hunted_with_todays_config(repo, tmp_path):
    other = '[[benchmarks]]\nname = "b"\ncommand = "echo name,value; echo size,1"\n'
    good = repo.commit(config=other, files=bench(("copy", 1, "ms")))
    culprit = repo.commit(files=bench(("copy", 800, "ms")))
    repo.commit(config=other + BENCHMARK)
    arguments = ("hunt", good, "HEAD", "--repo", repo.path)
    result = copyhunt_json(*arguments, status=3)
    assert (result["status"], "lacks bench/a/copy" in result["reason"]) == ("inconclusive", True)
    (today := tmp_path / "today.toml").write_text(BENCHMARK)
    assert copyhunt_json(*arguments, "--config", today, status=1)["commits"] == [culprit]


def test_a_pattern_with_a_typo_finds_no_verdict(repo, gate):
    repo.commit(config=BENCHMARK, files=bench(("copy", 1, "ms")))
    repo.commit(files=bench(("copy", 9, "ms")))
    gate(3, "--case", "bench/a/cpoy")
    arguments = ("hunt", "HEAD~", "HEAD", "--repo", repo.path, "--case", "bench/a/cpoy")
    assert "no case matches bench/a/cpoy" in copyhunt_json(*arguments, status=3)["reason"]


@pytest.mark.needs("g++")
@pytest.mark.slow
def test_a_finding_under_another_config_is_reproduced_under_it(repo, tmp_path):
    repo.commit_native(GUARDED)
    repo.commit(cpp=OVER_READING, config=BENCHMARK)
    (today := tmp_path / "today.toml").write_text(NATIVE_CONFIG)
    run = copyhunt_json("run", "--repo", repo.path, "--config", today, *FEW, status=1)
    token = run["findings"][0]["repro"].split()[2]
    assert run["findings"][0]["repro"].endswith(f"--config {today}")
    copyhunt_json("repro", token, "--repo", repo.path, "--config", today, status=1)


def test_an_empty_config_is_called_empty(repo):
    repo.commit(config="")
    assert "copyhunt.toml is empty" in copyhunt("run", "--repo", repo.path).stderr
