"""Renders templates, with the headers that keep users' text inert."""

from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi.responses import HTMLResponse

from copyhunt import wording
from copyhunt.analysis.timings import typical
from copyhunt.git import redact
from copyhunt.service.comparisons import RunComparison

_HEADERS = {
    # Plotly styles its elements inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def compare_url(comparison: RunComparison) -> str:
    base, head = comparison.base, comparison.head
    query = {
        "project": head.revision.project.name,
        "base": base.revision.name,
        "head": head.revision.name,
        "target": head.target,
        "suite": head.suite,
    }
    return f"/compare?{urlencode(query)}"


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["marks"] = wording.OUTCOME_MARKS
_templates.filters |= {
    function.__name__: function
    for function in (
        wording.counted,
        wording.quantity,
        wording.headline,
        wording.interval,
        wording.location,
        wording.words,
        compare_url,
        redact,
        typical,
    )
}


def render(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(context), status, _HEADERS)
