"""One case in commit order: its time above, and its share of the memcpy limit below."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, exp, sqrt
from statistics import median
from typing import Any

from copyhunt.analysis.series import Point
from copyhunt.dashboards.figures.style import (
    MUTED,
    Figure,
    axis,
    figure,
    label,
    scale_of,
    series_style,
)
from copyhunt.model.report import Metric
from copyhunt.service.results.case_history import Series
from copyhunt.service.store.models import Alert, Revision, Run
from copyhunt.wording import change, direction, listed, quantity, version_changes, words

_TICKS, _PACKAGES_NAMED = 12, 5
_TOP = 0.9  # of the plots; the marks of events stand above it
_WIDE = 30  # values that differ by this factor get a logarithmic axis


@dataclass(frozen=True)
class Mark:
    alert: Alert
    revision: Revision


@dataclass(frozen=True)
class _Event:
    depth: int
    text: str
    link: str


def history_figure(every_series: list[Series], marks: list[Mark], metric: Metric) -> Figure:
    every_series = _of_one_unit(every_series)
    points = [point for series in every_series for point in series.points]
    values = [point.summary.stats_of(metric).typical for point in points]
    newest = every_series[0].points[-1].summary
    scale, unit = scale_of(median(values), newest.unit)
    has_suites = len({series.suite for series in every_series}) > 1
    has_limit = any(point.summary.memcpy_seconds for point in points)
    data: list[dict[str, Any]] = []
    for number, series in enumerate(every_series):
        name = label(f"{series.target}, {series.suite}" if has_suites else series.target)
        name += " (as it was defined before)" if series.is_superseded else ""
        data += _lines(number, name, [series.points[k] for k in series.line], metric, scale)
        if reruns := [point for point in series.points if point.run.id in series.reruns]:
            data.append(_reruns(number, reruns, metric, scale))

    names = {point.run.revision.depth: point.run.revision.short_name[:7] for point in points}
    alerts = [
        _Event(
            m.revision.depth,
            f"{label(m.alert.title)}<br>{_commit(m.revision)}",
            f"/alerts/{m.alert.id}",
        )
        for m in marks
        if min(names) <= m.revision.depth <= max(names)
    ]
    kinds = (
        ("alert", "triangle-down", "var(--bad)", alerts),
        ("step", "diamond", "var(--warn)", list(_steps(every_series, metric))),
        ("driver or toolkit changed", "square-open", MUTED, list(_tool_changes(every_series))),
        ("packages changed", "circle-open", "var(--accent)", list(_package_changes(every_series))),
    )
    shapes = []
    marked = [kind for kind in kinds if kind[3]]
    top_row = max(3, len(marked)) - 0.4
    for row, (name, symbol, colour, events) in enumerate(marked):
        data.append(_events(name, {"symbol": symbol, "color": colour, "size": 10}, events, row))
        line = {"color": colour, "width": 1, "dash": "dot"}
        upright = {
            "type": "line",
            "yref": "paper",
            "y0": 0,
            "y1": _TOP,
            "line": line,
            "layer": "below",
        }
        shapes += [upright | {"x0": event.depth, "x1": event.depth} for event in events]

    names |= {
        m.revision.depth: m.revision.short_name[:7]
        for m in marks
        if min(names) < m.revision.depth < max(names)
    }
    ticks = sorted(names)[:: -ceil(len(names) / _TICKS)]
    is_wide = min(values) > 0 and max(values) > _WIDE * min(values)
    title = f"{metric if newest.device else 'call'} time".capitalize()
    return figure(
        data,
        480 if has_limit else 360,
        showlegend=True,
        shapes=shapes,
        xaxis=axis(
            tickvals=ticks,
            ticktext=[label(names[depth]) for depth in ticks],
            anchor="y2" if has_limit else "y",
            showgrid=False,
            autotickangles=[0, 90],
        ),
        yaxis=axis(
            title if newest.unit == "s" else direction(newest.higher_is_better),
            domain=[0.34 if has_limit else 0, _TOP],
            ticksuffix=f" {unit}",
            type="log" if is_wide else "linear",
            minorloglabels="complete",
        ),
        yaxis2=axis(
            "Of memcpy",
            domain=[0, 0.26],
            tickformat=".0%",
            rangemode="tozero",
        ),
        yaxis3={
            "domain": [_TOP, 1],
            "visible": False,
            "range": [-0.6, top_row],
            "fixedrange": True,
        },
    )


def _of_one_unit(every_series: list[Series]) -> list[Series]:
    """One axis shows only those that convert to the first one's unit. The table has them all."""
    unit = every_series[0].points[-1].summary.unit
    converted = (
        replace(each, points=[Point(p.run, p.summary.in_unit(unit)) for p in each.points])
        for each in every_series
    )
    return [series for series in converted if series.points[-1].summary.unit == unit]


