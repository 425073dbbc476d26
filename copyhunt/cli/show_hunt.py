"""A hunt as text for a terminal."""

from sqlalchemy.orm import Session

from copyhunt.cli.output import out, printable
from copyhunt.cli.show import show_explanations
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.store.models import Hunt
from copyhunt.wording import cause_heading, counted, hunt_state


def show_hunt(session: Session, hunt: Hunt) -> None:
    for cause in hunt.titled_causes:
        count = len(cause.versions or cause.commits)
        out.print(f"{cause_heading(count, is_fix=hunt.seeks_fix)}:", style="bold")
        for version in cause.versions:
            out.print(f"  {hunt.package} {version}")
        for revision in revisions_named(session, hunt.bad.project, cause.commits):
            out.print(printable(f"  {revision.name} {revision.title} ({revision.author})"))
        for title in cause.symptoms:
            out.print(printable(f"    {title}"), style="green" if hunt.seeks_fix else "red")
        show_explanations(cause.explanations, indent="    ")
    state = hunt_state(hunt.status, is_fix=hunt.seeks_fix)
    ending = f"hunt {hunt.id}: {state}, after {counted(len(hunt.probes), 'probe')}"
    out.print(printable("; ".join(filter(None, (ending, hunt.reason)))))
