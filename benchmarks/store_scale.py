"""Fills a store over HTTP with reports of 1,000 cases, and times reads as it grows."""

import argparse
import time
from random import Random
from statistics import quantiles

import httpx
import numpy as np
from pydantic_core import to_json

from benchmarks.servers import Serve
from benchmarks.stores import KINDS, PROJECT, fresh_store
from copyhunt.plain import to_plain
from copyhunt.report import Check, Report, Target

_CASES, _ROUNDS, _SAMPLES = 1000, 6, 30  # as in the quick suite, for both call and device time
_TARGET = Target("NVIDIA H100", "sm_90", "sm_90")
_NAMES = tuple(f"time/{k}/float32>bfloat16" for k in range(_CASES))
_PASSED = (Check("values", "clean"), Check("memcheck", "clean"))


def _timings(seed: int) -> bytes:
    random = np.random.default_rng(seed)
    luck = random.normal(1, 0.002, (_CASES, 2, _ROUNDS, 1))
    times = 1e-4 * luck * random.normal(1, 0.005, (_CASES, 2, _ROUNDS, _SAMPLES))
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
            for name, (call, device) in zip(_NAMES, times.tolist(), strict=True)
        ]
    )


def _ingest(http: httpx.Client, commits: list[str], bodies: list[bytes]) -> float:
    """Results a second, counting each job's submit and claim too."""
    start = time.perf_counter()
    for number, sha in enumerate(commits):
        request = {"project": PROJECT, "revision": sha, "targets": ["H100"]}
        http.post("/api/v1/runs", json=request).raise_for_status()
        claim = {"runner": "benchmark", "target": to_plain(_TARGET)}
        lease = http.post("/api/v1/leases", json=claim).raise_for_status().json()
        report = to_plain(Report(sha, "quick", 0, _TARGET, checks=_PASSED, cases=_NAMES))
        body = to_json(report).replace(
            b'"timings":[]', b'"timings":' + bodies[number % len(bodies)]
        )
        http.post(f"/api/v1/leases/{lease['key']}/report", content=body).raise_for_status()
    return len(commits) * _CASES / (time.perf_counter() - start)


def _time_reads(http: httpx.Client, commits: list[str], repeats: int) -> dict[str, str]:
    random = Random(0)

    def two():
        return dict(zip(("base", "head"), random.sample(commits, 2), strict=True))

    def one_case():
        return {"case": random.choice(_NAMES), "revision": commits[-1]}

    reads = {"/api/v1/compare": two, "/api/v1/history": one_case}
    percentiles = {}
    for path, query in reads.items():
        seconds = [
            http.get(path, params={"project": PROJECT, **query()})
            .raise_for_status()
            .elapsed.total_seconds()
            for _ in range(repeats)
        ]
        percentiles[path] = f"{1000 * quantiles(seconds, n=20)[-1]:.0f} ms"
    return percentiles


def _peak_megabytes(service: Serve) -> int:
    with open(f"/proc/{service.process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 // 10**6 for line in status if "VmHWM" in line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=KINDS, action="append")
    parser.add_argument("--revisions", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    bodies = list(map(_timings, range(23)))
    for kind in arguments.database or KINDS:
        with fresh_store(kind, arguments.revisions[-1]) as store, Serve() as service:
            headers = {"Authorization": f"Bearer {store.token}", "Content-Type": "application/json"}
            http = httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False)
            for start, end in zip([0, *arguments.revisions], arguments.revisions, strict=False):
                rate = _ingest(http, store.commits[start:end], bodies)
                # An idle runner's claim returns once the last reports have been reviewed.
                http.post("/api/v1/leases", json={"runner": "idle", "target": {"name": "host"}})
                times = _time_reads(http, store.commits[:end], arguments.repeats)
                print(
                    f"{kind}, {end * _CASES:,} results: {rate:,.0f} a second in, peak "
                    f"{_peak_megabytes(service)} MB; 95th percentiles {times}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
