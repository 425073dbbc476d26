"""Bandwidth against size, for a run, its peers and the limit that a memcpy sets."""

from bisect import bisect
from math import log10
from typing import Any

from copyhunt.analysis.timings import Summary
from copyhunt.dashboards.figures.style import MUTED, Figure, axis, figure, label, series_style
from copyhunt.dashboards.links import history_links
from copyhunt.service.store.models import Run
from copyhunt.wording import byte_size, duration


def bandwidth_figure(
    run: Run, summaries: list[Summary], peers: dict[Run, list[Summary]]
) -> Figure | None:
    if not any(summary.bandwidth for summary in summaries):
        return None
    limits = sorted(
        (s.bytes_moved, s.bytes_moved / s.memcpy_seconds)
        for s in summaries
        if s.memcpy_seconds and s.bandwidth
    )
    limit = {
        "type": "scatter",
        "name": "memcpy limit",
        "x": [size for size, _ in limits],
        "y": [rate / 1e9 for _, rate in limits],
        "text": [f"memcpy at {byte_size(size)}: {byte_size(rate)}/s" for size, rate in limits],
        "hoverinfo": "text",
        "mode": "lines+markers",
        "line": {"color": MUTED, "width": 1, "dash": "dot"},
        "marker": {"symbol": "line-ew", "size": 16, "line": {"color": MUTED, "width": 2}},
    }
    subjects = [_points(n, *each) for n, each in enumerate({run: summaries, **peers}.items())]
    ticks = _round_sizes([summary.bytes_moved for summary in summaries if summary.bandwidth])
    reach = [log10(ticks[0]) - 0.1, log10(ticks[-1]) + 0.1]
    sizes = {"tickvals": ticks, "ticktext": list(map(byte_size, ticks)), "range": reach}
    return figure(
        [*subjects, limit],
        380,
        showlegend=True,
        xaxis=axis("Bytes read and written", type="log", **sizes),
        yaxis=axis("GB/s", rangemode="tozero", tickformat=",~r"),
    )


def _round_sizes(sizes: list[int]) -> list[int]:
    """Those that enclose the sizes, and those between."""
    low, high = min(sizes), max(sizes)
    steps = (1, 2, 5) if high < 30 * low else (1,)
    ticks = [step * 10**power for power in range(20) for step in steps]
    return ticks[bisect(ticks, low) - 1 : bisect(ticks, high) + 1]


def _points(number: int, run: Run, summaries: list[Summary]) -> dict[str, Any]:
    project, (colour, symbol) = run.revision.project, series_style(number)
    sized = [summary for summary in summaries if summary.bandwidth]
    name = f"{project.subject} {run.revision.name}" if number else "this run"
    history_link = history_links(run)
    return {
        "type": "scatter",
        "name": label(name),
        "x": [summary.bytes_moved for summary in sized],
        "y": [(summary.bandwidth or 0) / 1e9 for summary in sized],
        "cliponaxis": False,
        "text": [
            f"{label(s.case)}<br>{byte_size(s.bandwidth or 0)}/s, {duration(s.primary.typical)}"
            for s in sized
        ],
        "customdata": [{"link": history_link(summary.case)} for summary in sized],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {
            "color": colour,
            "symbol": f"{symbol}-open" if number else symbol,
            "size": 9,
            "line": {"width": 1.5 if number else 0},
        },
    }
