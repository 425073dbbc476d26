"""The Plotly figures, as data for the browser to draw."""

import html
import json
from math import isfinite
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from copyhunt.analysis.reports import ReportComparison
from copyhunt.service.comparisons import RunComparison
from copyhunt.service.reports import load_timings

_VERDICT_STYLES = {
    "slower": ("#d1453b", "triangle-right"),
    "faster": ("#2f9461", "triangle-left"),
    "same": ("#7a8494", "circle"),
    "inconclusive": ("#b98a1d", "circle-open"),
}
_SIDE_COLOURS = {"base": "#7a8494", "head": "#3b74d1"}
_CASES_DRAWN = 30  # the worst
_GRID = "rgba(128, 136, 150, 0.25)"

Figure = dict[str, Any]


def ratio_figure(comparison: ReportComparison) -> Figure:
    frame = pd.DataFrame(
        [
            (_label(c.case), c.result.verdict, c.result.ratio, *c.result.interval)
            for c in comparison.cases[:_CASES_DRAWN]
        ],
        columns=["case", "verdict", "ratio", "low", "high"],
    )
    frame.loc[~frame["high"].map(isfinite), ["low", "high"]] = None
    figure = _figure(frame["case"].tolist(), "head time / base time")
    for verdict, rows in frame.groupby("verdict", sort=False):
        colour, symbol = _VERDICT_STYLES[str(verdict)]
        figure.add_scatter(
            name=verdict,
            x=rows["ratio"].tolist(),
            y=rows["case"].tolist(),
            mode="markers",
            marker={"color": colour, "symbol": symbol, "size": 11},
            error_x={
                "array": (rows["high"] - rows["ratio"]).tolist(),
                "arrayminus": (rows["ratio"] - rows["low"]).tolist(),
                "thickness": 1.5,
                "width": 0,
            },
            hovertemplate="%{y}: %{x:.3f}<extra></extra>",
        )
    figure.add_vline(1, line={"color": _SIDE_COLOURS["base"], "dash": "dot", "width": 1})
    return _as_data(figure)


def samples_figure(comparison: RunComparison) -> Figure:
    base, head, result = comparison.base, comparison.head, comparison.result
    cases = [case.case for case in result.cases if case.head.unit == "s"][:_CASES_DRAWN]
    before = (
        load_timings(head, cases, baseline=True) if result.alternated else load_timings(base, cases)
    )
    frame = pd.DataFrame(
        [
            (side, _label(timing.case), seconds * 1e6)
            for side, timings in (("base", before), ("head", load_timings(head, cases)))
            for timing in timings
            for samples in timing.primary
            for seconds in samples
        ],
        columns=["side", "case", "microseconds"],
    )
    figure = _figure([_label(case) for case in cases], "microseconds")
    for side, rows in frame.groupby("side"):
        figure.add_box(
            name=side,
            x=rows["microseconds"].tolist(),
            y=rows["case"].tolist(),
            orientation="h",
            marker={"color": _SIDE_COLOURS[str(side)], "size": 3},
            line={"width": 1.5},
        )
    return _as_data(figure.update_layout(boxmode="group"))


def _figure(cases: list[str], axis_title: str) -> Any:
    return go.Figure(
        layout={
            "template": "none",
            "height": 110 + 38 * len(cases),
            "margin": {"l": 10, "r": 10, "t": 30, "b": 45},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "showlegend": True,
            "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
            "xaxis": {
                "title": axis_title,
                "type": "log",
                "gridcolor": _GRID,
                "minorloglabels": "complete",
            },
            "yaxis": {"categoryarray": cases[::-1], "automargin": True, "gridcolor": _GRID},
        }
    )


def _label(case: str) -> str:
    return html.escape(case, quote=False)  # Plotly reads labels as HTML


def _as_data(figure: Any) -> Figure:
    data: Figure = json.loads(figure.to_json())
    return data
