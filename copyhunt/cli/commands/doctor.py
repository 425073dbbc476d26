"""`doctor`: what this machine has, and how to get what it lacks."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from importlib import metadata

import typer

from copyhunt.cli.output import AsJson, Exit, out, print_json, printable
from copyhunt.git import git
from copyhunt.kernels import CompileError
from copyhunt.kernels.backends.nvrtc import OLDEST_DRIVER, UPGRADE_THE_DRIVER
from copyhunt.runners.checking.detectors.address_sanitizer import asan_environment
from copyhunt.runners.errors import UnavailableError
from copyhunt.runners.machine.device_lock import holding_if_free
from copyhunt.runners.machine.devices import HOST_DEVICE, Device, GpuError, default_gpu, find_gpus
from copyhunt.runners.machine.sanitizers.trials import why_planted_fault_is_missed
from copyhunt.runners.machine.sanitizers.versions import HOW_TO_INSTALL, choose_sanitizer
from copyhunt.runners.machine.toolchain import compiler_version, nvrtc_versions
from copyhunt.runners.sandbox.bubblewrap import why_no_sandbox
from copyhunt.runners.tracer.tools import (
    build_tracer,
    find_cupti,
    find_disassemblers,
    find_profiler,
)
from copyhunt.support.errors import InputError


@dataclass(frozen=True)
class Item:
    name: str
    found: str | None
    needed: bool  # for runs on this machine's default device
    advice: str | None


def doctor(as_json: AsJson = False) -> None:
    """Say which tools were found, and how to get the missing ones."""
    items = list(_items())
    if as_json:
        print_json({"items": [asdict(item) for item in items]})
    else:
        for item in items:
            missing = ("✗", "red") if item.needed else ("-", "")
            mark, style = ("✓", "green") if item.found else missing
            out.print(printable(f"{mark} {item.name}: {item.found or 'not found'}"), style=style)
            if item.advice:
                out.print(printable(f"    {item.advice}"))
    raise typer.Exit(Exit.CLEAN if all(i.found for i in items if i.needed) else Exit.NOT_CHECKED)


def _items() -> Iterator[Item]:
    try:
        gpus, failure = find_gpus(), None
    except GpuError as error:
        gpus, failure = [], str(error)
    gpu = default_gpu(gpus) if gpus else None
    extra = "cuda12" if gpu and (gpu.capability < 75 or gpu.driver < (13, 0)) else "cuda13"
    install = f"in a checkout of copyhunt: pip install '.[{extra}]' (cuda12 for a V100)"
    yield _item("git", lambda: git("--version"), True, "install git with your package manager")
    yield _item("C++ compiler", compiler_version, not gpu, "install g++ with your package manager")
    yield _item(
        "AddressSanitizer", lambda: asan_environment()[0]["LD_PRELOAD"].split(":")[0], not gpu, ""
    )
    yield Item("GPU", None, True, failure) if failure else _gpu_item(gpus)
    yield Item("driver", None, True, None) if failure else _driver_item(gpu)
    yield _item("CuPy", _cupy, bool(gpu), install)
    yield _item("NVRTC", lambda: _nvrtc(gpu), bool(gpu), install)
    yield _item("compute-sanitizer", lambda: _sanitizer(gpu), bool(gpu), HOW_TO_INSTALL)
    yield _item("sandbox", _sandbox, False, "")
    # Without these three, only the explanation of a slowdown is lost.
    yield _item("CUPTI", lambda: _cupti(gpu), False, "")
    yield _item("nvdisasm", lambda: find_disassemblers()[0], False, "")
    yield _item("ncu", find_profiler, False, "")


def _gpu_item(gpus: list[Device]) -> Item:
    if not gpus:
        advice = "runs use the host, where the kernel's source is compiled for the CPU"
        return Item("GPU", None, False, advice)
    usable = "; ".join(f"{gpu.name} {gpu.target.label}" for gpu in gpus if not gpu.why_too_old)
    too_old = "; ".join(gpu.why_too_old for gpu in gpus if gpu.why_too_old)
    return Item("GPU", usable or None, True, too_old or None)


def _driver_item(gpu: Device | None) -> Item:
    if gpu is None:
        advice = (
            "on a machine with a GPU, install NVIDIA's driver and check that nvidia-smi lists it"
        )
        return Item("driver", None, False, advice)
    version = "for CUDA {}.{}".format(*gpu.driver)
    if gpu.driver < OLDEST_DRIVER:
        return Item("driver", None, True, f"this one is {version}: {UPGRADE_THE_DRIVER}")
    return Item("driver", version, True, None)


def _item(name: str, find: Callable[[], str | None], needed: bool, advice: str) -> Item:
    try:
        found = find() or None
    except (UnavailableError, CompileError) as error:  # these carry their own advice
        return Item(name, None, needed, str(error))
    except (InputError, OSError):
        found = None
    return Item(name, found, needed, None if found else advice)


def _sandbox() -> str:
    if problem := why_no_sandbox():
        raise UnavailableError(f"{problem}; until then, a runner takes only watched branches")
    return "bubblewrap, which started"


def _cupy() -> str:
    names = dict.fromkeys(metadata.packages_distributions().get("cupy", ()))
    return ", ".join(f"{name} {metadata.version(name)}" for name in names)


def _nvrtc(gpu: Device | None) -> str:
    if gpu:
        gpu.build_harness_kernels()
    return nvrtc_versions()


def _cupti(gpu: Device | None) -> str:
    path = find_cupti(gpu or HOST_DEVICE)
    build_tracer()
    return str(path)


def _sanitizer(gpu: Device | None) -> str:
    found = choose_sanitizer(gpu or HOST_DEVICE)
    name = f"{found.name} at {found.path}"
    if gpu is None:
        return name
    # Compose runs `doctor` as a health check, which must not disturb a job's timing.
    with holding_if_free(gpu) as is_free:
        if not is_free:
            return f"{name}; a job has the GPU, so no planted fault was tried"
        if problem := why_planted_fault_is_missed(found.path, found.version, gpu):
            raise UnavailableError(f"{name} missed a planted fault ({problem}): {HOW_TO_INSTALL}")
    return f"{name}, which caught a planted fault"
