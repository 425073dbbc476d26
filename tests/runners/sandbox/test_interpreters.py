"""Asking an interpreter, which a project has named, for the folders that it needs."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from copyhunt.runners.sandbox.interpreters import describe_interpreter
from copyhunt.runners.workspace.job_space import JobSpace

pytestmark = pytest.mark.needs("bwrap")


def test_other_jobs_may_end_meanwhile():
    with ThreadPoolExecutor(1) as pool:
        answers = [pool.submit(describe_interpreter, sys.executable, None) for _ in range(5)]
        while not answers[-1].done():
            with JobSpace() as space:
                space.folder("short-lived")
    assert [answer.result().executable for answer in answers] == [sys.executable] * 5


def test_a_program_that_a_job_has_written_is_not_started():
    with JobSpace() as space:
        (python := space.folder("tmp") / "python").symlink_to(sys.executable)
        assert describe_interpreter(str(python), None) is None
