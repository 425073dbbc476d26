"""Fills a store over HTTP with reports of 1,000 cases, and times reads as it grows."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import quantiles

import httpx
import numpy as np
from pydantic_core import to_json

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.servers import Serve
from benchmarks.stores import KINDS, PROJECT, Store, fresh_store
from copyhunt.git import git
from copyhunt.model.job import PROTOCOL
from copyhunt.model.report import Check, Report, Target
from copyhunt.support.plain import to_plain

_CASES, _ROUNDS = 1000, 6  # of both call and device time, as in the quick suite
_PUSHED_AT_ONCE = 50
_TARGET = Target("NVIDIA H100", "sm_90", "sm_90")
_NAMES = tuple(f"time/{k}/float32>bfloat16" for k in range(_CASES))
_PASSED = (Check("values", "clean"), Check("memcheck", "clean"))


def _timings(seed: int, samples: int) -> bytes:
    random = np.random.default_rng(seed)
    luck = random.normal(1, 0.002, (_CASES, 2, _ROUNDS, 1))
    times = 1e-4 * luck * random.normal(1, 0.005, (_CASES, 2, _ROUNDS, samples))
    return to_json(
        [
            {
                "case": name,
                "digest": "d",
                "bytes_moved": 1 << 28,
                "call": call,
                "device": device,
                "limit": 9e-5,
            }
            for name, (call, device) in zip(_NAMES, times.round(9).tolist(), strict=True)
        ]
    )


def _ingest(http: httpx.Client, store: Store, commits: list[str], bodies: list[bytes]) -> float:
    """Results a second, from two runners' claims to the answers to their reports."""

    def claim_and_report() -> None:
        claim = {"runner": "benchmark", "target": to_plain(_TARGET), "protocol": PROTOCOL}
        lease = http.post("/api/v1/leases", json=claim).raise_for_status().json()
        report = Report(lease["job"]["revision"], "quick", 0, _TARGET, checks=_PASSED, cases=_NAMES)
        timings = b'"timings":' + bodies[lease["run_id"] % len(bodies)]
        body = to_json(as_a_runner_sends(report)).replace(b'"timings":[]', timings)
        http.post(f"/api/v1/leases/{lease['key']}/report", content=body).raise_for_status()

    seconds = 0
    for first in range(0, len(commits), _PUSHED_AT_ONCE):
        pushed = commits[first : first + _PUSHED_AT_ONCE]
        git("update-ref", "refs/heads/main", pushed[-1], cwd=store.folder / "repo")
        for sha in pushed:
            request = {"project": PROJECT, "revision": sha, "targets": ["H100"]}
            http.post("/api/v1/runs", json=request).raise_for_status()
        start = time.perf_counter()
        with ThreadPoolExecutor(2) as runners:
            list(runners.map(lambda _: claim_and_report(), pushed))
        seconds += time.perf_counter() - start
    return len(commits) * _CASES / seconds


def _time_reads(http: httpx.Client, commits: list[str], repeats: int) -> str:
    random = Random(0)

    def two():
        return dict(zip(("base", "head"), random.sample(commits, 2), strict=True))

    def one_case():
        return {"case": random.choice(_NAMES)}

    def any_page():
        return {"page": random.randint(1, len(commits) // 50)}

    def percentile(path, query, repeats):
        seconds = [
            http.get(
                path.format(random.randint(1, len(commits))), params={"project": PROJECT, **query()}
            )
            .raise_for_status()
            .elapsed.total_seconds()
            for _ in range(repeats)
        ]
        return f"{path} {1000 * quantiles(seconds, n=20)[-1]:.0f}"

    api = {"/api/v1/compare": two, "/api/v1/history": one_case}
    pages = {"/": any_page, "/compare": two, "/history": one_case, "/runs": any_page}
    pages |= dict.fromkeys(("/runs/{}", "/cases", "/alerts", "/hunts", "/fleet", "/submit"), dict)
    return ", ".join(
        percentile(*read, repeats if reads is api else repeats // 4)
        for reads in (api, pages)
        for read in reads.items()
    )


def _peak_megabytes(service: Serve) -> int:
    with open(f"/proc/{service.process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 // 10**6 for line in status if "VmHWM" in line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=KINDS, action="append")
    parser.add_argument("--revisions", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--samples", type=int, default=30, help="in each round")
    arguments = parser.parse_args()
    bodies = [_timings(seed, arguments.samples) for seed in range(23)]
    for kind in arguments.database or KINDS:
        with fresh_store(kind, arguments.revisions[-1]) as store, Serve() as service:
            headers = {"Authorization": f"Bearer {store.token}", "Content-Type": "application/json"}
            http = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
            for start, end in zip([0, *arguments.revisions], arguments.revisions, strict=False):
                rate = _ingest(http, store, store.commits[start:end], bodies)
                # An idle runner's claim returns once the last reports have been reviewed.
                http.post("/api/v1/leases", json={"runner": "idle", "target": {"name": "host"}})
                times = _time_reads(http, store.commits[:end], arguments.repeats)
                print(
                    f"{kind}, {end * _CASES:,} results: {rate:,.0f} a second in, peak "
                    f"{_peak_megabytes(service)} MB; 95th percentiles in ms: {times}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
