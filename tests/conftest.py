import compileall
import gc
import os
import re
import shutil
import signal

import pytest

from copyhunt.home import SECRETS
from tests.paths import ROOT
from tests.stand_ins import Cgroup, GpuHost, build_driver
from tests.subjects import Repo


def pytest_sessionstart():
    """Under PYTHONDONTWRITEBYTECODE, each of some thousand processes would compile our source."""
    for folder in ("copyhunt", "dashboards", "kernels", "migrations", "runners", "service"):
        compileall.compile_dir(ROOT / folder, quiet=2, rx=re.compile("demo/history/"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a lease or a sleeping subject."""
    return len(os.sched_getaffinity(0)) + 1


def pytest_collection_finish():
    """PyTorch and the other libraries stay to the end, so walking their objects is wasted."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def _kernel_cache(shared_folder):
    """One cache for all the tests and their child processes, and never the user's."""
    with pytest.MonkeyPatch.context() as patch:
        if "COPYHUNT_KERNEL_CACHE" not in os.environ:
            patch.setenv("COPYHUNT_KERNEL_CACHE", str(shared_folder / "kernel-cache"))
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # seconds, in each subject's pytest
        patch.setenv("PIP_NO_WARN_CONFLICTS", "0")  # pip reads 0 as on; it halves each install
        for name in (*SECRETS, "COPYHUNT_SERVER", "COPYHUNT_PUBLIC_READS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _children_hear_signals():
    """nohup and `&` ignore these. A child inherits that, but not a handler that does nothing."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("COPYHUNT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def repo(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    return Repo(tmp_path / "my repo")


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """An empty folder for wheels. Pip is kept from its index and from this machine's settings."""
    for name in ("PIP_FIND_LINKS", "PIP_EXTRA_INDEX_URL", "PIP_CONSTRAINT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    (folder := tmp_path / "wheels").mkdir()
    return folder


@pytest.fixture(scope="session")
def _stand_in_driver(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def gpu_host(_stand_in_driver, tmp_path, monkeypatch):
    """One stand-in GPU of sm_70, with a driver for CUDA 12.4."""
    return GpuHost(_stand_in_driver, tmp_path, monkeypatch)


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    files = Cgroup(tmp_path / "cgroup")
    monkeypatch.setattr("copyhunt.runners.machine.cgroup._PROC", files.proc)
    return files
