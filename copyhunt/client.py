"""Drives a service from a script, and reads its results as pandas frames."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any
from uuid import uuid4

import pandas as pd

from copyhunt.model.report import Finding
from copyhunt.output.report_document import FINDING_LISTS, Document
from copyhunt.runners.worker.api import Api, RefusedError, ServiceAwayError, find_token
from copyhunt.service.documents.alerts import AlertDocument, HuntSummary
from copyhunt.service.documents.comparisons import CallVerdict, CaseVerdict, PointDocument
from copyhunt.service.documents.projects import ProjectDocument
from copyhunt.service.documents.runs import ListedRun
from copyhunt.service.results.result_rows import COLUMNS

__all__ = ["Client", "ComparisonResult", "RefusedError", "ServiceAwayError"]

_PAGE_SIZE = 1000
_POLL_SECONDS = 1
_FINDING_COLUMNS = [field.name for field in fields(Finding)]
_CASE_COLUMNS = [name for name in CaseVerdict.__annotations__ if name != "call"]
_CASE_COLUMNS += [f"call_{name}" for name in CallVerdict.__annotations__]


@dataclass(frozen=True, eq=False)
class ComparisonResult:
    verdict: str  # passed, worse or not_checked
    gaps: list[str]
    findings: pd.DataFrame  # `change` says whether each is new, fixed and so on
    cases: pd.DataFrame
    document: Document  # the API's whole answer

    def __repr__(self) -> str:
        counts = f"{len(self.findings)} findings, {len(self.cases)} cases, {len(self.gaps)} gaps"
        return f"<ComparisonResult {self.verdict}: {counts}>"


class Client:
    def __init__(self, server: str, token: str | None = None) -> None:
        """The token is COPYHUNT_TOKEN unless given. Your own service on this machine needs none."""
        self._api = Api(server, token or find_token(server))

    def projects(self) -> pd.DataFrame:
        return _frame(self._api.get("/projects")["projects"], ProjectDocument.model_fields)

    def runs(self, project: str) -> pd.DataFrame:
        return _frame(self._listed("runs", project), ListedRun.model_fields)

    def hunts(self, project: str) -> pd.DataFrame:
        return _frame(self._listed("hunts", project), HuntSummary.model_fields)

    def alerts(self, project: str) -> pd.DataFrame:
        return _frame(map(_alert, self._listed("alerts", project)), AlertDocument.model_fields)

    def findings(self, run: int) -> pd.DataFrame:
        return _frame(self._api.get(f"/runs/{run:d}")["findings"], _FINDING_COLUMNS)

    def results(self, project: str, case: str | None = None) -> pd.DataFrame:
        """One row for each case of each run. `case` is a glob."""
        return _frame(_result_pages(self._api, project, case), COLUMNS)

    def history(
        self,
        project: str,
        case: str,
        *,
        revision: str | None = None,
        target: str | None = None,
        suite: str | None = None,
        limit: int | None = None,
    ) -> pd.DataFrame:
        """One case along the main branch, in the order of the commits."""
        filters = {"revision": revision, "target": target, "suite": suite, "limit": limit}
        rows = [
            {"target": series["target"], "suite": series["suite"], **point}
            for series in self._api.get("/history", project=project, case=case, **filters)["series"]
            for point in series["points"]
        ]
        return _frame(rows, ["target", "suite", *PointDocument.model_fields])

    def comparison(
        self,
        project: str,
        base: str,
        head: str,
        *,
        target: str | None = None,
        suite: str | None = None,
        base_target: str | None = None,
        base_project: str | None = None,
        accept: str | Sequence[str] = (),
    ) -> ComparisonResult:
        """Of two revisions that have been run."""
        document = self._api.get(
            "/compare",
            project=project,
            base=base,
            head=head,
            target=target,
            suite=suite,
            base_target=base_target,
            base_project=base_project,
            accept=_as_list(accept),
        )
        return _comparison(document)

    def compare(self, project: str, base: str, head: str, **filters: Any) -> pd.DataFrame:
        """The `cases` of `comparison` alone. Its verdict is in the frame's `attrs`."""
        return self.comparison(project, base, head, **filters).cases

    def submit(
        self,
        project: str,
        revision: str,
        *,
        suite: str | None = None,
        targets: str | Sequence[str] = (),
        base: str | None = None,
        priority: int = 0,
        accept: str | Sequence[str] = (),
        waive: str | Sequence[str] = (),
    ) -> list[int]:
        """Queues a run for each target, to be compared with its base. Returns their numbers."""
        request: Document = {
            "project": project,
            "revision": revision,
            "suite": suite,
            "targets": _as_list(targets),
            "base": base,
            "priority": priority,
            "compare": True,
            "accept": _as_list(accept),
            "waive": _as_list(waive),
        }
        answer = self._api.post("/runs", request, headers={"Idempotency-Key": str(uuid4())})
        return [run["id"] for run in answer["runs"]]

    def wait(self, run: int, timeout: float = 3600) -> ComparisonResult:
        """The run against its base, once both have ended. Raises TimeoutError."""
        deadline = time.monotonic() + timeout
        while (answer := self._api.get(f"/runs/{run:d}/verdict"))["verdict"] == "waiting":
            awaited = answer["run"]
            _pause(deadline, f"run {awaited['id']} is {awaited['status']}", awaited["stuck"])
        return _comparison(answer)

    def waive(self, run: int, note: str, cases: str | Sequence[str] = "*") -> Document:
        """Lets what the run's gate shows in these cases pass. Returns the waiver's JSON."""
        request = {"note": note, "cases": _as_list(cases)}
        answer: Document = self._api.post(f"/runs/{run:d}/waivers", request, retries=0)
        return answer

    def hunt(self, project: str, good: str, bad: str, **options: Any) -> int:
        """Returns the hunt's number. The options are those of POST /api/v1/hunts."""
        if "cases" in options:
            options["cases"] = _as_list(options["cases"])
        request = {"project": project, "good": good, "bad": bad, **options}
        return int(self._api.post("/hunts", request, retries=0)["id"])  # or there might be two

    def wait_for_hunt(self, hunt: int, timeout: float = 3600) -> Document:
        """The hunt's JSON, once it has ended. Raises TimeoutError."""
        deadline = time.monotonic() + timeout
        answer: Document
        while (answer := self._api.get(f"/hunts/{hunt:d}"))["status"] == "running":
            _pause(deadline, f"hunt {hunt} is running")
        return answer

    def triage(self, alert: int, state: str | None = None, note: str = "") -> Document:
        """Returns the alert's JSON."""
        request = {"state": state, "note": note}
        return _alert(self._api.post(f"/alerts/{alert:d}/triage", request, retries=0))

    def _listed(self, name: str, project: str) -> list[Document]:
        rows: list[Document] = []
        while page := self._api.get(
            f"/{name}", project=project, limit=_PAGE_SIZE, offset=len(rows)
        )[name]:
            rows += page
        return rows


