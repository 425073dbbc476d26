"""The JSON that describes runs and comparisons. The REST API and `--json` share it."""

from math import isfinite

from copyhunt.analysis import Comparison
from copyhunt.plain import to_plain
from copyhunt.report_document import Document, report_document
from copyhunt.service.comparisons import RunComparison
from copyhunt.service.models import Run
from copyhunt.service.reports import load_report


def run_summary(run: Run) -> Document:
    return {
        "id": run.id,
        "status": run.status,
        "outcome": run.outcome,
        "project": run.revision.project.name,
        "revision": run.revision.name,
        "uncommitted": run.revision.kind == "uncommitted",
        "suite": run.suite,
        "seed": run.seed,
        "partial": run.is_partial,
        "requested_target": run.requested_target,
        "target": run.target,
        "error": run.error,
    }


def run_document(run: Run) -> Document:
    return {**run_summary(run), "stage": run.job.stage, **report_document(load_report(run))}


def comparison_document(comparison: RunComparison) -> Document:
    result = comparison.result
    return {
        "base": {**run_summary(comparison.base), "checks": to_plain(result.base.checks)},
        "head": {**run_summary(comparison.head), "checks": to_plain(result.head.checks)},
        "target": comparison.head.target,
        "cases": [
            {
                "case": case.case,
                **_verdict(case.result),
                "base_seconds": case.base_seconds,
                "head_seconds": case.head_seconds,
                "call": _verdict(case.call),
            }
            for case in result.cases
        ],
        "new_findings": to_plain(result.new_findings),
        "fixed_findings": to_plain(result.fixed_findings),
        "present_findings": to_plain(result.present_findings),
        "unchecked_findings": to_plain(result.unchecked_findings),
    }


def _verdict(comparison: Comparison) -> Document:
    interval = [end if isfinite(end) else None for end in comparison.interval]
    return {"verdict": comparison.verdict, "ratio": comparison.ratio, "interval": interval}
