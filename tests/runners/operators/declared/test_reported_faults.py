"""Imitations of publicly reported faults, each beside a right twin, through the command line."""

import shlex
import subprocess
import sys

import pytest

from tests.paths import ROOT
from tests.subjects import copyhunt

pytestmark = [pytest.mark.slow, pytest.mark.needs("g++", "git")]

KERNELS = ROOT / "tests/data/kernels"
ALL_BUT_THE_SWEEPS = [f"--case=*/{name}/*" for name in ("again", "layout", "options", "values")]
# What a finding's message or smallest case must say, where that is more than a wrong value.
WORDS = {
    "autotune": "only the first such call",
    "dirty-workspace": "'earlier_calls': 1",
    "out-is-input": "'same_as': 'x'",
    "stale-plan": "'after': {",
    "top-k": "an expert was chosen twice",
}


def script_status(repo, script):
    return subprocess.run([sys.executable, script], cwd=repo.path, capture_output=True).returncode


@pytest.mark.parametrize("folder", sorted(KERNELS.iterdir()), ids=lambda path: path.name)
def test_each_wrong_one_has_one_finding_whose_repro_fails(repo, tmp_path, folder):
    files = {path.name: path.read_text() for path in folder.glob("*.*")}
    if '"torch"' in files["copyhunt.toml"]:
        pytest.importorskip("torch")
    repo.commit(files=files)
    run = repo.ask("run", "--rounds", 0, *ALL_BUT_THE_SWEEPS, status=1)
    outcomes = {each["name"]: each["outcome"] for each in run["operators"]}
    wrong = [name for name in outcomes if name.endswith("_wrong")]
    assert sorted(finding["operator"] for finding in run["findings"]) == sorted(wrong)
    assert {outcomes[name] for name in outcomes.keys() - wrong} == {"clean"}
    assert WORDS.get(folder.name, "") in str(run["findings"])
    assert "been written" not in str(run["findings"])

    for finding in run["findings"]:
        repro, script = shlex.split(finding["repro"])[1:], tmp_path / f"{finding['operator']}.py"
        assert copyhunt(*repro).returncode == 1
        assert copyhunt(*repro, "--script", script).returncode == 0
        assert script_status(repo, script) != 0
        of_the_twin = script.with_suffix(".right.py")
        entry = script.read_text().partition('resolve_name("')[2].partition('"')[0]
        of_the_twin.write_text(script.read_text().replace(entry, "ops:right"))
        assert script_status(repo, of_the_twin) == 0
