"""The JSON that describes comparisons and histories."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from sqlalchemy.orm import Session
from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12

from copyhunt.analysis.environments import Changes
from copyhunt.analysis.gaps import GapKind
from copyhunt.analysis.news import News, news_of, summary_of
from copyhunt.analysis.reports import Verdict
from copyhunt.analysis.timing_verdicts import Comparison, TimingVerdict
from copyhunt.analysis.timings import CaseComparison
from copyhunt.analysis.waivers import Cover
from copyhunt.model.explanation import Explanation
from copyhunt.model.job import Stage
from copyhunt.model.report import Check, Finding, OperatorSummary, Report
from copyhunt.output.report_document import no_comparison
from copyhunt.service.documents.base import Model, Time, read
from copyhunt.service.documents.runs import ListedRun, RunSummary, listed_run
from copyhunt.service.results.case_history import Series
from copyhunt.service.results.comparisons import RunComparison, compare_runs
from copyhunt.service.results.run_choice import base_run
from copyhunt.service.store.models import Run
from copyhunt.wording import finite_ratio

ChangedTools = dict[str, tuple[str, str]]


class GapDocument(Model):
    kind: GapKind
    check: Annotated[str | None, AfterValidator(lambda name: name or None)]
    cases: list[str]
    text: str


# These two are made by the thousand, and a model takes twice as long to make as a dictionary.
class CallVerdict(TypedDict):
    verdict: TimingVerdict
    ratio: float | None  # a change from a count of zero has none
    interval: list[float | None]  # with too few rounds, it has no upper end


class CaseVerdict(CallVerdict):
    """`base_seconds` and `head_seconds` are in `unit`, which need not be seconds."""

    case: str
    base_seconds: float
    head_seconds: float
    unit: str
    higher_is_better: bool
    rounds: int
    base_share_of_limit: float | None
    head_share_of_limit: float | None
    call: CallVerdict


class ComparedRun(RunSummary):
    checks: list[Check]
    operators: list[OperatorSummary]


class _Judgement(Model):
    verdict: Verdict = read("result.verdict")
    gaps: list[str] = read("result.gaps")
    missing: list[GapDocument] = read("result.missing")
    accepted: list[GapDocument] = read("result.accepted")
    added_cases: list[str] = read("result.added")
    dropped_cases: list[str] = read("result.dropped")
    flaky: list[str] = read("result.flaky")
    config_changed: bool = read("result.has_config_changed")
    changed_settings: list[str] = read("result.changed_settings")
    target: str
    cases: list[CaseVerdict] = Field(default=[])
    explanations: list[Explanation] = read("result.explanations")
    new_findings: list[Finding] = read("result.findings.new")
    spread_findings: list[Finding] = read("result.findings.spread")
    fixed_findings: list[Finding] = read("result.findings.fixed")
    present_findings: list[Finding] = read("result.findings.present")
    suppressed_findings: list[Finding] = read("result.findings.suppressed")
    unchecked_findings: list[Finding] = read("result.findings.unchecked")
    waived_findings: list[Finding] = read("result.findings.waived")
    waived_cases: Annotated[list[str], AfterValidator(sorted)] = read("result.waived_cases")
    can_be_waived: bool
    summary: str
    news: list[News]


class WaiverDocument(Model):
    id: int
    run: int = read("run_id")
    author: str
    note: str
    cover: Cover
    created_at: Time


class OtherComparison(Model):
    base_run: int = read("base.id")
    head_run: int = read("head.id")
    target: str = read("head.target")
    suite: str = read("head.suite")
    verdict: Verdict = read("result.verdict")


class ComparisonDocument(_Judgement):
    other_comparisons: list[OtherComparison]
    waivers: list[WaiverDocument]
    base: ComparedRun
    head: ComparedRun
    alternated: bool = read("result.alternated")
    changed_tools: ChangedTools = read("result.changed_tools")
    changed_packages: Changes = read("result.changed_packages")
    disturbances: list[str] = read("result.disturbances")


class NoComparison(_Judgement):
    """`gaps` says why."""

    base: None
    head: RunSummary


class Waiting(Model):
    verdict: Literal["waiting"] = "waiting"
    run: ListedRun
    stage: Stage | None


GateDocument = ComparisonDocument | NoComparison | Waiting


class PointDocument(Model):
    run: int = read("run.id")
    revision: str = read("run.revision.name")
    committed_at: Time = read("run.revision.committed_at")
    value: float = read("summary.primary.typical")
    unit: str = read("summary.unit")
    higher_is_better: bool = read("summary.higher_is_better")
    share_of_limit: float | None = read("summary.share_of_limit")
    rerun: bool = False  # it repeated an old commit, and takes no part in the steps
    changed_tools: ChangedTools = Field(default={})
    changed_packages: Changes = Field(default={})


class SeriesDocument(Model):
    target: str
    suite: str
    superseded: bool = read("is_superseded")
    steps: list[int]
    points: list[PointDocument]


class History(Model):
    series: list[SeriesDocument]


def comparison_document(comparison: RunComparison) -> ComparisonDocument:
    def with_checks(run: Run, report: Report) -> ComparedRun:
        summary = dict(RunSummary.model_validate(run))
        return ComparedRun(**summary, checks=list(report.checks), operators=list(report.operators))

    result = comparison.result
    base = with_checks(comparison.base, result.base)
    head = with_checks(comparison.head, result.head)
    sources = SimpleNamespace(
        result=result,
        base=base,
        head=head,
        target=head.target,
        summary=summary_of(result, across=comparison.across),
        news=news_of(result, across=comparison.across),
        can_be_waived=bool(comparison.waivable),
        waivers=comparison.waivers,
        other_comparisons=comparison.others,
    )
    document = ComparisonDocument.model_validate(sources)
    document.cases = list(map(_case_verdict, result.cases))  # an assignment is not validated
    return document


def gate_document(session: Session, run: Run, accept: Sequence[str] = ()) -> GateDocument:
    """A comparison with the merge base, or why there is none."""
    base = base_run(session, run) if run.status == "done" else None
    for each in filter(None, (run, base)):
        if not each.is_over or each.review_due == "faults":
            return Waiting(run=listed_run(session, each), stage=each.queue_entry.stage)
        if each.status != "done":
            return _not_compared(run, f"run {each.id} {each.status}: {each.error or 'no report'}")
    if base is None:
        return _not_compared(run, "it has no base to be compared with")
    return comparison_document(compare_runs(base, run, accept))


def history_document(every_series: list[Series]) -> History:
    history = History.model_validate({"series": every_series})
    for series, document in zip(every_series, history.series, strict=True):
        for point in document.points:
            point.rerun = point.run in series.reruns
        for index, tools in series.tool_changes.items():
            document.points[index].changed_tools = tools
        for index, packages in series.package_changes.items():
            document.points[index].changed_packages = packages
    return history


def _case_verdict(case: CaseComparison) -> CaseVerdict:
    return {
        "case": case.case,
        **_verdict(case.result),
        "base_seconds": case.base.primary.typical,
        "head_seconds": case.head.primary.typical,
        "unit": case.head.unit,
        "higher_is_better": case.head.higher_is_better,
        "rounds": case.head.call.rounds,
        "base_share_of_limit": case.base.share_of_limit,
        "head_share_of_limit": case.head.share_of_limit,
        "call": _verdict(case.call),
    }


def _verdict(comparison: Comparison) -> CallVerdict:
    ratio, interval = finite_ratio(comparison.ratio), list(map(finite_ratio, comparison.interval))
    return {"verdict": comparison.verdict, "ratio": ratio, "interval": interval}


def _not_compared(run: Run, reason: str) -> NoComparison:
    head = RunSummary.model_validate(run).document()
    return NoComparison.model_validate(no_comparison(head, reason))
