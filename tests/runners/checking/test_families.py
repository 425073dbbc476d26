"""A member of a family is clean only on its own evidence."""

import pytest

from copyhunt.analysis.evidence import with_coverage
from copyhunt.model.case import OperatorCase
from copyhunt.model.report import HOST, Check, Report
from copyhunt.runners.checking.families import by_member

NAMES = ("a/1", "a/2", "b/1", "b/2")
CASES = [OperatorCase(name, name[0], ()) for name in NAMES]


def outcomes(ran=NAMES, unsupported=(), **passed):
    passed = dict.fromkeys(("values", "memcheck", "racecheck"), ran) | passed
    report = Report(
        "2",
        "quick",
        0,
        HOST,
        checks=tuple(Check(name, "clean") for name in passed),
        cases=ran,
        unsupported=dict.fromkeys(unsupported, "refused"),
    )
    return [each.outcome for each in by_member(with_coverage(report, passed, {}), CASES).operators]


@pytest.mark.parametrize(
    ("evidence", "outcome_of_b"),
    [
        ({}, "clean"),
        ({"racecheck": ("a/1", "b/1")}, "clean"),
        ({"ran": NAMES[:3], "unsupported": ["b/2"]}, "clean"),
        ({"racecheck": ("a/1",)}, "not_checked"),
        ({"memcheck": NAMES[:3]}, "not_checked"),
        ({"ran": NAMES[:3]}, "not_checked"),
        ({"ran": NAMES[:2], "unsupported": NAMES[2:]}, "not_checked"),
    ],
)
def test_the_others_cases_do_not_make_a_member_clean(evidence, outcome_of_b):
    assert outcomes(**evidence) == ["clean", outcome_of_b]
