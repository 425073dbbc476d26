"""What the Plotly figures share. static/figures.js turns each var() into the theme's colour."""

import html
from typing import Any

from copyhunt.wording import time_unit

Figure = dict[str, Any]

MUTED, GRID, SURFACE = "var(--muted)", "var(--line)", "var(--surface)"

_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "x")


def series_style(number: int) -> tuple[str, str]:
    """A colour, and a symbol for those who cannot tell colours apart."""
    number %= len(_SYMBOLS)
    return f"var(--series-{number})", _SYMBOLS[number]


def label(text: str, limit: int = 90) -> str:
    """Plotly reads labels as HTML."""
    return html.escape(text if len(text) <= limit else f"{text[: limit - 1]}…", quote=False)


def scale_of(value: float, unit: str) -> tuple[float, str]:
    return time_unit(value) if unit == "s" else (1, label(unit))


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    lines = {"gridcolor": GRID, "linecolor": GRID, "zeroline": False, "automargin": True}
    return {"title": {"text": title, "standoff": 8}, **lines, **settings}


def figure(data: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"color": MUTED, "size": 12},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hovermode": "closest",
        "hoverlabel": {
            "bgcolor": SURFACE,
            "bordercolor": MUTED,
            "font": {"color": "var(--text)"},
            "align": "left",
        },
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return {"data": data, "layout": shared | layout}
