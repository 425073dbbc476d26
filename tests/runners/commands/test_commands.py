"""A project's own benchmarks and tests."""

import subprocess
import sys

import pytest

from tests.paths import ROOT
from tests.subjects import CORRECT, copyhunt, copyhunt_json


def bench(rate, extra=""):
    rows = f"name,value,unit copy,{rate}.$(($$ % 97)),GB/s fill,2,ms"
    return {"bench.sh": f"printf '%s\\n' {rows}\n{extra}"}


@pytest.mark.slow
def test_from_init_to_a_hunt_with_any_benchmark(repo, tmp_path):
    good = repo.commit(files=bench(900))
    repo.commit()
    slow, _ = repo.commit(files=bench(300)), repo.commit()
    crashing = repo.commit(files=bench(300, "kill -SEGV $$"))
    where = ("--repo", repo.path)
    copyhunt_json("init", *where, "--benchmark", "sh bench.sh")
    assert "File exists" in copyhunt("init", *where).stderr

    assert copyhunt_json("compare", good, f"{good}~0", *where)["verdict"] == "passed"
    result = copyhunt_json(
        "compare", good, slow, *where, "--markdown", tmp_path / "out.md", status=1
    )
    assert [(c["case"], c["verdict"]) for c in result["cases"]] == [
        ("bench/main/copy", "slower"),
        ("bench/main/fill", "same"),
    ]
    assert "GB/s" in (tmp_path / "out.md").read_text()
    assert copyhunt_json("hunt", good, "main~1", *where, status=1)["commits"] == [slow]
    assert copyhunt_json("hunt", slow, "main", *where, status=1)["commits"] == [crashing]
    run = copyhunt_json("run", "--rev", good, *where, "--case", "*/fill", status=3)
    assert (run["outcome"], [t["seconds"] for t in run["timings"]]) == ("not_checked", [0.002])


def test_merge_base(repo):
    repo.commit(
        files=bench(300), config='[[benchmarks]]\nname = "a"\ncommand = "sh bench.sh > {output}"'
    )
    subprocess.run(["git", "branch", "topic"], cwd=repo.path, check=True)
    repo.commit(files=bench(900))
    arguments = ("compare", "main", "topic", "--repo", repo.path)
    assert [copyhunt(*arguments, *more).returncode for more in ((), ("--merge-base",))] == [1, 0]


@pytest.mark.parametrize(
    ("command", "kind", "message"),
    [
        ("echo nonsense", "error", "could not be read"),
        ("exit 4", "error", "status 4"),
        ("sleep 60", "timeout", "did not finish"),
    ],
)
def test_a_benchmark_that_gives_no_results_is_a_finding(repo, command, kind, message):
    repo.commit(
        config=f'[limits]\ncheck_seconds = 1\n[[benchmarks]]\nname = "a"\ncommand = "{command}"'
    )
    [finding] = repo.run(cases=()).findings
    assert (finding.kind, message in finding.message, finding.repro.endswith("--case bench/a")) == (
        kind,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("table", "command", "message"),
    [
        ("benchmarks", "yes", "wrote more than 256 MiB of results"),
        ("benchmarks", "yes > {output}", "wrote more than 256 MiB of results"),
        ("benchmarks", "yes >&2", "printed more than 64 MiB"),
        ("tests", "yes > {output}", "wrote more than 128 MiB of results"),
    ],
)
def test_a_flood_is_stopped_at_its_limit(repo, table, command, message):
    flood = f"ulimit -f {2**30 // 512}; {command}"  # spares the disk if our own limit fails
    repo.commit(config=f'[[{table}]]\nname = "a"\ncommand = "{flood}"\n')
    [finding] = repo.run(cases=(), checks=("values",)).findings
    assert (finding.kind, finding.message) == ("crash", f"the command {message}")


@pytest.mark.needs("g++")
def test_init_finds_a_foreach_copy(repo):
    repo.commit(python=CORRECT)
    assert copyhunt_json("init", "--repo", repo.path)["entry"] == "mycopy:foreach_copy"
    run = copyhunt_json("run", "--repo", repo.path, "--case", "length/4/*", "--device", "host")
    assert (run["outcome"], run["uncommitted"]) == ("clean", True)


@pytest.mark.gpu
@pytest.mark.needs("nvcc")
def test_the_nvbench_example_through_a_hunt():
    pytest.importorskip("cuda.bench")
    assert (
        subprocess.run([sys.executable, "-m", "benchmarks.nvbench_hunt"], cwd=ROOT).returncode == 0
    )
