from math import log

import pytest

from copyhunt.analysis.stopping import cases_worth_more_rounds
from copyhunt.analysis.timing_verdicts import RoundStats
from copyhunt.analysis.timings import Summary
from copyhunt.model.job import Against
from copyhunt.model.report import Thresholds

STEADY, NOISY = 0.001, 0.25
GATE = Against("base")


def goes_on(rounds=6, against=GATE, **cases):
    """Each case is its device ratio and spread, and then its call's."""

    def side(is_head):
        def stats(ratio, spread):
            return RoundStats(rounds, log(ratio) * is_head, spread**2, ratio**is_head)

        return [Summary(name, "", stats(*c[2:]), stats(*c[:2])) for name, c in cases.items()]

    return cases_worth_more_rounds(side(False), side(True), against, Thresholds(), on_host=False)


def test_noisy_call_times_do_not_hold_up_a_comparison_that_is_already_worse():
    assert goes_on(slow=(2, STEADY, 1.3, NOISY), other=(1, STEADY, 1.05, NOISY)) == set()


def test_a_second_slowdown_is_still_pursued():
    assert goes_on(slow=(2, STEADY, 2, STEADY), other=(1, STEADY, 1.4, NOISY)) == {"other"}


@pytest.mark.parametrize(("rounds", "ratio"), [(6, 1), (32, 1.1), (6, 1.25)])
def test_a_slowdown_that_could_fail_the_gate_is_never_left(rounds, ratio):
    assert goes_on(rounds, a=(1, STEADY, ratio, NOISY)) == {"a"}


def test_it_stops_once_a_slowdown_is_ruled_out_and_no_verdict_is_near():
    assert goes_on(14, a=(1, STEADY, 0.88, NOISY)) == set()


def test_it_goes_on_for_a_verdict_that_is_near():
    assert goes_on(4, a=(1, 0.007, 1, STEADY)) == {"a"}


def test_a_probe_minds_only_its_own_metric():
    probe = Against("base", ("device",))
    assert goes_on(against=probe, a=(1, STEADY, 1.25, NOISY)) == set()
