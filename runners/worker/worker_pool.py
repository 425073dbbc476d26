"""Keeps a worker busy on each device."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from math import inf
from typing import Literal

from copyhunt.model.job import Lease
from copyhunt.runners.machine.process import CancelledError
from copyhunt.runners.worker.api import PATIENCE_SECONDS, ServiceAwayError
from copyhunt.runners.worker.worker import Worker, describe_error

log = logging.getLogger(__name__)

Until = Literal["once", "drained", "stopped"]

_POLL_SECONDS = 3
_PATIENCE: dict[Until, float] = {"once": 0, "drained": PATIENCE_SECONDS, "stopped": inf}


class WorkerPool:
    def __init__(
        self, workers: Sequence[Worker], until: Until, patience: float | None = None
    ) -> None:
        """`patience` is for how many seconds the service may stay away."""
        self.run_ids: list[int] = []
        self._workers, self._until = workers, until
        self._patience = _PATIENCE[until] if patience is None else patience

    def work(self, seconds: float | None = None) -> bool:
        """False if the time ran out or it was interrupted. Unfinished jobs are handed back."""
        timeout = None if seconds is None else min(seconds, threading.TIMEOUT_MAX)
        is_finished = False
        with ThreadPoolExecutor(len(self._workers)) as threads:
            loops = [threads.submit(self._keep_busy, worker) for worker in self._workers]
            with suppress(KeyboardInterrupt):
                is_finished = not wait(loops, timeout, FIRST_EXCEPTION).not_done
            for worker in self._workers:
                worker.stop()
        for loop in loops:
            loop.result()
        return is_finished

    def _keep_busy(self, worker: Worker) -> None:
        away_since = None
        while not worker.stopped.is_set():
            try:
                leases = worker.source.claim()
                away_since = None
                self.run_ids += [lease.run_id for lease in leases]
                if leases:
                    _carry_out_and_log(worker, leases)
            except ServiceAwayError as error:
                if away_since is None and self._patience:
                    log.warning("%s; waiting for it", error)
                away_since = away_since or time.monotonic()
                if time.monotonic() - away_since >= self._patience:
                    raise
                worker.stopped.wait(_POLL_SECONDS)
                continue
            if self._until == "once" or (self._until == "drained" and not leases):
                return
            worker.stopped.wait(0 if leases else _POLL_SECONDS)


def _carry_out_and_log(worker: Worker, leases: Sequence[Lease]) -> None:
    run_id, job = leases[-1].run_id, leases[-1].job
    log.info("run %d: %s at %s", run_id, job.suite, job.revision[:12])
    try:
        log.info("run %d: %s", run_id, worker.carry_out(leases)[-1].outcome)
    except ServiceAwayError:
        log.warning("run %d: its report waits on disk for the service", run_id)
        raise
    except CancelledError:
        log.warning("run %d: stopped", run_id)
    except Exception as error:  # ours or the machine's: another attempt may do better
        log.warning("run %d could not be carried out: %s", run_id, describe_error(error))
