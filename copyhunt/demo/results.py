"""What the demo found, read back from the store."""

from collections.abc import Iterator

from sqlalchemy.orm import Session

from copyhunt.report_document import Document
from copyhunt.service.documents import comparison_document, run_summary
from copyhunt.service.history import change_in
from copyhunt.service.reports import run_numbered
from copyhunt.wording import counted, headline, location


def demo_document(session: Session, numbers: list[int]) -> Document:
    runs = [run_numbered(session, number) for number in numbers]
    project = runs[0].revision.project
    changes = [change_in(session, run) for run in runs]
    return {
        "project": project.name,
        "repository": project.repository,
        "runs": [
            {
                **run_summary(run),
                "title": run.revision.title,
                "cases": comparison_document(change)["cases"] if change else [],
            }
            for run, change in zip(runs, changes, strict=True)
        ],
        "findings": [
            {**stored.finding, "revision": run.revision.name, "title": run.revision.title}
            for run in runs
            for stored in run.findings
        ],
        "hunts": [],  # every commit is run, so there is no range to search
    }


def summary_rows(session: Session, numbers: list[int]) -> Iterator[tuple[str, str, str]]:
    """Each commit, its outcome, and what changed with it."""
    for run in (run_numbered(session, number) for number in numbers):
        notes = []
        if change := change_in(session, run):
            result = change.result
            notes += [
                f"{headline(finding)}, {location(finding)}" for finding in result.new_findings
            ]
            if result.fixed_findings:
                notes.append(f"{counted(len(result.fixed_findings), 'finding')} fixed")
            for verdict in ("slower", "faster"):
                if ratios := [c.result.ratio for c in result.cases if c.result.verdict == verdict]:
                    factor = max(max(ratios), 1 / min(ratios))
                    notes.append(
                        f"{counted(len(ratios), 'case')} {verdict}, up to {factor:.1f} times"
                    )
        yield (
            f"{run.revision.short_name[:7]} {run.revision.title}",
            run.outcome or "",
            "\n".join(notes),
        )
