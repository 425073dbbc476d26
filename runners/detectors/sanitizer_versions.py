"""Finds a compute-sanitizer that supports a GPU."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from copyhunt.runners.devices import Device
from copyhunt.runners.toolchain import version_text
from copyhunt.runners.workspace import UnavailableError

Version = tuple[int, ...]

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


def choose_sanitizer(device: Device) -> Installation:
    found = []
    for installation in installations():
        if installation.supports(device):
            return installation
        found.append(installation.name)
    problem = "compute-sanitizer was not found"
    if found:
        versions = ", ".join(found)
        problem = f"compute-sanitizer {versions} does not suit {device.target.label} or its driver"
    raise UnavailableError(f"{problem}: {HOW_TO_INSTALL}")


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
