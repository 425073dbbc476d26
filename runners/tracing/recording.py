"""Traces the base and the head, and explains each slowdown that their rounds have confirmed."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from copyhunt.analysis.explaining.explanations import codes_to_read, explain, not_traced
from copyhunt.analysis.timings import CaseComparison, compare_cases, summarize
from copyhunt.model.explanation import Explanation
from copyhunt.model.report import Metric, Report
from copyhunt.model.trace import Recording, Scope, Slowdown
from copyhunt.runners.errors import BuildError, UnavailableError
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.progress import Progress
from copyhunt.runners.tracer.cubins import disassemble
from copyhunt.runners.tracer.tools import find_disassemblers, limits_of
from copyhunt.runners.tracing.counting import with_counters
from copyhunt.runners.tracing.replays import Replay, replays_of
from copyhunt.runners.workspace.workspace import Workspace

log = logging.getLogger(__name__)

_STAGE = "explaining"
_MOST_CASES = 5  # of each operator
_SECONDS = 10  # after these, no further operator or command is begun


def explain_slowdowns(
    base: Workspace, head: Workspace, report: Report, progress: Progress
) -> tuple[Explanation, ...]:
    """For the head's report, the worst first. Whatever fails in here costs only an explanation."""
    if not (slower := _slower_cases(report)):
        return ()
    progress(_STAGE, 0, 1)
    deadline = time.monotonic() + _SECONDS
    explanations: list[Explanation] = []
    try:
        for sides, cases in by_replay(base, head, slower):
            slowdowns = slowdowns_in(cases, sides[0].scope)
            try:
                with ExitStack() as held:
                    explanations += map(explain, record(sides, slowdowns, held))
            except (BuildError, UnavailableError) as error:
                explanations.append(not_traced([case.case for case in cases], str(error)))
            if time.monotonic() > deadline:
                break
    except CancelledError:
        raise
    except Exception as error:
        log.exception("explaining a slowdown failed")
        explanations.append(not_traced([slower[0].case], f"{type(error).__name__}: {error}"))
    progress(_STAGE, 1, 1)
    return tuple(explanations)


def by_replay(
    base: Workspace, head: Workspace, cases: list[CaseComparison]
) -> Iterator[tuple[tuple[Replay, Replay], list[CaseComparison]]]:
    """The cases of each operator or command, with both of its sides."""
    before, after = replays_of(base), replays_of(head)
    while cases:
        old, new = (next(r for r in side if r.has(cases[0].case)) for side in (before, after))
        shared = [case for case in cases if old.has(case.case) and new.has(case.case)]
        yield (old, new), shared
        cases = [case for case in cases if case not in shared]


def slowdowns_in(cases: list[CaseComparison], scope: Scope) -> list[Slowdown]:
    if scope == "command":
        # The kernels of its mildest slowdown must still stand out.
        ratio = min(case.result.ratio for case in cases)
        return [Slowdown(tuple(case.case for case in cases), scope, "device", ratio)]
    slowdowns = []
    for case in cases[:_MOST_CASES]:
        added = {m: case.head.stats[m].typical - case.base.stats[m].typical for m in case.results}
        slower = [metric for metric, result in case.results.items() if result.verdict == "slower"]
        metric: Metric = max(slower, key=added.__getitem__, default="device")
        ratio = case.results[metric].ratio
        slowdowns.append(Slowdown((case.case,), scope, metric, ratio, added[metric]))
    return slowdowns


def record(
    sides: tuple[Replay, Replay], slowdowns: Sequence[Slowdown], held: ExitStack
) -> list[Recording]:
    """Raises UnavailableError or BuildError if a side cannot be traced.

    The tracer's files stay for as long as `held` does.
    """
    cases = [slowdown.cases[0] for slowdown in slowdowns]
    for side in sides:
        side.start(held)
    for side in sides:
        side.wait_until_idle()
    before, after = (side.trace(cases) for side in sides)
    limits = limits_of(sides[0].workspace.device)
    recordings = [Recording(*each, limits) for each in zip(slowdowns, before, after, strict=True)]
    return [_with_listings(each, sides) for each in with_counters(recordings, sides)]


def _slower_cases(report: Report) -> list[CaseComparison]:
    if report.baseline is None:
        return []
    sides = summarize(report.baseline.timings), summarize(report.timings)
    cases = compare_cases(*sides, report.thresholds, on_host=False, sequential=True)
    return [case for case in cases if case.is_slower]


def _with_listings(recording: Recording, sides: Sequence[Replay]) -> Recording:
    wanted, listings = codes_to_read(recording), {}
    try:
        for side in sides:
            workspace = side.workspace
            for code in (code for records in side.records for code in records.codes):
                if code.digest in wanted and code.digest not in listings:
                    programs = find_disassemblers(workspace.tool_pythons)
                    listings[code.digest] = tuple(disassemble(code, programs, workspace.sources))
    except UnavailableError as error:
        return replace(recording, why_no_listings=str(error))
    return replace(recording, listings=listings)
