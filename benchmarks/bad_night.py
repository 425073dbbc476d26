"""Takes a service through a night on which everything breaks, while a runner sends heartbeats."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families
from pydantic_core import to_json
from sqlalchemy import func, select

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.servers import Serve
from benchmarks.stores import KINDS, PROJECT, Store, fresh_store
from copyhunt.git import git
from copyhunt.model.case import CopyCase
from copyhunt.model.copy_cases import pair
from copyhunt.model.job import PROTOCOL
from copyhunt.model.report import Baseline, Check, Excerpt, Finding, Frame, Report, Target, Timing
from copyhunt.service.jobs import queue
from copyhunt.service.projects.commit_order import place
from copyhunt.service.projects.projects import project_named
from copyhunt.service.results.reports import PackedReport, store_report
from copyhunt.service.store.models import Alert, Hunt
from copyhunt.support.plain import to_plain
from copyhunt.support.threads import repeating

_TARGET = Target("NVIDIA H100", "sm_90", "sm_90")
_ROUNDS, _SAMPLES = 6, 3
_EARLIER_NIGHTS, _TIMED_NIGHTS = 100, 8  # only the last of the earlier nights have timings
_QUIET, _CULPRIT, _BAD, _MENDED = (_EARLIER_NIGHTS + k for k in (1, 2, 3, 5))  # commits' numbers
_HEARTBEAT_SECONDS = 0.5


@dataclass(frozen=True)
class Size:
    slowed: int
    findings: int
    standing: int


SIZES = (Size(1000, 500, 30), Size(10_000, 5000, 300))


def _finding(number: int) -> Finding:
    file, case = f"kernels/copy{number // 50}.cu", f"check/{number}"
    return Finding(
        "illegal_access",
        "Invalid __global__ read of size 4 bytes",
        "read",
        4,
        (Frame(file, number + 1, f"copy{number}"), Frame("launch.py", 9, "launch")),
        fingerprint=f"{number:012x}",
        detector="memcheck",
        file=file,
        line=number + 1,
        source=Excerpt(number + 1, (f"dst[i] = src[i + {number}];",)),
        case=case,
        cases=(case,),
    ).with_smallest(CopyCase(case, (pair("float16>float32", number + 1),)))


class Subject:
    """Makes up reports. It always had some faults, and is worse from the culprit to the mend."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._timed = [f"time/{k}/float32>bfloat16" for k in range(size.slowed)]
        self._random = np.random.default_rng(0)
        self.checked = cache(self._checked)

    def report(self, commit: int, base: int | None, cases: list[str], *, is_timed: bool) -> Report:
        report = self.checked(is_bad=_CULPRIT <= commit < _MENDED)
        if not is_timed:
            return report
        if cases:  # a probe of a slowdown, which checks only values
            checks = (Check("values", "clean"),)
            report = as_a_runner_sends(
                Report("", "quick", 0, _TARGET, checks=checks, cases=tuple(cases))
            )
        baseline = None if base is None else Baseline("", self._timings(base, cases))
        return replace(report, timings=self._timings(commit, cases), baseline=baseline)

    def _checked(self, *, is_bad: bool) -> Report:
        every = self._size.standing + self._size.findings
        findings = tuple(map(_finding, range(every if is_bad else self._size.standing)))
        cases = (*(f"check/{number}" for number in range(every)), *self._timed)
        checks = (Check("values", "clean"), Check("memcheck", "faults"))
        report = Report("", "quick", 0, _TARGET, checks=checks, findings=findings, cases=cases)
        return as_a_runner_sends(report)

    def _timings(self, commit: int, cases: list[str]) -> tuple[Timing, ...]:
        cases, factor = cases or self._timed, 1.5 if _CULPRIT <= commit < _MENDED else 1
        times = self._random.normal(1e-4, 2e-7, (len(cases), 2, _ROUNDS, _SAMPLES))
        times[:, 1] *= factor
        return tuple(
            Timing(case, "d", 1 << 28, call, device)
            for case, (call, device) in zip(cases, times.round(9).tolist(), strict=True)
        )


def _store_earlier_nights(store: Store, subject: Subject) -> None:
    untimed = PackedReport.of(subject.report(0, None, [], is_timed=False))
    timed = PackedReport.of(subject.report(0, None, [], is_timed=True))
    for number, commit in enumerate(store.commits[:_EARLIER_NIGHTS]):
        with store.database.writing() as session:
            project = project_named(session, PROJECT)
            revision = place(project, commit).store(session, project)
            run = queue.enqueue(session, revision, "quick", _TARGET.label, seed=0)
            run.target, run.status = _TARGET.label, "done"
            is_timed = number >= _EARLIER_NIGHTS - _TIMED_NIGHTS
            store_report(session, run, timed if is_timed else untimed)


