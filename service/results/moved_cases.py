"""Finds the cases that moved between two runs, without reading a row for each case."""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from copyhunt.analysis.timing_verdicts import least_change
from copyhunt.analysis.timings import Summary, threshold_for
from copyhunt.model.report import Report
from copyhunt.service.store.models import LevelSet, Run
from copyhunt.service.store.packing import STATS_BYTES, unpack_stats

_MEANS, _DEVICE_ROUNDS = [1, 5], 4  # their places among a case's doubles


class Moved(NamedTuple):
    """Nameless. If no case moved, the first stands for them all."""

    sides: tuple[list[Summary], list[Summary]]
    verdict_count: int  # that a comparison of every case would give


def level_set(run: Run, rows: list[dict[str, Any]]) -> LevelSet:
    cases = sorted((row["case"], row["digest"], row["levels"]) for row in rows)
    names = "\0".join(f"{case}\0{digest}" for case, digest, _ in cases)
    return LevelSet(
        run_id=run.id,
        cases=hashlib.sha256(names.encode()).hexdigest()[:16],
        levels=b"".join(levels.ljust(STATS_BYTES, b"\0") for _, _, levels in cases),
    )


def moved_cases(base: LevelSet | None, head: LevelSet | None, report: Report) -> Moved | None:
    """None unless the two timed just the same cases. `report` is the base's, for its thresholds."""
    if not (base and head and base.cases and base.cases == head.cases):
        return None
    before, after = (np.frombuffer(s.levels, "<f8").reshape(-1, 8) for s in (base, head))
    least_changes = [
        least_change(threshold_for(report.thresholds, metric, on_host=report.target.is_host))
        for metric in ("call", "device")
    ]
    has_moved = (abs(after - before)[:, _MEANS] > least_changes).any(axis=1)
    moved = np.flatnonzero(has_moved).tolist() or [0]

    def summaries(levels: bytes) -> list[Summary]:
        packed = ((k, levels[k * STATS_BYTES : (k + 1) * STATS_BYTES]) for k in moved)
        return [Summary(str(k), "", *unpack_stats(each)) for k, each in packed]

    verdict_count = len(after) + int(np.count_nonzero(after[:, _DEVICE_ROUNDS]))
    return Moved((summaries(base.levels), summaries(head.levels)), verdict_count)