def _result_pages(api: Api, project: str, case: str | None) -> Iterator[Document]:
    after = 0
    while rows := api.get("/results", project=project, case=case, after=after)["results"]:
        yield from rows
        after = rows[-1]["id"]


def _frame(rows: Iterable[Document], columns: Iterable[str]) -> pd.DataFrame:
    """`columns` are for a frame with no rows. Otherwise they are whatever the service sent."""
    records = list(rows)
    frame = pd.DataFrame(records) if records else pd.DataFrame(columns=list(columns))
    for name in frame.columns:
        if name.endswith("_at"):
            frame[name] = pd.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame


def _comparison(document: Document) -> ComparisonResult:
    rows = [
        {"change": change, **finding}
        for change in FINDING_LISTS
        for finding in document[f"{change}_findings"]
    ]
    findings = _frame(rows, ["change", *_FINDING_COLUMNS])
    cases = pd.json_normalize(document["cases"], sep="_")
    if cases.empty:
        cases = _frame((), _CASE_COLUMNS)
    cases.attrs["verdict"] = document["verdict"]
    return ComparisonResult(document["verdict"], document["gaps"], findings, cases, document)


def _alert(alert: Document) -> Document:
    notes = [note | {"at": pd.Timestamp(note["at"])} for note in alert["notes"]]
    return alert | {"created_at": pd.Timestamp(alert["created_at"]), "notes": notes}


def _as_list(values: str | Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _pause(deadline: float, state: str, why_stuck: str | None = None) -> None:
    if time.monotonic() >= deadline:
        raise TimeoutError(f"{state}: {why_stuck}" if why_stuck else state)
    time.sleep(_POLL_SECONDS)