def _reruns(number: int, points: list[Point[Run]], metric: Metric, scale: float) -> dict[str, Any]:
    colour, symbol = series_style(number)
    return {
        "type": "scatter",
        "name": "run again later",
        "legendgroup": str(number),
        "x": [point.run.revision.depth for point in points],
        "y": [point.summary.stats_of(metric).typical * scale for point in points],
        "text": [_hover(point, metric) for point in points],
        "customdata": [_identity(point) for point in points],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {"color": colour, "symbol": f"{symbol}-open", "size": 8},
    }


def _lines(
    number: int, name: str, points: list[Point[Run]], metric: Metric, scale: float
) -> list[dict[str, Any]]:
    colour, symbol = series_style(number)
    depths = [point.run.revision.depth for point in points]
    stats = [point.summary.stats_of(metric) for point in points]
    values = [each.typical * scale for each in stats]
    spreads = [exp(min(2 * sqrt(each.variance), 5)) for each in stats]
    shared = {"type": "scatter", "legendgroup": str(number), "name": name}
    band = {
        "x": depths + depths[::-1],
        "y": [v * s for v, s in zip(values, spreads, strict=True)]
        + [v / s for v, s in zip(values, spreads, strict=True)][::-1],
        "mode": "none",
        "fill": "toself",
        "fillcolor": colour,
        "opacity": 0.18,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    line = {
        "x": depths,
        "text": [_hover(point, metric) for point in points],
        "customdata": [_identity(point) for point in points],
        "hoverinfo": "text",
        "mode": "lines+markers",
        "line": {"color": colour, "width": 1.5},
        "marker": {"color": colour, "symbol": symbol, "size": 8 if len(points) < 40 else 5},
    }
    lines = [shared | band, shared | line | {"y": values}]
    if any(shares := [point.summary.share_of_limit for point in points]):
        lines.append(shared | line | {"y": shares, "yaxis": "y2", "showlegend": False})
    return lines


def _events(name: str, marker: dict[str, Any], events: list[_Event], row: int) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": name,
        "x": [event.depth for event in events],
        "y": [row] * len(events),
        "yaxis": "y3",
        "text": [event.text for event in events],
        "customdata": [{"link": event.link} for event in events],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": marker,
    }


def _steps(every_series: list[Series], metric: Metric) -> Iterator[_Event]:
    """Its size is that of the values as drawn, so a rate that falls has a minus."""
    for series in every_series:
        edges = [0, *series.steps, len(series.points)]
        stretches = (
            [series.points[k].summary for k in series.line if start <= k < end]
            for start, end in pairwise(edges)
        )
        levels = [median(each.stats_of(metric).typical for each in own) for own in stretches]
        for step, (before, after) in zip(series.steps, pairwise(levels), strict=True):
            unit = series.points[step].summary.unit
            size = f" of {change(after / before)}," if before else ""
            text = f"A step{size} from {quantity(before, unit)} to {quantity(after, unit)}"
            yield _event_at(series.points[step], label(text))


def _tool_changes(every_series: list[Series]) -> Iterator[_Event]:
    for series in every_series:
        for index, tools in series.tool_changes.items():
            lines = (label(f"{words(tool)}: {old} to {new}") for tool, (old, new) in tools.items())
            yield _event_at(series.points[index], "<br>".join(lines))


def _package_changes(every_series: list[Series]) -> Iterator[_Event]:
    for series in every_series:
        for index, packages in series.package_changes.items():
            text = listed(version_changes(packages), _PACKAGES_NAMED)
            yield _event_at(series.points[index], label(text))


def _event_at(point: Point[Run], text: str) -> _Event:
    run = point.run
    return _Event(run.revision.depth, f"{text}<br>{label(run.shown_target)}", f"/runs/{run.id}")


def _hover(point: Point[Run], metric: Metric) -> str:
    summary = point.summary
    value = label(quantity(summary.stats_of(metric).typical, summary.unit))
    share = f", {summary.share_of_limit:.0%} of memcpy" if summary.memcpy_seconds else ""
    return (
        f"<b>{value}</b>{share}<br>{_commit(point.run.revision)}<br>{label(point.run.shown_target)}"
    )


def _commit(revision: Revision) -> str:
    return label(f"{revision.short_name} {revision.title}")


def _identity(point: Point[Run]) -> dict[str, object]:
    """A click follows the link, or picks the run for a comparison."""
    return {"link": f"/runs/{point.run.id}", "run": point.run.id}
