"""Decides which cases of two alternating revisions are worth further rounds.

Stopping never gives a verdict: a time that is left stays `inconclusive`. So these rules cannot add
false alarms, and only have to make sure that no slowdown that matters is left behind.
"""

from dataclasses import replace

from copyhunt.analysis.timing_verdicts import compare_stats
from copyhunt.analysis.timings import (
    CaseComparison,
    Summary,
    compare_cases,
    is_slower,
    threshold_for,
)
from copyhunt.model.job import Against
from copyhunt.model.report import Metric, Thresholds

# A wrong turn in a bisection is caught later, so it needs less certainty than a verdict.
_SPLIT_CONFIDENCE = 0.95
_RULED_OUT_CONFIDENCE = 0.99  # so a slowdown as large as the threshold is left 1 time in 200


def cases_worth_more_rounds(
    base: list[Summary],
    head: list[Summary],
    against: Against,
    thresholds: Thresholds,
    *,
    on_host: bool,
) -> set[str]:
    def compared(old: list[Summary], new: list[Summary]) -> list[CaseComparison]:
        return compare_cases(old, new, thresholds, on_host=on_host, sequential=True)

    cases = compared(base, head)
    # What twice the rounds would show, if they came out like these.
    foreseen = {case.case: case for case in compared(_doubled(base), _doubled(head))}
    is_worse = any(case.is_slower for case in cases)

    def is_open(case: CaseComparison, metric: Metric) -> bool:
        result, threshold = case.results[metric], threshold_for(thresholds, metric, on_host=on_host)
        if against.split:
            low, high = _interval(case, metric, _SPLIT_CONFIDENCE)
            return low <= against.split <= high
        if against.metrics:
            return is_slower(result, threshold) is None
        if result.verdict != "inconclusive":
            return False
        # A slower case is settled, but its device time says whether the GPU is to blame.
        if case.is_slower and metric == "call":
            return False
        outlook = foreseen[case.case].results[metric].verdict
        if is_worse:  # which nothing can change, but a second slowdown is still news
            return outlook == "slower" or result.ratio > 1 + threshold
        may_be_slower = _interval(case, metric, _RULED_OUT_CONFIDENCE)[1] > 1 + threshold
        return may_be_slower or outlook != "inconclusive"

    return {
        case.case
        for case in cases
        if any(is_open(case, m) for m in case.results if m in (against.metrics or case.results))
    }


def _interval(case: CaseComparison, metric: Metric, confidence: float) -> tuple[float, float]:
    return compare_stats(case.base.stats[metric], case.head.stats[metric], 1, confidence).interval


def _doubled(summaries: list[Summary]) -> list[Summary]:
    return [
        replace(
            each,
            call=replace(each.call, rounds=2 * each.call.rounds),
            device=each.device and replace(each.device, rounds=2 * each.device.rounds),
        )
        for each in summaries
    ]
