"""Finds a compute-sanitizer that supports a GPU, and starts."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from copyhunt.kernels.backends.nvrtc import OLDEST_DRIVER, UPGRADE_THE_DRIVER
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.devices import Device
from copyhunt.runners.machine.sanitizers.options import Version, options_for
from copyhunt.runners.machine.sanitizers.trials import why_cannot_start
from copyhunt.runners.machine.toolchain import version_text

_FIRST_FOR_CUDA_13 = (2025, 3)  # which also dropped Volta
_FIRST_FOR_ARCHITECTURE = {100: (2025, 1), 89: (2022, 3)}

HOW_TO_INSTALL = (
    "pip install nvidia-cuda-sanitizer-api for CUDA 13; for CUDA 12 and V100, install "
    "conda-forge's cuda-sanitizer-api=12.9 and set COPYHUNT_SANITIZER to its compute-sanitizer"
)


@dataclass(frozen=True)
class Installation:
    path: str
    version: Version

    @property
    def name(self) -> str:
        return ".".join(map(str, self.version))

    def supports(self, device: Device) -> bool:
        if self.version >= _FIRST_FOR_CUDA_13:
            return device.capability >= 75 and device.driver >= (13, 0)
        needs = _FIRST_FOR_ARCHITECTURE.items()
        return all(self.version >= first for arch, first in needs if device.capability >= arch)


def tool_command(device: Device, tool: str, log: Path) -> list[str]:
    """What to put before a program so that compute-sanitizer watches it."""
    sanitizer = choose_sanitizer(device)
    return [sanitizer.path, *options_for(sanitizer.version, tool, log)]


def choose_sanitizer(device: Device) -> Installation:
    """For the host, one that would at least start."""
    return _first_that_works(tuple(installations()), device)


@cache  # a failure is not kept, so a runner recovers once its machine is put right
def _first_that_works(candidates: tuple[Installation, ...], device: Device) -> Installation:
    problems = []
    for each in candidates:
        if device.is_gpu and not each.supports(device):
            problems.append(f"{each.name} does not suit {device.target.label} or its driver")
        elif problem := why_cannot_start(each.path, each.version, device):
            problems.append(f"{each.name} at {each.path} cannot start ({problem})")
        else:
            return each
    summary = "; ".join(dict.fromkeys(problems)) or "was not found"
    has_old_driver = device.is_gpu and device.driver < OLDEST_DRIVER
    advice = UPGRADE_THE_DRIVER if has_old_driver else HOW_TO_INSTALL
    raise UnavailableError(f"compute-sanitizer {summary}: {advice}")


def installations() -> Iterator[Installation]:
    if chosen := os.environ.get("COPYHUNT_SANITIZER"):
        paths = [chosen]
    else:
        roots = [os.environ.get("CUDA_PATH"), os.environ.get("CONDA_PREFIX")]
        roots += map(str, sorted(Path("/usr/local").glob("cuda*"), reverse=True))
        roots += [str(root) for folder in sys.path for root in Path(folder).glob("nvidia/*")]
        paths = ["compute-sanitizer", *(f"{root}/bin/compute-sanitizer" for root in roots if root)]
    for path in dict.fromkeys(filter(None, map(shutil.which, paths))):
        if version := _version_of(path):
            yield Installation(path, version)


@cache
def _version_of(path: str) -> Version | None:
    match = re.search(r"Version (\d+)\.(\d+)\.(\d+)", version_text([path]))
    return tuple(map(int, match.groups())) if match else None
