"""A hunt as text for a terminal."""

from sqlalchemy.orm import Session

from copyhunt.cli.commands.serve import DEFAULT_PORT, LOOPBACK
from copyhunt.cli.output import out, printable
from copyhunt.cli.show import show_explanations
from copyhunt.output.causes import change_line, through_lines, time_line
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.settings import read_settings
from copyhunt.service.store.models import Blame, Hunt
from copyhunt.wording import cause_heading, counted, hunt_state, listed, sentence

_SYMPTOMS_SHOWN, _FILES_SHOWN = 20, 8


def show_hunt(session: Session, hunt: Hunt) -> None:
    for cause in hunt.causes:
        out.print(f"{cause_heading(cause.suspect_count, is_fix=hunt.seeks_fix)}:", style="bold")
        for line in _suspect_lines(session, hunt, cause):
            out.print(printable(f"  {line}"))
        for line in _symptom_lines(hunt, cause):
            out.print(printable(f"    {line}"), style="green" if hunt.seeks_fix else "red")
        show_explanations(cause.explanations, indent="    ")
        for line in _detail_lines(cause):
            out.print(printable(f"    {line}"))
    state = hunt_state(hunt.status, is_fix=hunt.seeks_fix)
    ending = f"hunt {hunt.id}: {state}, after {counted(len(hunt.probes), 'probe')}"
    out.print(printable("; ".join(filter(None, (ending, hunt.reason)))))
    if hunt.causes:
        out.print(_link(hunt))


def _suspect_lines(session: Session, hunt: Hunt, cause: Blame) -> list[str]:
    if cause.versions:
        return [f"{hunt.package} {version}" for version in cause.versions]
    if cause.within:
        untitled = cause.within[len(cause.culprits) :]
        return [*map(change_line, cause.culprits), *untitled]
    revisions = revisions_named(session, hunt.bad.project, cause.commits)
    return [f"{each.name} {each.title} ({each.author})" for each in revisions]


def _symptom_lines(hunt: Hunt, cause: Blame) -> list[str]:
    timed, keys = {(each.case, each.metric) for each in cause.times}, set(cause.symptoms)
    untimed = [
        symptom.title
        for symptom in hunt.symptoms
        if symptom.key in keys
        and not (symptom.kind == "slowdown" and (symptom.cases[0], symptom.metric) in timed)
    ]
    lines = [*map(time_line, cause.times), *untimed]
    if len(lines) > _SYMPTOMS_SHOWN:
        return [*lines[:_SYMPTOMS_SHOWN], f"and {len(lines) - _SYMPTOMS_SHOWN:,} more"]
    return lines


def _detail_lines(cause: Blame) -> list[str]:
    lines = through_lines(cause.through)
    if cause.note:
        lines.append(sentence(cause.note))
    if cause.files:
        lines.append(f"Files: {listed(cause.files, _FILES_SHOWN)}")
    if cause.command:
        lines.append(f"To see it: {cause.command}")
    return lines


def _link(hunt: Hunt) -> str:
    if address := read_settings().public_url:
        return f"Its page: {address.rstrip('/')}/hunts/{hunt.id}"
    return f"Its page, after `copyhunt serve`: http://{LOOPBACK}:{DEFAULT_PORT}/hunts/{hunt.id}"
