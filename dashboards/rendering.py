"""Renders templates, with the headers that keep users' text inert."""

from inspect import getmembers, isfunction
from pathlib import Path
from typing import Any, get_args

import jinja2
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic_core import to_json

from copyhunt import __version__, wording
from copyhunt.analysis.timing_verdicts import TimingVerdict
from copyhunt.dashboards import links
from copyhunt.model.report import Outcome
from copyhunt.service.store.models import AlertState, HuntStatus, Origin, RunStatus, now
from copyhunt.support.masking import redact

_HEADERS = {
    # Plotly styles its elements inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CHOICES = {
    "alert_state": AlertState,
    "hunt_status": HuntStatus,
    "origin": Origin,
    "outcome": Outcome,
    "run_status": RunStatus,
    "verdict": TimingVerdict,
}


def _script_data(data: object) -> Markup:
    """JSON in which nothing can end the script element."""
    return Markup(to_json(data, inf_nan_mode="null").decode().replace("<", "\\u003c"))


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "version": __version__,
    "marks": wording.OUTCOME_MARKS,
    "now": now,
    "choices": {name: list(get_args(kind)) for name, kind in _CHOICES.items()},
    "link": links.link,
    "compare_link": links.compare_link,
    "evidence_link": links.evidence_link,
    "finding_link": links.finding_link,
    "history_links": links.history_links,
}
_templates.filters |= dict(getmembers(wording, isfunction))
_templates.filters |= {"redact": redact, "script_data": _script_data}


def render(template: str, status: int = 200, **context: Any) -> HTMLResponse:
    page = _templates.get_template(template).render({"visit": None, "project": None, **context})
    return HTMLResponse(page.encode(errors="replace"), status, _HEADERS)
