"""The addresses of pages."""

import re
from collections.abc import Callable
from urllib.parse import quote, urlencode

from fastapi import Request
from sqlalchemy import select

from copyhunt.model.alerts import FAULT_KINDS
from copyhunt.service.projects.ancestry import is_aside
from copyhunt.service.results.footprints import latest_sighting
from copyhunt.service.results.reports import session_of
from copyhunt.service.store.models import Alert, Project, Run, StoredFinding


def link(path: str, /, **query: object) -> str:
    given = {
        name: value.name if isinstance(value, Project) else value
        for name, value in query.items()
        if value not in (None, "")
    }
    return f"{path}?{urlencode(given)}" if given else path


def here(request: Request, /, **changes: object) -> str:
    """This page's address, with some of its query changed."""
    return link(quote(request.scope["path"]), **{**request.query_params, **changes})


def local_path(path: str) -> str:
    """Anything that a browser could take for another site becomes the first page."""
    return path if re.fullmatch(r"/(?![/\\])[!-~]*", path) else "/"


def finding_link(run: Run, fingerprint: str) -> str:
    """Lost support can be a finding of a comparison alone, and then that is its page."""
    query = select(StoredFinding.id).filter_by(run_id=run.id, fingerprint=fingerprint)
    if session_of(run).scalar(query):
        return f"/runs/{run.id}/findings/{quote(fingerprint, safe='')}"
    return link("/compare", head_run=run.id)


def evidence_link(alert: Alert) -> str:
    """The page that shows what the alert is about."""
    if alert.run is None:
        return f"/hunts/{alert.hunt_id}" if alert.hunt_id else "/fleet"
    if alert.outside and alert.kind == "slowdown":
        return link("/compare", base_run=alert.outside.earlier_run, head_run=alert.run_id)
    # A slowdown's run is the probe that confirmed it. Only a comparison shows what is
    # dropped or changed.
    is_of_two_runs = alert.footprint and (alert.kind == "not_checked" or alert.footprint.before)
    if alert.kind == "slowdown" or is_of_two_runs:
        return link("/compare", head_run=alert.run_id)
    if alert.kind not in FAULT_KINDS:
        return f"/runs/{alert.run_id}"
    return finding_link(*latest_sighting(alert, alert.run))


def compare_link(base: Run, head: Run) -> str:
    return link("/compare", base_run=base.id, head_run=head.id)


def history_links(run: Run) -> Callable[[str], str]:
    """Gives a case's history on the run's own line, if that is not the main branch's."""
    revision = run.revision
    tip = revision.name if is_aside(session_of(run), revision) else None
    return lambda case: link("/history", project=revision.project, case=case, revision=tip)
