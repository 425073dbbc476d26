"""Takes jobs through HTTP runners while runners, the service and PostgreSQL are killed at random.

The runners are the real ones, but for a moment's sleep in place of the GPU work.
"""

import argparse
import logging
import os
import secrets
import sys
import time
from collections import Counter
from dataclasses import replace
from math import inf
from multiprocessing import get_context
from pathlib import Path
from random import Random

from sqlalchemy import func, select

from benchmarks.made_up_reports import as_a_runner_sends
from benchmarks.servers import Serve
from benchmarks.stores import KINDS, PROJECT, Store, fresh_store
from copyhunt.model.report import HOST, Check, Report, Timing
from copyhunt.runners.machine.devices import HOST_DEVICE
from copyhunt.runners.worker.api import Api
from copyhunt.runners.worker.http_source import HttpSource
from copyhunt.runners.worker.worker import Worker
from copyhunt.runners.worker.worker_pool import WorkerPool
from copyhunt.service.store.models import Result, Run

_CASES = 3
_PASSED = (Check("values", "clean"), Check("asan", "clean"))


class _StandIn(Worker):
    def run(self, jobs, progress):
        [job] = jobs
        time.sleep(0.05)
        timings = tuple(Timing(f"time/{k}", "", 8, ((1.0,), (1.0,))) for k in range(_CASES))
        mark = {"attempt": secrets.token_hex(8)}
        report = Report(job.revision, job.suite, job.seed, HOST, mark, checks=_PASSED)
        return [as_a_runner_sends(replace(report, timings=timings))]


def _run_runner(url: str, token: str, home: Path, acknowledged: Path) -> None:
    post = Api.post

    def post_and_note(api, path, body, **options):
        answer = post(api, path, body, **options)
        if path.endswith("/report"):
            with acknowledged.open("a") as file:
                file.write(body["environment"]["attempt"] + "\n")
        return answer

    Api.post, os.environ["COPYHUNT_HOME"] = post_and_note, str(home)
    logging.disable(logging.WARNING)
    WorkerPool([_StandIn(HttpSource(url, token, HOST_DEVICE), HOST_DEVICE)], "stopped").work()


def survive(
    kind: str, jobs: int, runners: int, seed: int, pause: float = 1, most_kills: float = inf
) -> dict:
    random, kills, start = Random(seed), Counter(), time.monotonic()
    with (
        fresh_store(kind, 50, COPYHUNT_LEASE_SECONDS="10") as store,
        Serve(workers=2 if kind == "postgresql" else 1) as service,
    ):
        api, acknowledged = Api(service.url, store.token), store.folder / "acknowledged"
        for number in range(jobs):
            revision = store.commits[number * len(store.commits) // jobs]
            api.post("/runs", {"project": PROJECT, "revision": revision, "targets": ["host"]})

        def start_runner(number):
            arguments = (service.url, store.token, store.folder / f"runner-{number}", acknowledged)
            process = context.Process(target=_run_runner, args=arguments, daemon=True)
            process.start()
            return process

        context = get_context("forkserver")
        context.set_forkserver_preload(["benchmarks.stores", "copyhunt.runners.worker.worker_pool"])
        fleet = [start_runner(number) for number in range(runners)]
        servers = [service, *filter(None, [store.postgres])]
        try:
            while _count(store, "queued", "running") and time.monotonic() - start < 1800:
                time.sleep(random.uniform(0, 2 * pause))
                # Once the queue is empty, each restart would only renew the dead runners' leases.
                if kills.total() >= most_kills or not _count(store, "queued"):
                    continue
                if kills.total() % 4 == 1:
                    victim = servers[kills.total() // 4 % len(servers)]
                    victim.kill()
                    victim.start()
                else:
                    victim = fleet[number := random.randrange(runners)]
                    victim.kill()
                    fleet[number] = start_runner(number)
                kills[type(victim).__name__.replace("ForkServerProcess", "Runner")] += 1
            time.sleep(1)
        finally:
            for process in fleet:
                process.kill()
        audit = _audit(store, acknowledged.read_text().split())
    return {**audit, "kills": dict(kills), "seconds": round(time.monotonic() - start)}


def _count(store: Store, *statuses: str) -> int:
    with store.database.reading() as session:
        return session.scalar(select(func.count()).where(Run.status.in_(statuses)))


def _audit(store: Store, acknowledged: list[str]) -> dict:
    with store.database.reading() as session:
        runs = session.scalars(select(Run)).all()
        rows = Counter(session.scalars(select(Result.run_id)))
    stored = Counter(run.summary["environment"]["attempt"] for run in runs if run.status == "done")
    return {
        "ended": dict(Counter(run.status for run in runs)),
        "acknowledged": len(set(acknowledged)),
        "lost": len(set(acknowledged) - set(stored)),
        "doubled": sum(count > 1 for count in stored.values())
        + sum(rows[run.id] != _CASES * (run.status == "done") for run in runs),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=KINDS, action="append")
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--runners", type=int, default=16)
    parser.add_argument("--seed", type=int, default=1)
    arguments, failures = parser.parse_args(), 0
    for kind in arguments.database or KINDS:
        result = survive(kind, arguments.jobs, arguments.runners, arguments.seed)
        print(kind, result, flush=True)
        failures += (
            result["lost"] + result["doubled"] + arguments.jobs - result["ended"].get("done", 0)
        )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
