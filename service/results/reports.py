"""Stores a report as rows, and puts it together again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session, object_session

from copyhunt.analysis.timings import Summary, summarize
from copyhunt.migrations.counted_reports import converted_file
from copyhunt.model.case import Case
from copyhunt.model.report import NOT_RECORDED, Report, Timing
from copyhunt.reporting.masking import without_secrets
from copyhunt.service.results.known_names import known_names, renamed
from copyhunt.service.results.moved_cases import level_set
from copyhunt.service.results.package_sets import stored_package_set
from copyhunt.service.store.database import insert_rows
from copyhunt.service.store.models import FoundCase, Project, Result, Run, StoredFinding
from copyhunt.service.store.packing import pack_samples, pack_stats, unpack_samples, unpack_stats
from copyhunt.support.plain import from_plain, to_plain

MAX_FOUND_CASES = 500  # the newest join a run
TIMED = select(Result.id).where(Result.run_id == Run.id).exists()


@dataclass(frozen=True)
class PackedReport:
    """Made before the write transaction, which every other writer waits for."""

    report: Report  # less its timings
    plain: dict[str, Any]
    rows: list[dict[str, Any]]
    findings: dict[str, str]  # as JSON, by fingerprint
    smallest_cases: dict[str, str]  # the same

    @classmethod
    def of(cls, report: Report) -> "PackedReport":
        report = without_secrets(report)
        baseline = report.baseline and replace(report.baseline, timings=())
        rows = _rows(report.timings, is_baseline=False)
        rows += _rows(report.baseline.timings if report.baseline else (), is_baseline=True)
        outline = replace(report, timings=(), baseline=baseline)
        plain = to_plain(replace(outline, findings=()))
        del plain["findings"], plain["packages"]  # they have tables of their own
        findings = {f.fingerprint: json.dumps(to_plain(f)) for f in report.findings}
        smallest_cases = {
            finding.fingerprint: json.dumps(to_plain(finding.smallest, omit_defaults=True))
            for finding in report.findings
            if finding.smallest
        }
        return cls(outline, plain, rows, findings, smallest_cases)

    def with_names(self, names: dict[str, str]) -> "PackedReport":
        if not names:
            return self
        rows = [row | {"case": names.get(row["case"], row["case"])} for row in self.rows]
        return replace(PackedReport.of(renamed(self.report, names)), rows=rows)


def received(report: Report) -> Report:
    """A report from a runner or a file, in the one form that is stored."""
    if report.coverage != NOT_RECORDED:
        return report
    return from_plain(Report, converted_file(to_plain(report)))


def store_report(session: Session, run: Run, packed: PackedReport) -> None:
    packed = packed.with_names(
        known_names(session, run, [*packed.report.cases, *(row["case"] for row in packed.rows)])
    )
    report, plain = packed.report, packed.plain
    run.package_set = stored_package_set(session, report.packages)
    findings = [
        {"run_id": run.id, "fingerprint": key, "finding": finding}
        for key, finding in packed.findings.items()
    ]
    insert_rows(session, StoredFinding, findings)
    session.expire(run, ["findings"])
    run.report, run.outcome = plain, report.outcome
    kept = ("target", "harness", "environment", "checks", "thresholds", "disturbances")
    run.summary = {key: plain[key] for key in (*kept, "has_own_terms")}
    run.summary["is_exact"] = report.coverage.is_exact
    insert_rows(session, Result, [{**row, "run_id": run.id} for row in packed.rows])
    if own := [row for row in packed.rows if not row["is_baseline"]]:
        session.add(level_set(run, own))
    if packed.smallest_cases:
        _remember_cases(session, run.revision.project, packed.smallest_cases)


def load_report(run: Run) -> Report | None:
    if run.report is None:
        return None
    report = load_outline(run)
    baseline = report.baseline and replace(
        report.baseline, timings=load_timings(run, baseline=True)
    )
    return replace(report, timings=load_timings(run), baseline=baseline)


def load_outline(run: Run) -> Report:
    """A finished run's report, less its timings."""
    report = from_plain(Report, run.report)
    findings = tuple(stored.finding for stored in run.findings)
    return replace(report, findings=findings, packages=run.packages)


def load_timings(
    run: Run, cases: Sequence[str] | None = None, *, baseline: bool = False
) -> tuple[Timing, ...]:
    query = select(Result).where(Result.run_id == run.id, Result.is_baseline == baseline)
    query = query if cases is None else query.where(Result.case.in_(cases))
    return tuple(
        Timing(
            row.case,
            row.digest,
            row.bytes_moved,
            *unpack_samples(row.samples),
            row.limit,
            row.unit,
            row.higher_is_better,
        )
        for row in session_of(run).scalars(query.order_by(Result.id))
    )


def load_summaries(run: Run, *, baseline: bool = False) -> list[Summary]:
    return summaries_by_run(session_of(run), [run.id], baseline=baseline)[run.id]


def summaries_by_run(
    session: Session, run_ids: list[int], *conditions: ColumnElement[bool], baseline: bool = False
) -> dict[int, list[Summary]]:
    columns = (Result.limit, Result.unit, Result.higher_is_better, Result.bytes_moved)
    query = select(Result.run_id, Result.case, Result.digest, Result.levels, *columns).where(
        Result.run_id.in_(run_ids), Result.is_baseline == baseline, *conditions
    )
    found: dict[int, list[Summary]] = {number: [] for number in run_ids}
    rows = session.connection().execute(query).all()
    for number, case, digest, levels, limit, unit, is_rate, size in rows:
        call, device = unpack_stats(levels)
        found[number].append(Summary(case, digest, call, device, limit, unit, is_rate, size))
    return found


def found_cases(session: Session, project: Project) -> tuple[Case, ...]:
    query = select(FoundCase.case).where(FoundCase.project_id == project.id)
    return tuple(session.scalars(query.order_by(FoundCase.id.desc()).limit(MAX_FOUND_CASES)))


def _rows(timings: Sequence[Timing], *, is_baseline: bool) -> list[dict[str, Any]]:
    return [
        {
            "is_baseline": is_baseline,
            "case": timing.case,
            "digest": timing.digest,
            "bytes_moved": timing.bytes_moved,
            "limit": timing.memcpy_seconds,
            "unit": timing.unit,
            "higher_is_better": timing.higher_is_better,
            "levels": pack_stats(summary.call, summary.device),
            "samples": pack_samples(timing.call, timing.device),
        }
        for timing, summary in zip(timings, summarize(timings), strict=True)
    ]


def _remember_cases(session: Session, project: Project, cases: dict[str, str]) -> None:
    known = set(session.scalars(select(FoundCase.fingerprint).filter_by(project_id=project.id)))
    rows = [
        {"project_id": project.id, "fingerprint": key, "case": case}
        for key, case in cases.items()
        if key not in known
    ]
    insert_rows(session, FoundCase, rows)


def session_of(run: Run) -> Session:
    session = object_session(run)
    assert session is not None
    return session
