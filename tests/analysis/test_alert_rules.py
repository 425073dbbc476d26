"""The rules of alerts, on snapshots made by hand: no server, no store and no git."""

from copy import deepcopy
from dataclasses import replace

import pytest

from benchmarks.made_up_reports import as_a_runner_sends
from copyhunt.analysis.alerts.fault_review import FaultSnapshot, review_faults
from copyhunt.analysis.alerts.gap_review import GapSnapshot, review_gaps
from copyhunt.analysis.alerts.hunt_review import Culprit, HuntSnapshot, review_hunt
from copyhunt.analysis.alerts.snapshot import Place, RunFacts, WaiverFacts
from copyhunt.analysis.alerts.speed_review import SpeedSnapshot, review_speed
from copyhunt.analysis.alerts.suspicions import EarlierHunt, EarlierHunts, HuntFindings
from copyhunt.analysis.fingerprints import digest_of_lines
from copyhunt.analysis.reports import Terms, compare_reports, cover_of
from copyhunt.analysis.series import Point
from copyhunt.analysis.symptoms import Reading, slowdown
from copyhunt.analysis.timing_verdicts import RoundStats
from copyhunt.analysis.timings import Summary
from copyhunt.analysis.waivers import Cover, Waiver
from copyhunt.model.report import Check, Excerpt, Frame, Report
from copyhunt.model.summaries import CaseSummary, ResultSummary
from tests.world import CHECKED, H100, finding

MAIN = Place(1, "main", H100.label)
CHECKS = (Check("values", "clean"), Check("memcheck", "clean"))


def run(depth, *findings, **fields):
    commit = f"commit{depth}"
    report = Report(commit, "quick", 0, H100, checks=CHECKS, findings=findings, cases=CHECKED)
    report = as_a_runner_sends(replace(report, **fields))
    return RunFacts(depth, commit, depth, "quick", lambda: report)


def line_between(good, bad):
    return [f"commit{depth}" for depth in range(good.depth, bad.depth + 1)]


def faults(*runs, alerts=(), **fields):
    """The review of the last of these runs."""
    history = [[each] for each in reversed(runs)]
    return review_faults(FaultSnapshot(MAIN, runs[-1], history, alerts, line_between, **fields))


def stored(changes, **fields):
    [alert] = changes.raised
    return replace(alert, id=1, hunt=1, **fields)


def test_a_fault_is_raised_with_a_hunt_then_left_alone_and_then_closed():
    runs = [run(1), run(4, finding("a")), run(5, finding("a")), run(6)]
    raised = faults(*runs[:2])
    [hunt] = raised.hunts
    assert raised.raised[0].hunt is hunt
    assert hunt.commits == ["commit1", "commit2", "commit3", "commit4"]
    alert = stored(raised)
    untouched = deepcopy(vars(alert))
    assert not faults(*runs[:3], alerts=[alert])
    assert faults(*runs, alerts=[alert]).updated == {1: {"state": "fixed"}}
    assert vars(alert) == untouched


def test_a_branch_whose_line_has_no_earlier_run_is_hunted_from_the_one_beside_it():
    assert faults(run(4, finding("a"))).hunts == []
    aside = run(2)
    [hunt] = faults(run(4, finding("a")), run_off_the_line=lambda: aside).hunts
    assert hunt.good is aside


KNOWN, OTHER = "x = src[i];", "y = src[i + 1];"


def over_read(depth, name, function, text, lines):
    """A run whose one finding is at that text, in a file that has these lines."""
    place = {"file": "k.cu", "line": 3, "stack": (Frame("k.cu", 3, function),)}
    found = replace(finding(name), **place, source=Excerpt(3, (text,)))
    return run(depth, found, line_digests={"k.cu": digest_of_lines(lines)})


