"""Imports a subject in such a way that the process can be forked afterwards, and tells if it can.

A fork has only the thread that made it, cannot use its parent's CUDA context, and shares its
parent's open files. So a subject whose import leaves any of those is imported anew by each process.
"""

import ctypes
import gc
import importlib
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

_NOT_INITIALIZED = 3  # a CUresult
_TRITON_KEY_MODULES = ("triton.runtime.cache", "triton.compiler.compiler")


def why_no_forks_after(load: Callable[[], object], *, on_gpu: bool) -> str | None:
    files = _open_files()
    gc.disable()  # imports leave little to collect
    try:
        with _one_gpu_taken_for_granted() if on_gpu else nullcontext():
            load()
    finally:
        gc.enable()
    if _has_started_cuda():
        return "starts CUDA"
    if _has_threads_or_children():
        return "starts a thread, a process or a timer"
    if _would_torch_refuse_a_fork():
        return "asks PyTorch about CUDA"
    if opened := _open_files() - files:
        return f"leaves {min(opened)} open"
    _prepare_triton()
    return None


@contextmanager
def _one_gpu_taken_for_granted() -> Iterator[None]:
    """Many modules ask PyTorch if there is a GPU, and it would start CUDA or NVML to answer."""
    torch, originals = sys.modules.get("torch"), {}
    if torch and hasattr(torch._C, "_cuda_getDeviceCount"):
        counters = ((torch._C, "_cuda_getDeviceCount"), (torch.cuda, "_device_count_nvml"))
        originals = {each: getattr(*each) for each in counters if hasattr(*each)}
    for owner, name in originals:
        setattr(owner, name, lambda: 1)
    try:
        yield
    finally:
        for (owner, name), original in originals.items():
            setattr(owner, name, original)


def _has_started_cuda() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != _NOT_INITIALIZED)


def _would_torch_refuse_a_fork() -> bool:
    """Some of its queries start nothing, yet mark every later fork as unfit for CUDA."""
    if "torch" not in sys.modules:
        return False
    if (trial := os.fork()) == 0:
        try:
            os._exit(sys.modules["torch"].cuda._is_in_bad_fork())
        finally:
            os._exit(1)
    return os.waitpid(trial, 0)[1] != 0


def _has_threads_or_children() -> bool:
    """A timer or a handler that reaps children would not survive a fork either."""
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    has_timer = any(signal.getitimer(signal.ITIMER_REAL))
    reaps = signal.getsignal(signal.SIGCHLD) != signal.SIG_DFL
    return has_timer or reaps or len(os.listdir("/proc/self/task")) > 1


def _open_files() -> set[str]:
    names = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):  # that of this listing
            names.add(os.readlink(descriptor))
    return names - {os.devnull, "/dev/urandom"}


def _prepare_triton() -> None:
    """Before its first launch, Triton imports its compiler and hashes all of its own files."""
    if "triton.compiler" in sys.modules:
        with suppress(ImportError):
            importlib.import_module("triton.compiler.code_generator")
    for name in _TRITON_KEY_MODULES:
        with suppress(KeyError, AttributeError):
            sys.modules[name].triton_key()
