"""The rules of docs/verdicts.md, on generated pairs of reports."""

from dataclasses import dataclass, field, replace

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from copyhunt.analysis.evidence import evidence_of, with_coverage
from copyhunt.analysis.faults import followed, footprints_in, suppressed_cases
from copyhunt.analysis.reports import Terms, compare_reports
from copyhunt.analysis.timings import result_digest
from copyhunt.model.positions import names_at, positions_of
from copyhunt.model.report import (
    HOST,
    MAX_LISTED_CASES,
    Baseline,
    Check,
    Coverage,
    Finding,
    Frame,
    Report,
    Thresholds,
    Timing,
)
from copyhunt.service.results.reports import received

CASES = [f"case/{number}" for number in range(5)]
CHECKS = ("values", "asan", "racecheck")
KINDS = {"values": "wrong_value", "asan": "illegal_access", "racecheck": "race"}


@dataclass(frozen=True)
class Sketch:
    """A report in the making. An outcome is "passed", or else a fault's name."""

    outcomes: dict = field(default_factory=dict)  # by check and case
    seconds: dict = field(default_factory=dict)  # by case
    unfinished: frozenset = frozenset()
    has_coverage: bool = True

    def report(self, **fields):
        passed, shown = {}, {}
        for (check, case), outcome in self.outcomes.items():
            if outcome == "passed":
                passed.setdefault(check, []).append(case)
            else:
                shown.setdefault(f"{check} {outcome}", {}).setdefault(check, []).append(case)
        findings = tuple(
            Finding(KINDS[check], key, fingerprint=key, detector=check, cases=tuple(cases[:200]))
            for key, by_check in shown.items()
            for check, cases in by_check.items()
        )
        checks = tuple(
            self._check(name, findings)
            for name in CHECKS
            if name in self.unfinished or any(check == name for check, _ in self.outcomes)
        )
        report = Report(
            "revision",
            "quick",
            0,
            HOST,
            checks=checks,
            findings=findings,
            cases=tuple(dict.fromkeys(case for _, case in self.outcomes)),
            timings=tuple(timing(case, seconds) for case, seconds in self.seconds.items()),
        )
        report = replace(report, **fields)
        return with_coverage(report, passed, shown) if self.has_coverage else received(report)

    def _check(self, name, findings):
        reason = "it was killed" if name in self.unfinished else None
        has_faults = any(finding.detector == name for finding in findings)
        return Check(name, "faults" if has_faults else "not_checked" if reason else "clean", reason)

    def with_outcomes(self, check, **outcomes):
        changed = {(check, f"case/{name[1:]}"): outcome for name, outcome in outcomes.items()}
        merged = self.outcomes | changed
        return replace(self, outcomes={key: value for key, value in merged.items() if value})


def timing(case, value, unit="s", higher_is_better=False, scatter=0.001):
    rounds = tuple((value * (1 + scatter * k),) for k in range(4))
    digest = result_digest(unit, higher_is_better)
    return Timing(case, digest, 0, rounds, unit=unit, higher_is_better=higher_is_better)


CLEAN = Sketch({(check, case): "passed" for check in CHECKS for case in CASES})
OUTCOMES = st.sampled_from(["passed"] * 8 + ["a", "b"])
PLACES = st.tuples(st.sampled_from(CHECKS), st.sampled_from(CASES))


@st.composite
def pairs(draw):
    """Heads that are near their bases, so that all three verdicts come up."""
    base = Sketch(
        draw(st.dictionaries(PLACES, OUTCOMES, min_size=1)),
        draw(st.dictionaries(st.sampled_from(CASES), st.just(1.0))),
        has_coverage=draw(st.booleans()),
    )
    head = replace(
        base,
        outcomes=base.outcomes | draw(st.dictionaries(PLACES, OUTCOMES, max_size=3)),
        seconds={case: draw(st.sampled_from([1.0] * 6 + [0.3, 5.0])) for case in base.seconds},
        has_coverage=True,
    )
    return base, head


def verdict(base, head, **terms):
    return compare_reports(base.report(), head.report(), Terms(**terms)).verdict


def generated(test):
    return seed(0)(settings(max_examples=600, deadline=None, database=None)(test))


@generated
@given(pairs())
def test_a_report_is_never_worse_than_itself(pair):
    for sketch in pair:
        result = compare_reports(sketch.report(), sketch.report())
        changes = result.findings
        assert result.verdict != "worse"
        assert (changes.fixed, changes.unchecked, result.dropped, result.added) == ([], [], [], [])