@pytest.mark.parametrize(
    ("name", "function", "text", "lines", "is_new"),
    [
        ("b", "copy", OTHER, [OTHER], False),  # reworded
        ("b", "renamed", KNOWN, [KNOWN], False),
        ("b", "prefetch", OTHER, [OTHER, KNOWN], True),
        ("b", "copy", OTHER, [OTHER, KNOWN], True),
        ("a", "prefetch", KNOWN, [KNOWN, KNOWN], True),  # a copy, which takes its fingerprint
        ("b", "prefetch", OTHER, [OTHER], True),  # the known one is mended
    ],
)
def test_a_false_alarm_covers_only_its_own_line(name, function, text, lines, is_new):
    known = over_read(1, "a", "copy", KNOWN, [KNOWN])
    alert = stored(faults(known), state="false_alarm")
    head = over_read(2, name, function, text, lines)
    night = faults(known, head, alerts=[alert], suppressions={1: alert.footprint})
    gate = compare_reports(known.read_report(), head.read_report(), Terms((), (alert.footprint,)))
    assert (bool(night.raised), gate.verdict == "worse") == (is_new, is_new)


def with_result(depth, value):
    result = ResultSummary("result", "float32[4]", "", (value,), 1, 1e-6)
    return run(depth, summaries=(CaseSummary(CHECKED[0], "cast", "inputs", (result,)),))


def test_waived_values_raise_no_alert_and_other_values_do():
    base, waived, other = with_result(1, 1.0), with_result(2, 2.0), with_result(2, 3.0)
    cover = cover_of(compare_reports(base.read_report(), waived.read_report()))
    terms = Terms(waivers=(Waiver("someone", cover=cover),))
    for head, alerts, verdict in ((waived, 0, "passed"), (other, 1, "worse")):
        assert len(faults(base, head, waivers=[WaiverFacts(1, cover)]).raised) == alerts
        assert compare_reports(base.read_report(), head.read_report(), terms).verdict == verdict


@pytest.mark.parametrize("kind", ["illegal_access", "race", "crash", "wrong_value"])
def test_nothing_waives_a_fault_that_the_heads_own_checks_find(kind):
    reports = run(1).read_report(), run(2, replace(finding("a"), kind=kind)).read_report()
    assert not cover_of(compare_reports(*reports))
    assert compare_reports(*reports, Terms(waivers=(Waiver("x", globs=("*",)),))).verdict == "worse"


def test_a_gap_is_raised_once_and_closed_by_a_checked_run():
    unchecked = run(1, checks=(CHECKS[0], Check("memcheck", "not_checked", "no sanitizer")))
    alert = stored(review_gaps(GapSnapshot(MAIN, unchecked, [])))
    assert alert.title == "quick could not be checked: memcheck: no sanitizer"
    assert not review_gaps(GapSnapshot(MAIN, unchecked, [alert], [alert]))
    assert review_gaps(GapSnapshot(MAIN, run(2), [alert], [alert])).updated == {
        1: {"state": "fixed"}
    }
    assert not review_gaps(GapSnapshot(MAIN, run(0), [alert], answerable=[]))


def test_a_step_is_suspected_unless_a_hunt_has_covered_it():
    def point(depth, seconds):
        stats = RoundStats.of_medians([seconds, seconds * 1.001, seconds * 0.999])
        return Point(run(depth), Summary("time/one", "d", stats))

    series = [point(1, 1), point(2, 1), point(3, 2)]
    found = HuntFindings(["commit2", "commit3"], frozenset({"call:time/one"}), frozenset())
    for earlier, hunts in (([], 1), ([EarlierHunt(2, 3, False, lambda: found)], 0)):
        changes = review_speed(
            SpeedSnapshot(MAIN, {3}, [series], EarlierHunts(earlier), line_between)
        )
        assert (len(changes.hunts), changes.raised) == (hunts, [])


def test_a_confirmed_slowdown_waits_for_its_culprit_only_if_it_may_have_been_waived():
    symptom = slowdown("time/one", "device", None)
    confirmed = {symptom.key: Reading(True, 1.05, threshold=0.03)}
    hunt = HuntSnapshot(7, MAIN, True, ["a", "b"], [symptom], confirmed, 9, [])
    assert stored(review_hunt(hunt)).title == "time/one is 5.0% slower"
    waiver = WaiverFacts(3, Cover({"time/one": {"device": 1.05}}), frozenset({"b"}))
    waived = replace(hunt, waivers=[waiver])
    assert not review_hunt(waived)
    for commit, spent in (("b", {3: 7}), ("a", {})):
        culprit = Culprit(frozenset({symptom.key}), frozenset({commit}))
        changes = review_hunt(replace(waived, is_running=False, culprits=[culprit]))
        assert (changes.spent_waivers, bool(changes.raised)) == (spent, not spent)
