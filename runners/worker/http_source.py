"""Gets one device's jobs from a service."""

import importlib.util
import platform
import shutil
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from copyhunt.model.job import PROTOCOL, Equipment, Lease, Sandboxing, Stage
from copyhunt.model.report import Report
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.sanitizers.versions import choose_sanitizer
from copyhunt.runners.worker.api import Api, RefusedError, ServiceAwayError
from copyhunt.runners.worker.job_source import JobSource
from copyhunt.runners.worker.spool import Spool
from copyhunt.support.errors import MachineError
from copyhunt.support.plain import from_plain, to_plain

_PROGRAMS = ("git", "g++", "clang++", "make", "cmake", "ninja", "nvcc")
_LIBRARIES = ("cupy", "torch")


class HttpSource(JobSource):
    def __init__(
        self,
        server: str,
        token: str,
        device: Device,
        project: str | None = None,
        extra_tools: Sequence[str] = (),
        sandbox: Sandboxing = "missing",
    ) -> None:
        self._api = Api(server, token)
        self._spool = Spool(self._api, token)
        # Slurm and Kubernetes call every GPU that they hand out cuda:0.
        place = (platform.node(), device.name, device.uuid and device.uuid[:12])
        self._claim = {
            "runner": "/".join(filter(None, place)),
            "target": to_plain(device.target),
            "project": project,
            "protocol": PROTOCOL,
            "equipment": to_plain(_find_equipment(device, extra_tools, sandbox)),
        }

    def claim(self) -> list[Lease]:
        self._spool.send_all()
        answer = self._api.post("/leases", self._claim, retries=2)
        return [] if answer is None else [from_plain(Lease, answer)]

    def renew(self, leases: Sequence[Lease], stage: Stage) -> bool:
        try:
            self._post_once(leases, "heartbeat", to_plain(stage))
        except RefusedError as error:
            return error.status not in (HTTPStatus.CONFLICT, HTTPStatus.UNAUTHORIZED)
        return True

    def complete(self, leases: Sequence[Lease], reports: Sequence[Report]) -> None:
        for lease, report in zip(leases, reports, strict=True):
            try:
                path = self._spool.keep(lease.key, report)
            except (MachineError, OSError):  # our disk is full, but the service's may not be
                self._api.post(f"/leases/{lease.key}/report", to_plain(report))
            else:
                self._spool.send(path, retries=2)

    def release(self, leases: Sequence[Lease], reason: str, *, was_stopped: bool) -> None:
        with suppress(RefusedError):  # the lease has already ended
            self._post_once(leases, "release", {"error": None if was_stopped else reason})

    def _post_once(self, leases: Sequence[Lease], action: str, body: object) -> None:
        """While the service is away, a report can wait for it and a lease runs out by itself."""
        for lease in leases:
            with suppress(ServiceAwayError):
                self._api.post(f"/leases/{lease.key}/{action}", body, retries=0, timeout=20)


def _find_equipment(device: Device, extra_tools: Sequence[str], sandbox: Sandboxing) -> Equipment:
    tools = [*filter(shutil.which, _PROGRAMS), *filter(importlib.util.find_spec, _LIBRARIES)]
    if device.is_gpu:
        with suppress(UnavailableError):
            choose_sanitizer(device)
            tools.append("compute-sanitizer")
    memory_gib = round(device.memory_bytes / 2**30, 1)
    return Equipment(memory_gib, (*tools, *extra_tools), sandbox)
