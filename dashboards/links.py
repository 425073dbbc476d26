"""The addresses of pages."""

import re
from urllib.parse import quote, urlencode

from fastapi import Request

from copyhunt.service.models import Alert, Project, Run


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
    if any(stored.fingerprint == fingerprint for stored in run.findings):
        return f"/runs/{run.id}/findings/{quote(fingerprint, safe='')}"
    where = {"target": run.target, "suite": run.suite}
    return link("/compare", project=run.revision.project, head=run.revision.name, **where)


def evidence_link(alert: Alert) -> str:
    """The page that shows what the alert is about."""
    if alert.run is None:
        return "/fleet"
    if alert.kind == "slowdown" and alert.hunt:
        names = {"base": alert.hunt.good.name, "head": alert.hunt.bad.name}
        where = {"target": alert.target, "suite": alert.hunt.suite}
        return link("/compare", project=alert.project, **names, **where)
    is_finding = alert.kind in ("finding", "support")
    return finding_link(alert.run, alert.key) if is_finding else f"/runs/{alert.run_id}"


def compare_link(base: Run, head: Run) -> str:
    project = head.revision.project
    return link(
        "/compare",
        project=project,
        base=base.revision.name,
        head=head.revision.name,
        target=head.target,
        suite=head.suite,
        base_target=None if base.target == head.target else base.target,
        base_project=None if base.revision.project is project else base.revision.project,
    )


def history_link(project: Project, case: str) -> str:
    return link("/history", project=project, case=case)