@generated
@given(pairs(), st.data())
def test_taking_evidence_from_the_head_never_gains_a_pass_or_a_fix(pair, data):
    base, head = pair
    taken = data.draw(st.sets(st.sampled_from(sorted(head.outcomes)), min_size=1))
    untimed = data.draw(st.sets(st.sampled_from(CASES)))
    poorer = replace(
        head,
        outcomes={key: value for key, value in head.outcomes.items() if key not in taken},
        seconds={case: value for case, value in head.seconds.items() if case not in untimed},
        unfinished=frozenset(check for check, _ in taken),
    )
    before, after = (compare_reports(base.report(), each.report()) for each in (head, poorer))
    assert after.verdict != "passed"
    assert set(after.findings.fixed) <= set(before.findings.fixed)


@generated
@given(pairs(), st.data())
def test_a_head_that_silently_looks_at_less_than_the_base_never_passes(pair, data):
    base, head = replace(pair[0], has_coverage=True), pair[1]
    taken = data.draw(st.sampled_from([*sorted(base.outcomes), *sorted(base.seconds)]))
    poorer = replace(
        head,
        outcomes={key: value for key, value in head.outcomes.items() if key != taken},
        seconds={case: value for case, value in head.seconds.items() if case != taken},
    )
    assert verdict(base, poorer) != "passed"


@generated
@given(pairs())
def test_worse_is_decided_by_case_and_cannot_be_accepted(pair):
    base, head = replace(pair[0], has_coverage=True), pair[1]
    broke = any(was == "passed" != head.outcomes[key] for key, was in base.outcomes.items())
    if broke or 5.0 in head.seconds.values():
        assert verdict(base, head) == verdict(base, head, accepted=("*",)) == "worse"
    elif set(head.outcomes.values()) == {"passed"}:
        assert verdict(base, head) == "passed"


@generated
@given(st.sets(st.integers(0, 40)))
def test_positions_name_the_same_cases_again(numbers):
    names, chosen = list(map(str, range(41))), set(map(str, numbers))
    assert names_at(positions_of(chosen, names), names) == chosen


@pytest.mark.parametrize("positions", ["5", "1-0", "0-2,1", "x", "0-99999999999"])
def test_coverage_of_cases_that_are_not_there_is_refused(positions):
    with pytest.raises(ValueError, match="ascending range"):
        replace(CLEAN.report(), coverage=Coverage(incidental=positions))


def test_a_fault_that_spreads_is_worse_past_the_cases_that_a_finding_lists():
    many = {("values", f"case/{n}"): "a" for n in range(MAX_LISTED_CASES + 50)}
    base = Sketch(many | {("values", "last"): "passed", ("values", "other"): "passed"})
    head = replace(base, outcomes=base.outcomes | {("values", "last"): "a"})
    result = compare_reports(base.report(), head.report())
    assert (result.verdict, [f.cases for f in result.findings.spread]) == ("worse", [("last",)])
    assert verdict(base, base) == "passed"


def test_a_reworded_fault_is_the_same_and_a_second_one_beside_it_is_new():
    base = CLEAN.with_outcomes("asan", c0="a", c1="a")
    reworded = CLEAN.with_outcomes("asan", c0="b", c1="b")
    changes = compare_reports(base.report(), reworded.report()).findings
    assert (changes.new, changes.fixed, len(changes.present)) == ([], [], 1)
    assert verdict(base, base.with_outcomes("asan", c1="b")) == "worse"


def test_in_a_whole_command_another_line_of_another_function_is_another_fault():
    def found_in(function):
        report = CLEAN.with_outcomes("asan", c0=function).report()
        [finding] = report.findings
        located = replace(finding, stack=(Frame("k.cu", 3, function),), file="k.cu", line=3)
        return replace(report, findings=(located,))

    assert compare_reports(found_in("scale"), found_in("shift")).verdict == "worse"


def test_a_fault_is_fixed_only_when_all_of_its_cases_pass_that_check():
    base = CLEAN.with_outcomes("asan", c0="a", c1="a")
    partly = compare_reports(base.report(), CLEAN.with_outcomes("asan", c1=None).report())
    assert (partly.verdict, partly.findings.fixed) == ("not_checked", [])
    assert partly.gaps == ["asan did not look in the head where it did in the base: case/1"]
    assert len(compare_reports(base.report(), CLEAN.report()).findings.fixed) == 1


def test_a_suppression_covers_the_cases_that_were_seen():
    seen = CLEAN.with_outcomes("asan", c0="a")
    suppressions = tuple(footprints_in(evidence_of(seen.report())))
    heads = (seen, CLEAN.with_outcomes("asan", c0="b"), seen.with_outcomes("asan", c1="a"))
    verdicts = [verdict(CLEAN, head, suppressions=suppressions) for head in heads]
    assert verdicts == ["passed", "passed", "worse"]


