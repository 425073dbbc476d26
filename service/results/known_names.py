"""Keeps a result in its history when its parameters come in another order."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from copyhunt.model.report import Report, Timing
from copyhunt.model.result_names import in_any_order
from copyhunt.service.store.models import Result, Revision, Run

_RUNS_READ = 20


def known_names(session: Session, run: Run, names: Iterable[str]) -> dict[str, str]:
    """For each name that the project's recent runs spell in another order, that spelling."""
    swept = {name for name in names if sum("=" in part for part in name.split("/")) > 1}
    if not swept:
        return {}
    alike = (
        Revision.project_id == run.revision.project_id,
        (Run.origin == "import") == (run.origin == "import"),
    )
    recent = select(Run.id).join(Run.revision).where(*alike, Run.status == "done")
    numbers = session.scalars(recent.order_by(Run.id.desc()).limit(_RUNS_READ)).all()
    stored = set(session.scalars(select(Result.case).where(Result.run_id.in_(numbers)).distinct()))
    spellings = {in_any_order(name): name for name in sorted(stored - swept)}
    return {name: known for name in swept - stored if (known := spellings.get(in_any_order(name)))}


def renamed(report: Report, names: dict[str, str]) -> Report:
    def name_of(case: str) -> str:
        return names.get(case, case)

    def timings(timed: tuple[Timing, ...]) -> tuple[Timing, ...]:
        return tuple(replace(each, case=name_of(each.case)) for each in timed)

    baseline = report.baseline
    return replace(
        report,
        cases=tuple(map(name_of, report.cases)),
        skipped={name_of(case): why for case, why in report.skipped.items()},
        flaky=tuple(map(name_of, report.flaky)),
        findings=tuple(
            replace(
                each, case=each.case and name_of(each.case), cases=tuple(map(name_of, each.cases))
            )
            for each in report.findings
        ),
        explanations=tuple(
            replace(e, cases=tuple(map(name_of, e.cases))) for e in report.explanations
        ),
        timings=timings(report.timings),
        baseline=baseline and replace(baseline, timings=timings(baseline.timings)),
    )
