"""The samples of one case, before and after."""

from itertools import chain
from math import ceil
from statistics import median

from copyhunt.dashboards.figures.style import MUTED, Figure, axis, figure, scale_of, series_style
from copyhunt.model.report import Timing
from copyhunt.model.units import conversion_factor

_MOST_SAMPLES = 400  # drawn for each side


def samples_figure(base: Timing, head: Timing) -> Figure:
    factor = conversion_factor(base.unit, head.unit) or 1
    before = [sample * factor for sample in chain(*base.primary)]
    sides = {"head": list(chain(*head.primary)), "base": before}
    scale, unit = scale_of(min(map(median, sides.values())), head.unit)
    boxes = [
        {
            "type": "box",
            "name": side,
            "x": [float(f"{each * scale:.5g}") for each in _thinned(samples)],
            "boxpoints": "all",
            "jitter": 0.7,
            "pointpos": 0,
            "hoverinfo": "x",
            "hoveron": "points",
            "fillcolor": "rgba(0,0,0,0)",
            "line": {"width": 1.5, "color": colour},
            "marker": {"size": 3, "opacity": 0.4, "color": colour},
        }
        for (side, samples), colour in zip(sides.items(), (series_style(0)[0], MUTED), strict=True)
    ]
    xaxis = axis(ticksuffix=f" {unit}", nticks=4, tickangle=0, fixedrange=True)
    return figure(
        boxes, 110, showlegend=False, xaxis=xaxis, yaxis=axis(fixedrange=True, ticksuffix=" ")
    )


def _thinned(samples: list[float]) -> list[float]:
    """Evenly by rank, and with both extremes, so that the shape stays."""
    ranked = sorted(samples)
    return [*ranked[: -1 : ceil(len(ranked) / _MOST_SAMPLES)], ranked[-1]]
