import os
import signal
import subprocess
from random import Random

import numpy as np
import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.simulated_hunts import History, hunt, simulate
from copyhunt.analysis import change_points
from copyhunt.analysis.hunts import progress_of
from copyhunt.analysis.symptoms import Reading, Symptom, read_faults, slowdown, symptom_of
from copyhunt.model.report import Check, Report
from tests.paths import ROOT
from tests.subjects import CONFIG, CORRECT, GUARDED, OVER_READING, command, copyhunt, copyhunt_json
from tests.world import CHECKED, H100, finding


def noisy(*levels, length=60, seed=0):
    return np.repeat(levels, length) * np.random.default_rng(seed).lognormal(
        0, 0.005, length * len(levels)
    )


@pytest.mark.parametrize(
    ("values", "steps"),
    [
        ([], []),
        ([3] * 30, []),
        ([1] * 5 + [2] * 5, [5]),
        ([1] * 20 + [9] + [1] * 20, []),
        (noisy(1, 1.05, 1), [60, 120]),
        (noisy(1e-6, 0.97e-6), [60]),
        (noisy(1, 1) * np.linspace(1, 1.01, 120), []),
    ],
)
def test_steps(values, steps):
    assert change_points(values) == steps


def test_noise_has_no_steps():
    assert [seed for seed in range(100) if change_points(noisy(1, 1, seed=seed))] == []


@pytest.mark.parametrize("values", [[1, 0], [1, float("nan")], [[1, 2]]])
def test_a_series_must_be_of_positive_numbers(values):
    with pytest.raises(ValueError, match="positive"):
        change_points(values)


@pytest.mark.parametrize(
    ("causes", "right"), [(0, {"no_change"}), (1, {"culprit", "range"}), (2, {"culprit", "range"})]
)
def test_simulated_hunts(causes, right):
    assert set(simulate(40, causes, seed=0)[0]) == right


def test_a_culprit_among_broken_commits_gives_the_tightest_range():
    progress, _ = hunt(History(32, [17], broken=set(range(12, 21))), Random(0))
    assert [(cause.good, cause.bad) for cause in progress.causes] == [(11, 21)]


def test_a_fault_that_will_not_show_again_blames_no_commit():
    symptom, answers = Symptom("finding", "race", "A race"), {}
    while question := (progress := progress_of(8, [symptom], answers)).question:
        answers[question] = {"race": Reading(question.head >= 5 and question.purpose != "confirm")}
    assert (progress.status, progress.causes) == ("inconclusive", [])


@pytest.mark.needs("g++")
def test_a_local_hunt_names_an_over_read_and_goes_on_after_a_kill(repo):
    good = repo.commit_native(GUARDED)
    repo.commit_native("not C++")
    repo.commit_native(GUARDED)
    culprit = repo.commit_native(OVER_READING)
    repo.commit_native(f"// Moved down\n{OVER_READING}")
    arguments = ("hunt", good, "main", "--repo", repo.path, "--case", "length/1/float32>float32")
    with subprocess.Popen(
        command(*arguments), cwd=ROOT, stderr=subprocess.PIPE, text=True
    ) as first:
        assert any(line.startswith("Probe 4") for line in first.stderr)
        os.kill(first.pid, signal.SIGKILL)
    result = copyhunt_json(*arguments, status=1)
    assert (result["id"], result["status"], result["commits"]) == (1, "culprit", [culprit])
    assert [probe["purpose"] for probe in result["probes"]].count("survey") == 2


@pytest.mark.slow
def test_a_hunt_has_no_doubt_about_checks_that_its_fault_or_its_options_left_out(repo):
    good = repo.commit(python=CORRECT, config=CONFIG)
    innocent = repo.commit()
    culprit = repo.commit(python="def foreach_copy(dsts, srcs):\n    pass\n")
    options = ("--repo", repo.path, "--case", "length/1/float32>float32", "--rounds", "0")
    hunt = copyhunt_json("hunt", good, "main", *options, status=1)
    assert (hunt["commits"], hunt["reason"]) == ([culprit], None)
    hunt = copyhunt_json("hunt", good, innocent, *options, "--check", "values")
    assert hunt["status"] == "no_change"


@pytest.mark.needs("g++")
@pytest.mark.alone
def test_a_local_hunt_names_a_slowdown_or_nothing(repo):
    slow = f"import time{CORRECT}    time.sleep(SECONDS)\nSECONDS = "
    good = repo.commit(python=slow + "0.004", config=CONFIG)
    same, culprit = repo.commit(), repo.commit(python=slow + "0.02")
    repo.commit()
    options = ("--repo", repo.path, "--case", "time/small/float32>float32")
    assert copyhunt_json("hunt", good, "main", *options, status=1)["commits"] == [culprit]
    assert copyhunt_json("hunt", good, same, *options)["status"] == "no_change"
    assert "must be an ancestor" in copyhunt("hunt", "main", good, *options).stderr


def test_a_doubt_names_its_symptom_as_people_know_it():
    symptoms = [slowdown("time/few", "device", None)]
    question = progress_of(4, symptoms, {}).question
    assert progress_of(4, symptoms, {question: {}}).doubts == [
        "the two ends gave no clear answer on time/few (device time)"
    ]


def test_a_fault_that_the_good_end_had_is_not_taken_for_a_new_one_like_it():
    old, new = finding("old"), finding("new")
    checks = (Check("values", "clean"), Check("memcheck", "faults"))
    report = Report("a" * 40, "smoke", 0, H100, checks=checks, findings=(old,), cases=CHECKED)
    report, symptom = as_a_runner_sends(report), symptom_of(new)
    assert read_faults([symptom], report)["new"].shown
    assert not read_faults([symptom], report, {"old"})["new"].shown


@pytest.mark.slow
def test_a_copy_of_a_known_faults_line_has_its_own_culprit(repo):
    def source(*functions, calls):
        bodies = "".join(OVER_READING.replace("void copy", f"void {name}") for name in functions)
        heading = 'extern "C" void copy(float* dst, const float* src, int count)'
        return f"{bodies}{heading} {{ {calls} }}\n"

    only_old = "old(dst, src, count);"
    good = repo.commit_native(source("old", calls=only_old))
    repo.commit_native(source("added", "old", calls=only_old))
    repo.commit()
    culprit = repo.commit_native(
        source("added", "old", calls=f"added(dst, src, count); {only_old}")
    )
    repo.commit()
    options = ("--suite", "smoke", "--case", "length/*/float32>float32")
    assert repo.ask("hunt", good, "main", *options, status=1)["commits"] == [culprit]