def test_only_the_named_gap_is_accepted():
    head = CLEAN.with_outcomes("asan", c0=None).with_outcomes("racecheck", c1=None)
    globs = [("asan",), ("case/1",), ("asan", "case/1"), ("case/[01]",)]
    verdicts = [verdict(CLEAN, head, accepted=accepted) for accepted in globs]
    assert verdicts == ["not_checked", "not_checked", "passed", "passed"]


def test_a_broken_base_can_be_accepted_but_not_a_broken_head():
    broken, terms = Sketch().report(build_error="it does not compile"), Terms(("*",))
    assert compare_reports(broken, CLEAN.report()).verdict == "not_checked"
    assert compare_reports(broken, CLEAN.report(), Terms(("build",))).verdict == "passed"
    assert compare_reports(CLEAN.report(), broken, terms).verdict == "not_checked"


def test_a_slowdown_that_is_not_confirmed_is_a_gap_by_the_threshold_of_the_base():
    base = CLEAN.report(timings=(timing("case/0", 1),))
    head = CLEAN.report(timings=(timing("case/0", 2, scatter=2),), thresholds=Thresholds(host=10))
    assert compare_reports(base, head).gaps == [
        "it looks slower, but the rounds ran out, so that is not confirmed: case/0"
    ]
    slow = CLEAN.report(timings=(timing("case/0", 3),), thresholds=Thresholds(host=10))
    assert compare_reports(base, slow).verdict == "worse"
    assert compare_reports(base, slow, Terms(must_alternate=True)).verdict == "not_checked"


def test_a_corrected_direction_keeps_the_history_but_a_gates_head_cannot_turn_it():
    def rated(value, higher_is_better, **fields):
        return CLEAN.report(timings=(timing("case/0", value, "x", higher_is_better),), **fields)

    [case] = compare_reports(rated(4, False), rated(1, True)).cases
    assert (case.result.verdict, round(case.result.ratio, 6)) == ("slower", 4)
    base = rated(4, True)
    turned = rated(1, False, baseline=Baseline(base.revision, base.timings))
    assert compare_reports(base, turned).verdict == "worse"


def test_a_command_that_fails_whole_on_both_sides_is_a_gap_beside_one_that_works():
    report = Sketch({("values", "test/unit"): "a", ("values", "test/other"): "passed"}).report()
    assert [gap.cases for gap in compare_reports(report, report).missing] == [("test/unit",)]
    suppressed = Terms(suppressions=tuple(footprints_in(evidence_of(report))))
    for terms in (Terms(("test/unit",)), suppressed):
        assert compare_reports(report, report, terms).verdict == "passed"


def test_benchmarks_that_were_not_timed_compare_nothing():
    report = Sketch({("values", "bench/io/fill"): "passed"}).report(timing_only=True)
    assert [gap.kind for gap in compare_reports(report, report).missing] == ["nothing_compared"]


def test_a_check_that_a_known_fault_stops_sooner_need_only_reach_what_passed():
    base = CLEAN.with_outcomes("asan", c0="a", c1="a")

    def verdict(**outcomes):
        head = base.with_outcomes("asan", **outcomes).report()
        stopped = [replace(c, reason="stopped", blocked=True) for c in head.checks]
        return compare_reports(base.report(), replace(head, checks=tuple(stopped))).verdict

    assert (verdict(c1=None), verdict(c2=None)) == ("passed", "not_checked")


def test_a_suppression_in_a_test_command_covers_its_later_tests():
    before = Sketch({("asan", "test/unit"): "a", ("asan", "test/unit/old"): "a"})
    after = Sketch({("asan", "test/unit"): "a", ("asan", "test/unit/new"): "a"})
    [known], [seen] = (footprints_in(evidence_of(each.report())) for each in (before, after))
    assert (
        suppressed_cases([known], [seen], Report("", "quick", 0, HOST))["asan a"] >= seen.all_cases
    )
    assert followed(known, seen, evidence_of(after.report()), grows=True).cases == seen.cases


def test_an_older_reports_failing_command_is_not_fixed_while_one_of_its_tests_fails():
    sketch = Sketch({("values", "test/unit"): "a"}, has_coverage=False)
    base = sketch.report(findings=(replace(sketch.report().findings[0], case="test/unit"),))
    for outcome, is_fixed in (("b", False), ("passed", True)):
        head = Sketch({("values", "test/unit"): "passed", ("values", "test/unit/one"): outcome})
        assert bool(compare_reports(base, head.report()).findings.fixed) == is_fixed


def test_a_head_that_does_not_build_says_why():
    broken = Sketch().report(build_error="copyhunt.toml: unknown key\nmore")
    gaps = compare_reports(CLEAN.report(), broken).gaps
    assert gaps == ["the head does not build: copyhunt.toml: unknown key"]
