"""Describes the machine and its tools, so that a change in them is not blamed on a commit."""

import platform
import re
import subprocess
from contextlib import suppress

from copyhunt import __version__
from copyhunt.kernels.backends import nvrtc
from copyhunt.kernels.backends.host_compiler import find_compiler
from copyhunt.runners.machine.devices import Device


def describe_machine(device: Device) -> dict[str, str]:
    facts = {"copyhunt": __version__, "machine": platform.node(), "compiler": compiler_version()}
    if device.is_gpu:
        facts["driver"] = "CUDA {}.{}".format(*device.driver)
        facts["nvrtc"] = nvrtc_versions()
        release = re.search(r"V(\d[\d.]+)", version_text(["nvcc"]))
        facts["nvcc"] = release[1] if release else ""
    return {name: value for name, value in facts.items() if value}


def compiler_version() -> str:
    return version_text(find_compiler() or []).partition("\n")[0]


def nvrtc_versions() -> str:
    return ", ".join(dict.fromkeys("{}.{}".format(*each.version) for each in nvrtc.installed()))


def version_text(command: list[str]) -> str:
    with suppress(OSError, subprocess.TimeoutExpired):
        return subprocess.run(
            [*command, "--version"], capture_output=True, text=True, timeout=30
        ).stdout
    return ""
