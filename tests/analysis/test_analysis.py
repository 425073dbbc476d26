from collections import Counter
from dataclasses import replace
from math import inf

import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.verdicts import CHANGES, FORKED, FRESH, count_verdicts
from copyhunt.analysis import compare
from copyhunt.analysis.reports import compare_reports
from copyhunt.model.report import HOST, Check, Report, Target, Timing

H100 = Target("NVIDIA H100", "sm_90", "sm_90")
PASSED = (Check("values", "clean"), Check("memcheck", "clean"))


@pytest.mark.parametrize("recorded", [FORKED, FRESH], ids=["forked", "fresh"])
def test_identical_code_on_a_real_gpu_is_almost_never_called_different(recorded):
    counts = sum((count_verdicts(parents, 1, 500) for parents in recorded.values()), Counter())
    assert (counts["slower"] + counts["faster"]) / counts.total() <= 0.002


@pytest.mark.parametrize(("series", "factor"), CHANGES.items())
@pytest.mark.parametrize("recorded", [FORKED, FRESH], ids=["forked", "fresh"])
def test_a_real_change_is_found(recorded, series, factor):
    assert count_verdicts(recorded[series], factor, 400)["slower"] >= 380
    assert count_verdicts(recorded[series], 1 / factor, 400)["faster"] >= 380


def test_same_means_that_a_change_is_ruled_out():
    quiet, noisy = ([[1 + spread * k] for k in range(8)] for spread in (1e-4, 0.05))
    assert (compare(quiet, quiet).verdict, compare(noisy, noisy).verdict) == (
        "same",
        "inconclusive",
    )


def test_one_round_decides_nothing_however_many_samples_it_has():
    result = compare([[1.0] * 1000], [[2.0] * 1000])
    assert (result.verdict, result.ratio, result.interval) == ("inconclusive", 2, (0, inf))


@pytest.mark.parametrize("rounds", [[], [[]], [[0.0]], [[float("nan")]]])
def test_bad_times_are_refused(rounds):
    with pytest.raises(ValueError, match="head"):
        compare([[1.0]], rounds)


def report(target=H100, checks=PASSED, **fields):
    return as_a_runner_sends(Report("revision", "quick", 0, target, checks=checks, **fields))


def test_a_report_is_clean_only_with_values_and_bounds_checked():
    gaps = [(), PASSED[:1], PASSED[1:], (*PASSED, Check("racecheck", "not_checked", "why"))]
    assert [report(checks=checks).outcome for checks in gaps] == ["not_checked"] * 4
    assert report().outcome == "clean"


def test_targets_are_never_mixed():
    for other in (HOST, Target("NVIDIA H100", "sm_90", "sm_70")):
        with pytest.raises(ValueError, match="different targets"):
            compare_reports(report(), report(other))


def test_timings_of_a_case_that_changed_are_not_compared():
    def timed(digest, seconds):
        rounds = ((seconds,), (seconds * 1.001,), (seconds * 1.002,))
        return report(timings=(Timing("time/a", digest, 8, call=((1.0,),) * 3, device=rounds),))

    [case] = compare_reports(timed("x", 1), timed("x", 2)).cases
    assert (case.result.verdict, case.call.verdict) == ("slower", "same")
    assert compare_reports(timed("x", 1), timed("y", 2)).cases == []


def test_support_lost_since_a_distant_base_is_new():
    [finding] = compare_reports(
        report(cases=("a", "b")), report(unsupported={"b": "no", "c": "no"})
    ).findings.new
    assert finding.cases == ("b",)


def test_a_new_driver_or_harness_blames_no_commit():
    def timed(seconds, driver):
        rounds = ((seconds,), (seconds * 1.001,), (seconds * 1.002,))
        timing = Timing("time/a", "x", 8, rounds, rounds)
        return report(timings=(timing,), environment={"driver_version": driver})

    result = compare_reports(timed(1, "570"), timed(2, "580"))
    assert (result.verdict, result.cases[0].result.verdict) == ("not_checked", "inconclusive")
    assert result.changed_tools == {"driver_version": ("570", "580")}
    assert compare_reports(timed(1, "570"), timed(2, "570")).verdict == "worse"
    assert compare_reports(timed(1, "570"), replace(timed(2, "570"), harness=2)).cases == []


def test_a_falling_rate_is_worse():
    def rated(rate):
        rounds = ((rate,), (rate * 1.001,), (rate * 1.002,))
        return report(timings=(Timing("a", "x", 0, rounds, unit="B/s", higher_is_better=True),))

    [case] = compare_reports(rated(10), rated(5)).cases
    assert (case.result.verdict, round(case.result.ratio, 6)) == ("slower", 2)
