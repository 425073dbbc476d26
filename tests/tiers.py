"""A pytest plugin: which tier a test is in, which tests run alone, and which may be skipped."""

import fcntl
import os
import shutil

import pytest

from copyhunt.runners.machine.devices import find_gpus
from tests.paths import NO_SHARED_FILES

_SLOW_FIXTURES = {"browser", "postgres", "wheels"}
_NO_GPU = "no NVIDIA GPU"


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail a test that skips, unless it needs a GPU or other tools' files",
    )


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        has_slow_mark = any(map(item.get_closest_marker, ("alone", "gpu")))
        if has_slow_mark or _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(tryfirst=True)  # before skipif, so that the want of a GPU is the reason given
def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not find_gpus():
        pytest.skip(_NO_GPU)
    for mark in item.iter_markers("needs"):
        for program in mark.args:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in (_NO_GPU, NO_SHARED_FILES):
            report.outcome, report.longrepr = "failed", f"it would be skipped: {reason}"
    return report


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One for all of the workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(autouse=True)
def _turn(request, shared_folder):
    """A test that is marked `alone` waits for the others to end, and keeps new ones waiting."""
    mode = fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH
    with open(shared_folder / "running.lock", "w+") as running:
        # Unlike flock's, these locks are not inherited by a fork that outlives its test.
        with open(shared_folder / "waiting.lock", "w+") as waiting:
            fcntl.lockf(waiting, fcntl.LOCK_EX)
            fcntl.lockf(running, mode)
        yield
