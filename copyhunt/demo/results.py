"""What the demo found, read back from the store."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.model.explanation import Explanation
from copyhunt.output.report_document import Document
from copyhunt.service.documents.alerts import AlertDocument, HuntSummary
from copyhunt.service.documents.comparisons import comparison_document
from copyhunt.service.documents.runs import RunSummary
from copyhunt.service.projects.revisions import revisions_named
from copyhunt.service.results.comparisons import compare_runs
from copyhunt.service.results.run_choice import earlier_run
from copyhunt.service.store.models import Alert, Hunt, Run
from copyhunt.support.plain import to_plain
from copyhunt.wording import words


def demo_document(session: Session, numbers: list[int]) -> Document:
    runs = [session.get_one(Run, number) for number in numbers]
    project, alerts = runs[0].revision.project, _alerts(session, numbers)
    hunts: list[Hunt] = list(dict.fromkeys(alert.hunt for alert in alerts if alert.hunt))
    at_culprits = [p.run for h in hunts for p in h.probes if p.run.revision.name in h.suspects]
    found = {(r.revision_id, f.fingerprint): f for r in (*at_culprits, *runs) for f in r.findings}
    return {
        "project": project.name,
        "repository": project.repository,
        "runs": [
            {
                **RunSummary.model_validate(run).document(),
                "title": run.revision.title,
                "cases": _compared_cases(session, run),
            }
            for run in runs
        ],
        "findings": [
            {
                **to_plain(f.finding),
                "run": f.run_id,
                "revision": f.run.revision.name,
                "title": f.run.revision.title,
            }
            for f in sorted(found.values(), key=lambda each: each.run.revision.depth)
        ],
        "alerts": [AlertDocument.model_validate(alert).document() for alert in alerts],
        "hunts": [HuntSummary.model_validate(hunt).document() for hunt in hunts],
    }


def alert_rows(session: Session, numbers: list[int]) -> Iterator[tuple[str, str, str]]:
    """Each alert, the commit that its hunt blamed, and its state."""
    for alert in _alerts(session, numbers):
        blamed = revisions_named(session, alert.project, alert.culprits) if alert.project else []
        culprits = "\n".join(f"{each.short_name[:7]} {each.title}" for each in blamed)
        yield alert.title, culprits or "-", words(alert.state)


def explanations(session: Session, numbers: list[int]) -> list[Explanation]:
    """The worst case of each alert."""
    return [each for alert in _alerts(session, numbers) for each in alert.explanations[:1]]


def _compared_cases(session: Session, run: Run) -> object:
    base = earlier_run(session, run)
    return comparison_document(compare_runs(base, run)).document()["cases"] if base else []


def _alerts(session: Session, numbers: list[int]) -> list[Alert]:
    project = session.get_one(Run, numbers[0]).revision.project
    return list(session.scalars(select(Alert).filter_by(project_id=project.id).order_by(Alert.id)))
