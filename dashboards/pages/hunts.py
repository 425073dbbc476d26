"""Listing, showing and cancelling hunts."""

from typing import Literal

from fastapi import Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.dashboards.links import finding_link
from copyhunt.dashboards.routing import go_to, page_router
from copyhunt.dashboards.tables import Column, View, stored_table
from copyhunt.dashboards.visit import Visit, Writer
from copyhunt.model.merged_ranges import Change
from copyhunt.service.api.access import Store
from copyhunt.service.hunts import hunts
from copyhunt.service.hunts.blames import blamed_titles
from copyhunt.service.hunts.cause_diffs import LOG_LENGTH, culprit_diffs, submodule_changes
from copyhunt.service.hunts.probe_views import ProbeView, probe_views
from copyhunt.service.jobs.fleet import known_runners, why_stuck
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.store.models import Alert, Blame, Hunt, HuntStatus, Revision, numbered
from copyhunt.wording import listed

router = page_router()

_SUSPECTS_SHOWN = 30
_COLUMNS: list[Column[Hunt]] = [
    Column("id", lambda hunt: hunt.id, Hunt.id),
    Column("status", lambda hunt: hunt.status, Hunt.status),
    Column("good", lambda hunt: hunt.good_name, is_searched=True),
    Column("bad", lambda hunt: hunt.bad_name, Revision.name, is_searched=True),
    Column("commits", lambda hunt: " ".join(hunt.suspects), is_searched=True),
    Column("branch", lambda hunt: hunt.branch, Hunt.branch, is_searched=True),
    Column("target", lambda hunt: hunt.target, Hunt.target, is_searched=True),
    Column("reason", lambda hunt: hunt.reason, Hunt.reason, is_searched=True),
    Column("created_at", lambda hunt: hunt.created_at.isoformat(), Hunt.created_at),
    Column("package", lambda hunt: hunt.package, is_searched=True),
    Column("versions", lambda hunt: " ".join(hunt.suspect_versions), is_searched=True),
    Column("fixed", lambda hunt: hunt.seeks_fix),
    Column(
        "within",
        lambda hunt: " ".join(name for each in hunt.causes for name in each.within),
        is_searched=True,
    ),
    Column("commit_titles", lambda hunt: blamed_titles(hunt, hunt.causes), is_searched=True),
    Column(
        "looked_for", lambda hunt: listed([s.title for s in hunt.symptoms], 20), is_searched=True
    ),
]


@router.get("/hunts")
def hunts_page(
    visit: Visit, view: View, project: str | None = None, status: Literal[HuntStatus, ""] = ""
) -> Response:
    if not (shown := visit.project(project)):
        return visit.show("empty.html", None)
    query = select(Hunt).join(Hunt.bad).where(Revision.project_id == shown.id)
    query = query.where(Hunt.status == status) if status else query
    table = stored_table("hunts", visit.session, query, _COLUMNS, view)
    names = [] if view.format else [name for hunt in table.rows for name in hunt.suspects[:1]]
    revisions = {each.name: each for each in revisions_named(visit.session, shown, names)}
    runners = known_runners(visit.session)
    running = [hunt for hunt in table.rows if hunt.status == "running" and hunt.probes]
    stuck = {hunt: why_stuck(hunt.probes[-1].run, runners) for hunt in running}
    return visit.show("hunts.html", shown, table=table, revisions=revisions, stuck=stuck)


@router.get("/hunts/{hunt_id}")
def hunt_page(visit: Visit, hunt_id: int) -> Response:
    session = visit.session
    hunt = numbered(session, Hunt, hunt_id)
    project = hunt.bad.project
    causes = [(cause, _culprits(session, hunt, cause)) for cause in hunt.causes]
    probes = probe_views(hunt)
    blamed = list(dict.fromkeys(change for _, culprits in causes for change in culprits))
    stored = revisions_named(session, project, [change.commit for change in blamed])
    return visit.show(
        "hunt.html",
        project,
        hunt=hunt,
        probes=probes,
        stuck=why_stuck(probes[-1].run, known_runners(session)) if probes else None,
        evidence_links=_evidence_links(probes),
        causes=causes,
        dates={each.name: each.committed_at for each in stored},
        titles={symptom.key: symptom.title for symptom in hunt.symptoms},
        diffs=culprit_diffs(hunt, blamed),
        submodules=submodule_changes(hunt),
        log_length=LOG_LENGTH,
        alerts=session.scalars(select(Alert).filter_by(hunt_id=hunt.id)).all(),
    )


@router.post("/hunts/{hunt_id}/cancel")
def cancel_hunt(token: Writer, store: Store, hunt_id: int) -> Response:
    with store.writing() as session:
        hunts.cancel(numbered(session, Hunt, hunt_id))
    return go_to(f"/hunts/{hunt_id}")


def _culprits(session: Session, hunt: Hunt, cause: Blame) -> list[Change]:
    """A cause has them itself only once its hunt has ended."""
    if cause.culprits:
        return list(cause.culprits)
    revisions = revisions_named(session, hunt.bad.project, cause.commits[:_SUSPECTS_SHOWN])
    return [Change(each.name, each.title, each.author) for each in revisions]


def _evidence_links(probes: list[ProbeView]) -> dict[str, str]:
    """For each symptom, the last probe that showed it: the one nearest to its culprit."""
    links = {}
    for probe in probes:
        stored = {finding.fingerprint for finding in probe.run.findings}
        for key in (key for key, reading in probe.readings.items() if reading.shown):
            links[key] = finding_link(probe.run, key) if key in stored else f"/runs/{probe.run.id}"
    return links
