"""A runner: claims jobs from the service over HTTP, carries them out and reports."""

import logging
import platform
import time
from contextlib import suppress
from typing import Any

import httpx

from copyhunt.errors import InputError
from copyhunt.git import redact
from copyhunt.job import Lease, Stage
from copyhunt.plain import from_plain, to_plain
from copyhunt.report import Report
from copyhunt.runners.checks import Progress
from copyhunt.runners.devices import Device
from copyhunt.runners.execute import run_jobs
from copyhunt.runners.heartbeat import heartbeat
from copyhunt.runners.process import CancelledError

log = logging.getLogger(__name__)

_RETRY_DELAYS_SECONDS = (1, 2, 4, 8, 15)


class ServiceAwayError(Exception):
    pass


class Worker:
    def __init__(
        self, server: str, token: str, device: Device, project: str | None, progress: Progress
    ) -> None:
        if not server.startswith(("http://", "https://")):
            raise InputError(f"{redact(server)!r} is not an http:// or https:// URL", "server")
        self._http = httpx.Client(
            base_url=f"{server.rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )
        self._device = device
        self._project = project
        self._progress = progress

    def work_once(self) -> Lease | None:
        """Carries out the next job, if there is one."""
        claim = {
            "runner": f"{platform.node()}/{self._device.name}",
            "target": to_plain(self._device.target),
            "project": self._project,
        }
        response = self._post("/leases", claim, retries=2)
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if response.is_error:
            raise InputError(f"the service refused this runner: {response.text[:300]}")
        lease = from_plain(Lease, response.json())
        log.info("run %d: %s at %s", lease.run_id, lease.job.suite, lease.job.revision[:12])
        try:
            self._carry_out(lease)
        except CancelledError:
            log.warning("run %d: the lease was lost", lease.run_id)
        except KeyboardInterrupt:
            self._release(lease, None)
            raise
        except Exception as error:  # ours or the machine's: another attempt may do better
            log.exception("run %d could not be carried out", lease.run_id)
            self._release(lease, redact(f"{type(error).__name__}: {error}")[:2000])
        return lease

    def _carry_out(self, lease: Lease) -> None:
        def renew(stage: Stage) -> bool:
            with suppress(ServiceAwayError):  # it may be back before the lease ends
                response = self._post(f"/leases/{lease.key}/heartbeat", to_plain(stage), retries=0)
                return response.status_code != httpx.codes.CONFLICT
            return True

        with heartbeat(renew, lease.seconds, self._progress) as (progress, lost):
            [report] = run_jobs([lease.job], self._device, progress, lost)
        self._upload(lease, report)

    def _upload(self, lease: Lease, report: Report) -> None:
        response = self._post(f"/leases/{lease.key}/report", to_plain(report))
        if response.status_code == httpx.codes.CONFLICT:
            raise CancelledError
        if response.is_error:
            raise RuntimeError(f"the service refused the report: {response.text[:500]}")
        log.info("run %d: %s", lease.run_id, report.outcome)

    def _release(self, lease: Lease, error: str | None) -> None:
        with suppress(ServiceAwayError):  # the lease then runs out by itself
            self._post(f"/leases/{lease.key}/release", {"error": error}, retries=0)

    def _post(self, path: str, body: Any, retries: int | None = None) -> httpx.Response:
        for delay in (0, *_RETRY_DELAYS_SECONDS[:retries]):
            time.sleep(delay)
            try:
                response = self._http.post(path, json=body)
            except httpx.TransportError as error:
                trouble = str(error)
                continue
            if not response.is_server_error:
                return response
            trouble = f"status {response.status_code}"
        raise ServiceAwayError(f"cannot reach {redact(str(self._http.base_url))}: {trouble}")