def _run_night(http: httpx.Client, store: Store, subject: Subject, commit: int) -> None:
    """As `copyhunt nightly` does: the tip, the probes of its hunts, and then the digest."""
    git("update-ref", "refs/heads/main", store.commits[commit], cwd=store.folder / "repo")
    night = {"host": "benchmark", "targets": [to_plain(_TARGET)], "suite": "quick"}
    http.post("/api/v1/nights/start", json=night).raise_for_status()
    claim = {
        "runner": "benchmark",
        "target": to_plain(_TARGET),
        "equipment": {},
        "protocol": PROTOCOL,
    }
    while (answer := http.post("/api/v1/leases", json=claim).raise_for_status()).content:
        lease = answer.json()
        job, options = lease["job"], lease["job"]["options"]
        base = job["against"] and job["against"]["revision"]
        numbers = store.commits.index(job["revision"]), store.commits.index(base) if base else None
        report = subject.report(*numbers, options["cases"], is_timed=options["rounds"] != 0)
        baseline = report.baseline and replace(report.baseline, revision=base)
        report = replace(report, revision=job["revision"], seed=job["seed"], baseline=baseline)
        body = to_json(report)
        http.post(f"/api/v1/leases/{lease['key']}/report", content=body).raise_for_status()
    http.post("/api/v1/nights/end", json={"host": "benchmark"}).raise_for_status()


@contextmanager
def _heartbeats(http: httpx.Client, store: Store) -> Iterator[list[float]]:
    """Of a runner on another target. Yields the seconds that each took to be answered."""
    request = {"project": PROJECT, "revision": store.commits[0], "targets": ["host"]}
    http.post("/api/v1/runs", json=request).raise_for_status()
    claim = {"runner": "bystander", "target": {"name": "host"}, "protocol": PROTOCOL}
    key = http.post("/api/v1/leases", json=claim).raise_for_status().json()["key"]
    answers = []

    def beat() -> None:
        answers.append(http.post(f"/api/v1/leases/{key}/heartbeat", json={}))

    seconds = []
    with repeating((beat, _HEARTBEAT_SECONDS)):
        yield seconds
    seconds += [answer.raise_for_status().elapsed.total_seconds() for answer in answers]


@contextmanager
def _webhook() -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.timeout = 0.1
        with repeating((server.handle_request, 0)):
            yield f"json://127.0.0.1:{server.server_port}"


def _cpu_seconds(store: Store, service: Serve) -> float:
    """Of the service and, if there is one, the database's server."""
    processes: list[psutil.Process] = service.family()
    processes += store.postgres.family() if store.postgres else []
    return sum(sum(process.cpu_times()[:4]) for process in processes)


def _longest_write(http: httpx.Client) -> float:
    families = text_string_to_metric_families(http.get("/metrics").text)
    [family] = [each for each in families if each.name == "copyhunt_longest_write_seconds"]
    return family.samples[0].value


def _check_outcome(store: Store, size: Size) -> None:
    with store.database.reading() as session:
        counts = select(Alert.kind, Alert.state, func.count()).group_by(Alert.kind, Alert.state)
        alerts = {(kind, state): count for kind, state, count in session.execute(counts)}
        hunts = [(hunt.suspects, len(hunt.confirmed)) for hunt in session.scalars(select(Hunt))]
    assert alerts == {
        ("finding", "open"): size.standing,
        ("finding", "fixed"): size.findings,
        ("slowdown", "fixed"): 1,
    }, alerts
    culprit = [store.commits[_CULPRIT]]
    assert sorted(hunts) == [(culprit, size.findings), (culprit, size.slowed)], hunts


@dataclass
class Figures:
    cpu_seconds: dict[str, float] = field(default_factory=dict)  # by night
    longest_write: float = 0
    slowest_heartbeat: float = 0


def measure(kind: str, size: Size) -> Figures:
    nights = {"quiet": _QUIET, "bad": _BAD, "next": _BAD + 1, "mended": _MENDED}
    subject, figures = Subject(size), Figures()
    with _webhook() as hook, fresh_store(kind, _MENDED + 1, COPYHUNT_NOTIFY=hook) as store:
        _store_earlier_nights(store, subject)
        headers = {"Authorization": f"Bearer {store.token}", "Content-Type": "application/json"}
        headers["Connection"] = "close"  # or a request may meet the closing of an idle one
        with Serve() as service:
            http = httpx.Client(base_url=service.url, headers=headers, timeout=600, trust_env=False)
            with _heartbeats(http, store) as answered_in:
                _run_night(http, store, subject, _QUIET - 1)  # raises the standing alerts
                for name, commit in nights.items():
                    before = _cpu_seconds(store, service)
                    _run_night(http, store, subject, commit)
                    figures.cpu_seconds[name] = _cpu_seconds(store, service) - before
            figures.longest_write = _longest_write(http)
            figures.slowest_heartbeat = max(answered_in)
        _check_outcome(store, size)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=KINDS, action="append")
    arguments, start = parser.parse_args(), time.monotonic()
    for kind in arguments.database or KINDS:
        totals = []
        for size in SIZES:
            figures = measure(kind, size)
            totals.append(sum(figures.cpu_seconds.values()))
            nights = ", ".join(f"{name} {cpu:.1f}" for name, cpu in figures.cpu_seconds.items())
            print(
                f"{kind}, {size.slowed:,} slowed cases, {size.findings:,} findings and "
                f"{size.standing} standing: CPU seconds by night: {nights}; longest write "
                f"{figures.longest_write:.2f} s; slowest heartbeat "
                f"{figures.slowest_heartbeat:.2f} s",
                flush=True,
            )
        print(f"{kind}: ten times the size took {totals[1] / totals[0]:.1f} times the CPU")
    print(f"in {time.monotonic() - start:.0f} s")


if __name__ == "__main__":
    main()
